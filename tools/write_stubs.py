"""Writes the type stubs of the modules whose names load at their first use.

A test fails while the stubs are out of date.
"""

import importlib
import inspect
import textwrap
from pathlib import Path

import tfops
from tfops._dispatch import registry
from tfops._dispatch.declaration import Output
from tfops._dispatch.op_index import INDEX
from tfops._native.dispatch import OpFunction

HEADER = """\
# Written by tools/write_stubs.py from the op declarations.

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any as _Unknown, NamedTuple

from tfops._base.dtype import DTypeLike
from tfops._native.tensor import Tensor
from tfops._values.conversion import TensorLike
from tfops._base.shape import ShapeLike
"""


def annotation_of(output: Output) -> str:
    return "list[Tensor]" if output.is_list else "Tensor"


def describe_result(function: OpFunction) -> tuple[str, list[str]]:
    """Returns the annotation of the result, and the lines that define it."""
    name, outputs = function._op.name, registry.declaration_of(function).outputs
    if len(outputs) < 2:
        return annotation_of(outputs[0]) if outputs else "None", []
    cls = f"_{name}Result" if name.startswith("_") else f"_{name}"
    fields = [f"    {each.name}: {annotation_of(each)}" for each in outputs]
    # A field may hide a method of tuple.
    fields = [e + "  # type: ignore[assignment]" * e.startswith("    count:") for e in fields]
    return cls, [f"class {cls}(NamedTuple):", *fields, ""]


def describe_parameters(function: OpFunction) -> list[str]:
    lines = []
    parameters = inspect.signature(function).parameters.values()
    for parameter, converter in zip(parameters, function._op.converters, strict=True):
        annotation, default = converter.annotation.replace("Any", "_Unknown"), ""  # Any is an op.
        if parameter.default is not parameter.empty:
            annotation = annotation.removesuffix(" | None") + " | None"
            default = (
                " = ..."
                if isinstance(parameter.default, tfops.DType)
                else f" = {parameter.default!r}"
            )
        lines.append(f"{parameter.name}: {annotation}{default}")
    return lines


def describe_public(function: OpFunction, raw: bool) -> str:
    result, lines = describe_result(function)
    parameters = ["*"] * raw + describe_parameters(function)
    lines += [f"def {function.__name__}(", *(f"    {each}," for each in parameters)]
    lines += [f") -> {result}:", textwrap.indent(f'"""{function.__doc__}\n"""', "    ")]
    return "\n".join(lines) + "\n"


def describe_private(function: OpFunction) -> str:
    result, lines = describe_result(function)
    parameters = ", ".join(describe_parameters(function))
    return "\n".join([*lines, f"def {function._op.name}({parameters}) -> {result}: ..."])


def describe_offers(module: str) -> str:
    lines = ["# Written by tools/write_stubs.py from the module's table of names.", ""]
    namespace = vars(importlib.import_module(module))
    for name, (home, original) in sorted(namespace["_SOURCES"].items()):
        source = f"tfops.{home}".rstrip(".") if home else module
        lines.append(f"from {source} import {original} as {name}")
    lines += ["", "__all__ = [", *(f'    "{name}",' for name in namespace["__all__"]), "]"]
    return "\n".join(lines) + "\n" + "__version__: str\n" * ("__version__" in namespace)


def offering_stubs() -> dict[str, str]:
    paths = sorted(Path(tfops.__file__).parent.glob("*.py"))
    return {
        f"{path.stem}.pyi": describe_offers(f"tfops.{path.stem}".removesuffix(".__init__"))
        for path in paths
        if "\noffer(" in path.read_text(encoding="utf-8")
    }


def stubs() -> dict[str, str]:
    """The text of each stub, by its path within the package."""
    ops = [registry.find(name) for name in INDEX]
    raw = [describe_public(op.raw, raw=True) for op in ops if op.raw]
    snake_case = [describe_public(op.positional, raw=False) for op in ops if op.raw]
    private = [describe_private(op.positional) for op in ops]
    return {
        **offering_stubs(),
        "raw_ops.pyi": "\n".join([HEADER, *raw]),
        "ops.pyi": "\n".join([HEADER, *snake_case]),
        "_ops/ops.pyi": "\n".join([HEADER, *private, ""]),
    }


if __name__ == "__main__":
    for path, text in stubs().items():
        (Path(tfops.__file__).parent / path).write_text(text, encoding="utf-8")
