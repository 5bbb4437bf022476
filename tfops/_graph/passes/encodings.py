"""Fuses the encodings of features with the ConcatV2 that joins them for a network."""

from typing import NamedTuple

from tfops._base.dtype import float32, string
from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node, Value
from tfops._graph.passes.idioms import (
    EMPTY,
    compared,
    is_index,
    plain_ids,
    table_rows,
    with_own_rows,
)
from tfops._graph.patterns import (
    Found,
    Pattern,
    PatternLike,
    anything,
    either,
    elements_of,
    integer,
    made,
    match,
    matches,
    maybe,
    named,
    of_rank,
    where,
)
from tfops._graph.shortcuts import shortcut
from tfops._values.conversion import constant

_COUNTING = "Bincount DenseBincount RaggedBincount"


def _as_floats(x: PatternLike) -> Pattern:
    return made("Cast", x=x, DstT=float32)


def _count_in_floats(draft: Draft) -> None:
    for node in draft.nodes(*_COUNTING.split()):
        casting = node.result.only_user("Cast")
        if (
            casting
            and casting.DstT is float32
            and is_index(node.weights)
            and match(EMPTY, node.weights) is not None
        ):
            arguments = node.named_arguments()
            arguments["weights"] = constant([], float32)
            draft.fuse([node, casting], node.op.name, casting.outputs, **arguments)


def _ids(rank: int | None = None) -> Pattern:
    return named("ids", where(lambda ids: is_index(ids) and rank in (None, ids.shape.rank)))


def _one_hot(rank: int) -> Pattern:
    depth, axis = integer("width"), either(-1, rank)
    return made("OneHot", indices=_ids(rank), depth=depth, on_value=1, off_value=0, axis=axis)


def _bins(is_binary: bool) -> Pattern:
    return made(
        "DenseBincount",
        input=_ids(2),
        size=integer("width"),
        weights=EMPTY,
        binary_output=is_binary,
    )


def _leaves_height_open(shape: Value) -> bool:
    lengths = elements_of(shape)
    return bool(lengths) and lengths[0] == -1


def _embedded() -> Pattern:
    rows = table_rows("table", _ids())
    in_rows = where(_leaves_height_open, named("shape"))
    return either(
        rows,
        made("Reshape", tensor=named("rows", rows), shape=of_rank(1, in_rows)),
        with_own_rows("rows", rows, integer("width")),
    )


_SUMMED_ONE_HOTS = made(
    "Sum", input=where(Value.only_user, _one_hot(2)), axis=either(1, -2, [1], [-2])
)
# By the letters that _JoinFeatures knows them by.
_KINDS = [
    (b"O", either(maybe(_as_floats, _one_hot(1)), _SUMMED_ONE_HOTS)),
    (b"C", _bins(is_binary=False)),
    (b"P", _bins(is_binary=True)),
    (b"E", _embedded()),
]


class _Feature(NamedTuple):
    kind: bytes
    inputs: list[Value]
    width: int = -1
    largest_id: int = 0
    nodes: tuple[Node, ...] = ()


def _is_flat_embedding(value: Value, found: Found) -> bool:
    """Whether the table is a matrix, and the value has all the rows of an example side by side."""
    ids, rows = found["ids"].shape, found.get("rows", value).shape
    if not ids.rank or rows.rank != ids.rank + 1:
        return False
    width, row_size = found.get("width", -1), rows[1:].num_elements()
    return width == -1 or not row_size or width == row_size


def _feature(value: Value) -> _Feature | None:
    for kind, pattern in _KINDS:
        found = match(pattern, value)
        if found is None:
            continue
        if "shape" in found:
            found["width"] = elements_of(found["shape"])[-1]
        if found.get("width", 1) < 1 or (kind == b"E" and not _is_flat_embedding(value, found)):
            return None
        ids, largest = plain_ids(found["ids"], found, sees_wraps=kind == b"E")
        inputs = [ids, found["table"]] if kind == b"E" else [ids]
        return _Feature(kind, inputs, found.get("width", -1), largest, tuple(found.nodes))
    return None


def _join(draft: Draft, node: Node, features: list[_Feature]) -> None:
    shortcut(
        draft,
        [each for feature in features for each in feature.nodes],
        "_JoinFeatures",
        node.outputs,
        inputs=[each for feature in features for each in feature.inputs],
        kinds=b"".join(each.kind for each in features),
        widths=[each.width for each in features],
        largest_ids=[each.largest_id for each in features],
    )


def _is_matrix(value: Value) -> bool:
    return value.dtype is float32 and value.shape.rank == 2


def _present_entries(dense: Pattern, missing: PatternLike) -> Pattern:
    indices = made("Where", condition=compared("NotEqual", named("dense", dense), missing))
    return made("GatherNd", indices=indices, params=named("dense"))


# How a feature column makes a dense input sparse.
_PRESENT_ENTRIES = either(
    _present_entries(where(is_index), integer("missing")),
    _present_entries(where(lambda dense: dense.dtype is string), b""),
)


def fuse_present_entries(draft: Draft) -> None:
    for node, found in matches(draft, "GatherNd", _PRESENT_ENTRIES):
        if found["dense"].shape.rank:
            outputs, missing = [node.indices, node.result], found.get("missing", 0)
            draft.fuse(
                found.nodes, "_PresentEntries", outputs, dense=found["dense"], missing=missing
            )


def fuse_encodings(draft: Draft) -> None:
    _count_in_floats(draft)
    joined = where(_is_matrix, made("ConcatV2", values=anything, axis=either(1, -1)))
    for node, _ in matches(draft, "ConcatV2", joined):
        found = [_feature(e) if _is_matrix(e) and e.only_user() else None for e in node.values]
        if any(found):
            pairs = zip(found, node.values, strict=True)
            _join(draft, node, [feature or _Feature(b"N", [value]) for feature, value in pairs])
    for node, _ in matches(draft, "Sum", where(_is_matrix, _SUMMED_ONE_HOTS)):
        if feature := _feature(node.result):
            _join(draft, node, [feature])
