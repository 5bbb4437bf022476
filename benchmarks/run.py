"""Prints tables of tfops beside its peers. Exits with 1 if a target is missed."""

import argparse
import importlib
import os
import sys
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only those whose name holds one of these")
    parser.add_argument("--scale", type=int, help="run one size only: 1, 10 or any other multiple")
    parser.add_argument(
        "--publish",
        action="store_true",
        help="write the rows into docs/performance.md, and draw the README's chart from that page",
    )
    options = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Some machines set these for old builds of OpenBLAS. They would slow NumPy, once it loads.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    import page
    from harness import BENCHMARKS

    # From the top of the checkout, `python -c` would import its tfops, not the installed one.
    os.chdir(Path(__file__).parent)
    for path in sorted(Path().glob("bench_*.py")):
        importlib.import_module(path.stem)

    print(page.HEADER)
    all_met = True
    for measure, scales in BENCHMARKS:
        name = f"{measure.__module__}.{measure.__name__}"
        if options.names and not any(part in name for part in options.names):
            continue
        for scale in [options.scale] if options.scale else scales:
            row = measure(scale)
            all_met &= row.met
            print(page.line_of(row), flush=True)
            if options.publish:
                page.publish(str(sys.modules[measure.__module__].__doc__).rstrip("."), row)
    if options.publish:
        importlib.import_module("chart").draw()
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
