"""Writes docs/ops.md from the op declarations. A test fails while the page is out of date."""

import inspect
import sys
import textwrap
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from tfops._dispatch import registry
from tfops._dispatch.declaration import Declaration
from tfops._dispatch.op_index import INDEX
from tfops._dispatch.registry import Declared
from tfops._native.dispatch import REQUIRED

PAGE = Path(__file__).parent.parent / "docs" / "ops.md"
INTRODUCTION = """\
<!-- Written by tools/write_op_reference.py from the op declarations. -->
# Op reference

Each op is `tf.raw_ops.CamelCase`, which takes keywords only, and `tf.ops.snake_case`, which also
takes positionals. All take `name=None` last. A `TensorLike` is a tensor, an array, a column or a
Python literal. A stateful op is never dropped from a graph, and runs in program order.
"""


def signature_of(name: str, declaration: Declaration) -> str:
    lines = [f"{name}("]
    for parameter, converter, default in declaration.parameters:
        if parameter != "name":
            suffix = "" if default is REQUIRED else f" = {default!r}"
            lines.append(f"    {parameter}: {converter.annotation}{suffix},")
    outputs = [f"{each.name}: list" if each.is_list else each.name for each in declaration.outputs]
    result = f"({', '.join(outputs)})" if len(outputs) > 1 else "".join(outputs) or "None"
    return "\n".join([*lines, f") -> {result}"])


def traits_of(declaration: Declaration) -> list[str]:
    traits = ["stateful"] * declaration.stateful
    if isinstance(rules := declaration.gradients, Mapping):
        traits += [f"differentiable in `{name}`" for name in rules]
    elif rules is not None:
        traits.append("differentiable")
    return traits


def entry_of(name: str, op: Declared) -> str:
    facts = "; ".join([f"`ops.{op.positional.__name__}`", *traits_of(op.declaration)])
    signature = f"```text\n{signature_of(name, op.declaration)}\n```"
    return "\n\n".join(
        [f"### {name}", inspect.cleandoc(op.declaration.doc or ""), signature, facts]
    )


def page() -> str:
    families: dict[str, dict[str, Declared]] = defaultdict(dict)
    for name in INDEX:
        if (op := registry.find(name)).raw is not None:
            families[op.declaration.module][name] = op
    index, sections = [], []
    for module, ops in sorted(families.items()):
        *_, family, topic = module.replace("_", " ").split(".")
        title = f"{family.capitalize()}: {topic}"
        summary = str(sys.modules[module].__doc__).splitlines()[0]
        links = ", ".join(f"[{name}](#{name.lower()})" for name in ops)
        index.append(textwrap.fill(f"- {title}. {links}", 100, subsequent_indent="  "))
        sections += [f"## {title}", summary, *(entry_of(*item) for item in ops.items())]
    return "\n\n".join([INTRODUCTION + "\n" + "\n".join(index), *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
