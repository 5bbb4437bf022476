"""Import."""

import compileall
from pathlib import Path

from harness import Row, benchmark, in_new_process

import tfops


def import_milliseconds(module: str) -> float:
    source = f"import time; t = time.time(); import {module}; print(time.time() - t)"
    return 1e3 * float(in_new_process(source))


@benchmark
def import_time(scale: int) -> Row:
    compileall.compile_dir(Path(tfops.__file__).parent, quiet=1)  # As pip does for NumPy.
    turns = [(import_milliseconds("tfops"), import_milliseconds("numpy")) for _ in range(20)]
    ours, numpy = map(min, zip(*turns, strict=True))
    outcome = f"{ours / numpy:.2f} of its cost"
    met = ours <= 1.4 * numpy
    return Row(
        "`import tfops`", f"{ours:.0f} ms", f"NumPy {numpy:.0f}", outcome, "at most 1.4", met
    )
