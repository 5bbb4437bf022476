# Written by tools/write_stubs.py from the module's table of names.

from tfops._values.structures import assert_same_structure as assert_same_structure
from tfops._values.structures import flatten as flatten
from tfops._values.structures import is_nested as is_nested
from tfops._values.structures import map_structure as map_structure
from tfops._values.structures import pack_sequence_as as pack_sequence_as

__all__ = [
    "assert_same_structure",
    "flatten",
    "is_nested",
    "map_structure",
    "pack_sequence_as",
]
