# Written by tools/write_stubs.py from the module's table of names.

from tfops._graph.profiling import OpTime as OpTime
from tfops._graph.profiling import Profile as Profile

__all__ = [
    "OpTime",
    "Profile",
]
