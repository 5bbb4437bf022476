"""Runs a Python harness: `with_atheris.py HARNESS CORPUS LIBFUZZER_OPTION..`. See run.py.

A harness has `seeds()`, `mutate(data, random, mutate_bytes)` and `check(data)`.
"""

import importlib
import os
import sys
from pathlib import Path
from random import Random

import atheris

_LONGEST_INPUT = 16384
_OPTIONS = (
    "-mutate_depth=2",  # Changes that are piled up seldom leave an input that loads.
    "-detect_leaks=0",  # Python's caches look like leaks, for which each input would run twice.
)


def main(name: str, corpus: str, *options: str) -> None:
    del os.environ["LD_PRELOAD"]  # The symbolizer, a child process, cannot start with it.
    with atheris.instrument_imports(include=["tfops"]):
        harness = importlib.import_module(name)
    for number, seed in enumerate(harness.seeds()):
        Path(corpus, f"seed-{number}").write_bytes(seed)

    def mutate_bytes(data: bytes) -> bytes:
        return bytes(atheris.Mutate(data, len(data) + 16))

    def mutate(data: bytes, longest: int, seed: int) -> bytes:
        return bytes(harness.mutate(data, Random(seed), mutate_bytes)[:longest])

    arguments = [sys.argv[0], f"-max_len={_LONGEST_INPUT}", *_OPTIONS, *options]
    atheris.Setup(arguments, harness.check, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
