# Written by tools/write_stubs.py from the module's table of names.

from tfops._storage.example_messages import BytesList as BytesList
from tfops._checkpoint.functions import CheckpointReader as CheckpointReader
from tfops._storage.example_messages import Example as Example
from tfops._storage.example_messages import Feature as Feature
from tfops._storage.example_messages import Features as Features
from tfops._storage.example_messages import FloatList as FloatList
from tfops._storage.example_messages import Int64List as Int64List
from tfops._checkpoint.folders import latest_checkpoint as latest_checkpoint
from tfops._checkpoint.functions import list_variables as list_variables
from tfops._checkpoint.functions import load_checkpoint as load_checkpoint
from tfops._checkpoint.functions import load_variable as load_variable

__all__ = [
    "BytesList",
    "CheckpointReader",
    "Example",
    "Feature",
    "Features",
    "FloatList",
    "Int64List",
    "latest_checkpoint",
    "list_variables",
    "load_checkpoint",
    "load_variable",
]
