"""Measures what repeated calls leave behind."""

import ctypes
import gc
import os
import sys
from pathlib import Path

import numpy as np
import pytest

# What caches and free lists may hold by chance. None of it grows with the number of calls, and
# one leak in each of 100 rounds is over it.
SLACK = {"malloc bytes": 3000, "Python blocks": 50, "descriptors": 0, "mappings": 8}
REFERENCE_SLACK = 50
LEAST_ROUNDS = 100
# Python 3.10 allocates a function's caches at its 1,024th call.
WARM_UP_ROUNDS = 1024 if sys.version_info < (3, 11) else LEAST_ROUNDS
# From Python 3.12 on, such a count marks an object that is never freed, and means nothing.
IMMORTAL = 2**29
# The cache of types holds references to names, and to None where it is empty.
clear_caches = sys._clear_type_cache if sys.version_info < (3, 13) else sys._clear_internal_caches


class MallocStatistics(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_size_t) for name in _names.split())


libc = ctypes.CDLL(None)
if not hasattr(libc, "mallinfo2"):
    pytest.skip("measuring leaks needs glibc 2.33 or later", allow_module_level=True)
libc.mallinfo2.restype = MallocStatistics
libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]


def fill_thread_cache():
    """glibc counts the freed blocks that a thread keeps, 7 of each small size, as in use."""
    for size in range(24, 1033, 16):
        for block in [libc.malloc(size) for _ in range(16)]:
            libc.free(block)


def read_gauges():
    fill_thread_cache()
    malloc = libc.mallinfo2()
    return {
        "malloc bytes": malloc.uordblks + malloc.hblkhd,
        "Python blocks": sys.getallocatedblocks(),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "mappings": Path("/proc/self/maps").read_bytes().count(b"\n"),
    }


def objects_near(calls):
    """The arguments that the calls close over, their parts, and all that tfops has a name for."""
    modules = [module for name, module in sys.modules.items() if name.split(".")[0] == "tfops"]
    found = [None, True, False, (), "", b"", *range(-5, 257), *map(np.dtype, "?bhilBHILefdO")]
    found += [value for module in modules for value in vars(module).values()]
    layer = calls
    for _ in range(5):
        layer = [each for each in gc.get_referents(*layer) if not isinstance(each, dict | type)]
        layer = list({id(each): each for each in layer}.values())
        found += layer
    return list({id(each): each for each in found}.values())


def leaks(calls, rounds, warm_up=WARM_UP_ROUNDS):
    """Makes every call `rounds` times, and returns what grew or lost references, with how much."""
    watched = [each for each in objects_near(calls) if sys.getrefcount(each) < IMMORTAL]
    references = np.zeros((2, len(watched)), np.int64)
    gauges = []
    for phase, count in enumerate([warm_up, max(rounds, LEAST_ROUNDS)]):
        for _ in range(count):
            for call in calls:
                call()
        clear_caches()
        gc.collect()
        references[phase] = list(map(sys.getrefcount, watched))
        gauges.append(read_gauges())
    growth = {name: gauges[1][name] - gauges[0][name] for name in SLACK}
    changes = references[1] - references[0]
    return {name: amount for name, amount in growth.items() if amount > SLACK[name]} | {
        f"references to {watched[i]!r}": int(changes[i])
        for i in np.flatnonzero(abs(changes) > REFERENCE_SLACK)
    }
