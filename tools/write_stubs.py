"""Writes the type stubs of `tfops.raw_ops` and `tfops.ops` from the op declarations.

A test fails while the stubs are out of date.
"""

import inspect
import textwrap
import typing
from pathlib import Path

import tfops
from tfops._dispatch import registry
from tfops._native.dispatch import OpFunction

HEADER = """\
# Written by tools/write_stubs.py from the op declarations.

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, NamedTuple

from tfops._base.dtype import DTypeLike
from tfops._native.tensor import Tensor
from tfops._values.conversion import TensorLike
from tfops._base.shape import ShapeLike
"""


def describe_result(function: OpFunction) -> tuple[str, list[str]]:
    """Returns the annotation of the result, and the lines that define it."""
    op = function._op
    if op.result_type is not None:
        fields = [f"    {field}: Tensor" for field in vars(op.result_type)["_fields"]]
        return f"_{op.name}", [f"class _{op.name}(NamedTuple):", *fields, ""]
    returns = registry.declaration_of(function).returns
    if returns is None:
        return "None", []
    return "list[Tensor]" if typing.get_origin(returns) is list else "Tensor", []


def describe(function: OpFunction, raw: bool) -> str:
    result, lines = describe_result(function)
    lines += [f"def {function.__name__}(", *(["    *,"] if raw else [])]
    parameters = inspect.signature(function).parameters.values()
    for parameter, converter in zip(parameters, function._op.converters, strict=True):
        annotation, default = converter.annotation, ""
        if parameter.default is not parameter.empty:
            annotation = annotation.removesuffix(" | None") + " | None"
            default = f" = {parameter.default!r}"
        lines.append(f"    {parameter.name}: {annotation}{default},")
    lines += [f") -> {result}:", textwrap.indent(f'"""{function.__doc__}\n"""', "    ")]
    return "\n".join(lines) + "\n"


def stubs() -> dict[str, str]:
    """The text of each stub, by its path within the package."""
    texts = {}
    for path, raw in (("raw_ops.pyi", True), ("ops.pyi", False)):
        functions = sorted(registry.public_functions(raw=raw).items())
        texts[path] = "\n".join([HEADER, *(describe(function, raw) for _, function in functions)])
    return texts


if __name__ == "__main__":
    for path, text in stubs().items():
        (Path(tfops.__file__).parent / path).write_text(text, encoding="utf-8")
