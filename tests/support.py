"""What tests of several folders share."""

import itertools
import os
import pickletools
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import tfops

ROOT = Path(__file__).parent.parent
_numbers = itertools.count()
IS_LINUX_BUILD = sys.platform == "linux" and not os.environ.get("TFOPS_POSIX_ONLY")

# `interrupted` raises KeyboardInterrupt at a random moment, and says whether that hit the work.
INTERRUPTER = """
    import functools, itertools, random, signal
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    moments = random.Random(0)

    def interrupted(work, within):
        try:
            try:
                signal.setitimer(signal.ITIMER_REAL, moments.uniform(1e-6, within))
                work()
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            return True
        return False
"""


def assert_tensor(tensor, expected, dtype=None):
    """Checks the shape and the elements, and the dtype's name if one is given."""
    actual = np.asarray(tensor.numpy(), object if tensor.dtype.name == "string" else None)
    assert actual.shape == np.shape(expected)
    assert actual.tolist() == np.asarray(expected, object).tolist()
    assert dtype is None or tensor.dtype.name == dtype


def private_modules_in(pickled):
    texts = [argument for _, argument, _ in pickletools.genops(pickled) if type(argument) is str]
    return [text for text in texts if text.startswith("tfops") and "._" in text]


def i64(values):
    return np.array(values, np.int64)


def unique_name():
    """TensorFlow keeps named tables for the whole run."""
    return f"table{next(_numbers)}"


def environment_for_children():
    path = os.pathsep.join([str(Path(tfops.__file__).parent.parent), str(ROOT / "tests")])
    return {**os.environ, "PYTHONPATH": path}


def run_python(*arguments, timeout=120, check=True, **environment):
    """Runs Python on the tfops that is under test."""
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=timeout,
        cwd=ROOT / "tests",
        env={**environment_for_children(), **environment},
    )
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def run_script(source, **options):
    return run_python("-c", textwrap.dedent(source), **options)


def memory_bytes(field):
    """A figure from /proc/self/status, such as VmRSS."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field + ":"))


def peak_growth(call):
    """How far resident memory rose above its level before the call, and the call's result."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets VmHWM.
    before = memory_bytes("VmRSS")
    result = call()
    return memory_bytes("VmHWM") - before, result


class RawTable:
    """Short names for the raw ops on one handle, in either library."""

    def __init__(self, lib, kind, key_dtype="int64", value_dtype="int64", **attrs):
        self.ops, self.key_dtype, self.value_dtype = lib.raw_ops, key_dtype, value_dtype
        if kind == "dense":
            empty, deleted = (b"<empty>", b"<deleted>") if key_dtype == "string" else (-1, -2)
            attrs.setdefault("empty_key", lib.constant(empty, key_dtype))
            attrs.setdefault("deleted_key", lib.constant(deleted, key_dtype))
            attrs.setdefault("initial_num_buckets", 8)
        else:
            attrs["key_dtype"] = key_dtype
        make = {
            "static": self.ops.AnonymousHashTable,
            "mutable": self.ops.AnonymousMutableHashTable,
            "vector": self.ops.AnonymousMutableHashTableOfTensors,
            "dense": self.ops.AnonymousMutableDenseHashTable,
        }[kind]
        self.kind = kind
        self.handle = make(value_dtype=value_dtype, **attrs)

    def initialize(self, keys, values):
        return self.ops.InitializeTableV2(table_handle=self.handle, keys=keys, values=values)

    def insert(self, keys, values):
        return self.ops.LookupTableInsertV2(table_handle=self.handle, keys=keys, values=values)

    def fill(self, keys, values):
        (self.initialize if self.kind == "static" else self.insert)(keys, values)
        return self

    def load(self, path, key_index=-2, value_index=-1, **attrs):
        self.ops.InitializeTableFromTextFileV2(
            table_handle=self.handle,
            filename=path,
            key_index=key_index,
            value_index=value_index,
            **attrs,
        )
        return self

    def import_(self, keys, values):
        return self.ops.LookupTableImportV2(table_handle=self.handle, keys=keys, values=values)

    def remove(self, keys):
        return self.ops.LookupTableRemoveV2(table_handle=self.handle, keys=keys)

    def find(self, keys, default):
        return self.ops.LookupTableFindV2(
            table_handle=self.handle, keys=keys, default_value=default
        )

    def size(self):
        return int(self.ops.LookupTableSizeV2(table_handle=self.handle))

    def export(self):
        return self.ops.LookupTableExportV2(
            table_handle=self.handle, Tkeys=self.key_dtype, Tvalues=self.value_dtype
        )

    def as_dict(self):
        keys, values = (part.numpy().tolist() for part in self.export())
        return dict(zip(keys, values, strict=True))


def failing(error, call):
    def attempt():
        try:
            call()
        except error:
            return
        raise AssertionError(f"the call did not raise {error.__name__}")

    return attempt
