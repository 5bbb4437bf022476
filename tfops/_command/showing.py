"""`tfops show`: describes a model, also one that cannot be loaded."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tfops._base.errors import UnimplementedError
from tfops._base.tensor_spec import TensorSpec
from tfops._command.destinations import Destination
from tfops._command.examples import parsed_features
from tfops._native import tables
from tfops._native.resources import resource_of
from tfops._saved_model.captures import reachable
from tfops._saved_model.loading import load, naming_the_model, open_model, plan_initialization
from tfops._saved_model.model import Model
from tfops._saved_model.programs import Program
from tfops._saved_model.resources import MAKERS, Name, name_of
from tfops._saved_model.signatures import SignaturePlan, plan_signature, signature_names
from tfops._values.spec import describe


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()


def _in_units(size: float) -> str:
    for unit in "bytes", "kB", "MB", "GB":
        if size < 999.95 or unit == "GB":
            break
        size /= 1000
    return f"{size:,.0f} {unit}" if unit == "bytes" else f"{size:,.1f} {unit}"


def _bytes_in(folder: Path) -> int:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(each.stat().st_size for each in paths if each.is_file())


def _summary(model: Model) -> Iterator[str]:
    about = model.meta_graph.meta_info_def
    sizes = {
        "graph": (model.folder / "saved_model.pb").stat().st_size,
        "variables": _bytes_in(model.folder / "variables"),
        "assets": _bytes_in(model.folder / "assets"),
    }
    parts = ", ".join(f"{name} {_in_units(size)}" for name, size in sizes.items() if size)
    if about.tensorflow_version:
        yield f"saved by: TensorFlow {about.tensorflow_version}"
    yield f"tags: {','.join(about.tags)}"
    yield f"size: {_in_units(sum(sizes.values()))} ({parts})"


def _described(spec: Any) -> str:
    if isinstance(spec, TensorSpec):
        return describe(spec)
    return f"{'sparse' if spec.splits is None else 'ragged'} {describe(spec)}"


def _signature(planned: SignaturePlan) -> Iterator[str]:
    rows = [("input", str(spec.name), describe(spec)) for _, spec in planned.inputs]
    for name, feature in sorted((parsed_features(planned.program) or {}).items()):
        rows.append(("feature", name, describe(TensorSpec(feature.shape, feature.dtype))))
    rows += [("output", name, _described(spec)) for name, spec in planned.outputs.items()]
    return _aligned(rows)


def _attribute_paths(model: Model) -> dict[Name, str]:
    """A table's own name is often a random one, so it is shown as the attribute that holds it."""
    paths = {0: ""}
    for number, children in reachable(model, 0).items() if model.object_resources else ():
        for name, child in children:
            paths.setdefault(child, f"{paths[number]}.{name}".lstrip("."))
    return {name: paths[each] for each, name in model.object_resources.items() if each in paths}


def _tables(programs: Iterable[Program], loaded: Model | None) -> list[tuple[str, str, str]]:
    """A table that only signatures with missing ops use is not loaded, and so has no size."""
    found: dict[Name, tuple[str, str]] = {}
    for node in (node for program in programs for node in program.all_nodes()):
        if node.op in MAKERS and "HashTable" in node.op:
            key, value = node.attribute("key_dtype"), node.attribute("value_dtype")
            found[name_of(node)] = f"{key.name} -> {value.name}", "not loaded"
    for name, handle in loaded.resources.handles.items() if loaded else ():
        table = resource_of(handle)
        if isinstance(table, tables.Table):
            size, shape = int(tables.size(handle)), list(table.value_shape) or ""
            entries = f"{size:,} {'entry' if size == 1 else 'entries'}, {table.kind}"
            found[name] = f"{table.key_dtype.name} -> {table.value_dtype.name}{shape}", entries
    paths = _attribute_paths(loaded) if loaded else {}
    return sorted((paths.get(e) or e[1].decode(errors="replace"), *found[e]) for e in found)


def _missing_ops(missing: Mapping[str, set[str]]) -> Iterator[str]:
    rows = [(f"{user}:", ", ".join(sorted(names))) for user, names in missing.items() if names]
    yield "missing ops:" if rows else "missing ops: none"
    yield from _aligned(rows)


def _lines(folder: str, tags: list[str] | None) -> Iterator[str]:
    """What needs only the graph comes first, so that it shows even if the weights are damaged."""
    model, programs = open_model(folder, tags), {}
    yield from _summary(model)
    with naming_the_model(model.folder):
        for name in signature_names(model):
            yield f"\nsignature {name}:"
            try:
                planned = plan_signature(model, name)
            except UnimplementedError as error:
                yield f"  cannot run: {error.message}"
                continue
            programs[name] = planned.program
            yield from _signature(planned)
        initialization, _ = plan_initialization(model)
        missing = {name: each.missing_ops() for name, each in programs.items()}
    yield "" if signature_names(model) else "\nsignatures: none\n"
    yield from _missing_ops({**missing, "(initialization)": initialization.missing_ops()})

    loaded = None
    if not initialization.missing_ops():
        runnable = [name for name in programs if not missing[name]]
        loaded = load(folder, tags, signatures=runnable, mmap=True)._tfops_origin[0]
    rows = _tables([initialization, *programs.values()], loaded)
    yield "\ntables:" if rows else "\ntables: none"
    yield from _aligned(rows)


def show(folder: str, tags: list[str] | None) -> None:
    Destination().write(f"{line}\n".encode(errors="replace") for line in _lines(folder, tags))
