"""Import."""

import compileall
from pathlib import Path

from harness import Row, benchmark, in_new_process

import tfops


def _milliseconds(statement: str) -> float:
    source = f"import time; t = time.time(); {statement}; print(time.time() - t)"
    return 1e3 * float(in_new_process(source))


def _against_numpy(work: str, statement: str, most: float) -> Row:
    compileall.compile_dir(Path(tfops.__file__).parent, quiet=1)  # As pip does for NumPy.
    turns = [(_milliseconds(statement), _milliseconds("import numpy")) for _ in range(20)]
    ours, numpy = map(min, zip(*turns, strict=True))
    outcome, met = f"{ours / numpy:.2f} of its cost", ours <= most * numpy
    return Row(work, f"{ours:.0f} ms", f"NumPy {numpy:.0f}", outcome, f"at most {most}", met)


@benchmark
def import_time(scale: int) -> Row:
    return _against_numpy("`import tfops`", "import tfops", 1.4)


@benchmark
def first_calls(scale: int) -> Row:
    """Names load at their first use, so this is what a short script waits for."""
    statement = "import tfops as tf; tf.reduce_sum(tf.lookup.StringLookup(vocabulary=['a'])(['a']))"
    return _against_numpy("`import tfops`, a first lookup and a first sum", statement, 2)
