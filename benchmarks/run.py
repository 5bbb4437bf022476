"""Prints one table of tfops beside its peers. Exits with 1 if a target is missed."""

import argparse
import importlib
import os
import sys
from pathlib import Path

from harness import BENCHMARKS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help="run only benchmarks whose name holds one of these"
    )
    parser.add_argument("--scale", type=int, default=1, help="multiply the sizes by this")
    options = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    for path in sorted(Path(__file__).parent.glob("bench_*.py")):
        importlib.import_module(path.stem)

    print("| Work | tfops | Peers | Against the fastest | Target |\n|---|---|---|---|---|")
    all_met = True
    for function in BENCHMARKS:
        name = f"{function.__module__}.{function.__name__}"
        if not options.names or any(part in name for part in options.names):
            row = function(options.scale)
            all_met &= row.met
            print(f"| {' | '.join(row[:5])}{'' if row.met else ', **missed**'} |", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
