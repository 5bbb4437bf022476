"""Runs allocation_cases.py in a Python that has failing_allocator.cc preloaded."""

import importlib.util
import os
import re
import shlex
import subprocess
from pathlib import Path

from support import run_python

HERE = Path(__file__).parent
INTERPOSED = {"_Znwm", "calloc", "malloc", "mmap", "mremap", "posix_memalign", "realloc"}
INTERPOSED.add("_ZnwmSt11align_val_t")
INTERPOSED.add("_ZnwmRKSt9nothrow_t")  # The C++ library writes this `new` with the plain one.
ALLOCATORS = re.compile(r" ([a-z_]*(?:alloc|memalign|mmap|mremap|strn?dup)(?:64)?|_Zn[wa]\w+)[@\n]")


def test_each_failed_allocation_leaves_the_table_as_it_was(tmp_path, pytestconfig):
    allocator = tmp_path / "failing_allocator.so"
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    source = HERE / "failing_allocator.cc"
    flags = ["-std=c++17", "-shared", "-fPIC"]
    subprocess.run([*compiler, *flags, source, "-o", allocator, "-ldl"], check=True)
    preload = f"{allocator} {os.environ.get('LD_PRELOAD', '')}"
    options = ["-q", "--tb=short", "--capture=sys", f"--basetemp={tmp_path / 'cases'}"]
    if not pytestconfig.getoption("--large-shortages"):
        options += ["-k", "not large-threaded or (mutable and int64)"]
    cases = HERE / "allocation_cases.py"
    run_python("-m", "pytest", *options, cases, timeout=900, LD_PRELOAD=preload)


def test_library_calls_no_allocator_that_the_cases_cannot_fail():
    library = importlib.util.find_spec("tfops._native._library").origin
    imports = subprocess.check_output(["nm", "--dynamic", "--undefined-only", library], text=True)
    allocators = set(ALLOCATORS.findall(imports))
    assert "posix_memalign" in allocators
    assert allocators <= INTERPOSED
