"""Writes the index by which an op's family loads at its first use.

A test fails while the index is out of date.
"""

import importlib
import pkgutil
from pathlib import Path

import tfops._ops
from tfops._dispatch import op_index, registry

HEADER = '''\
# Written by tools/write_op_index.py from the op declarations.
"""For each op, its module within `tfops._ops` and its name in `tfops.ops`."""

INDEX: dict[str, tuple[str, str | None]] = {'''


def load_all_families() -> None:
    for module in pkgutil.walk_packages(tfops._ops.__path__, "tfops._ops."):
        importlib.import_module(module.name)


def entries() -> dict[str, tuple[str, str | None]]:
    load_all_families()
    return {
        name: (
            declaration.module.removeprefix("tfops._ops."),
            None if raw is None else positional.__name__,
        )
        for name, (raw, positional, declaration) in sorted(registry.declared.items())
        if declaration.module.startswith("tfops._ops.")
    }


def text() -> str:
    lines = [f"    {name!r}: {entry!r},".replace("'", '"') for name, entry in entries().items()]
    return "\n".join([HEADER, *lines, "}\n"])


if __name__ == "__main__":
    Path(op_index.__file__).write_text(text(), encoding="utf-8")
