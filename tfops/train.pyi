# Written by tools/write_stubs.py from the module's table of names.

from tfops._storage.example_messages import BytesList as BytesList
from tfops._storage.example_messages import Example as Example
from tfops._storage.example_messages import Feature as Feature
from tfops._storage.example_messages import Features as Features
from tfops._storage.example_messages import FloatList as FloatList
from tfops._storage.example_messages import Int64List as Int64List

__all__ = [
    "BytesList",
    "Example",
    "Feature",
    "Features",
    "FloatList",
    "Int64List",
]
