"""Shortens the ways by which TensorFlow's ragged tensors get from row ids to splits, and back."""

from tfops._base.dtype import int64, string
from tfops._base.tensor_spec import TensorSpec
from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node, Value
from tfops._graph.passes.idioms import (
    EMPTY,
    cast,
    element,
    first_column,
    flattened,
    is_index,
    picked,
    shape_of,
    sliced,
)
from tfops._graph.patterns import (
    Pattern,
    anything,
    either,
    elements_of,
    made,
    match,
    matches,
    maybe,
    named,
    of_rank,
    where,
)
from tfops._graph.shortcuts import shortcut

_VECTOR = TensorSpec([None], int64)

# How a bincount is given one length as both its least and its most.
_CLAMPED = made(
    "Minimum",
    x=named("length", where(is_index)),
    y=made("Maximum", x=named("length"), y=of_rank(0)),
)


def _drop_idle_clamps(draft: Draft) -> None:
    for node, found in matches(draft, "Minimum", _CLAMPED):
        draft.bypass(node, [found["length"]])


def _split_into_rows(draft: Draft, node: Node) -> Node | None:
    """Adds a twin that gives the tokens and their row splits, if the node cannot fail."""
    texts, separator = node.operands
    if texts.dtype is not string or texts.shape.rank != 1:
        return None
    if separator.dtype is not string or separator.shape.rank != 0:
        return None
    specs = [node.outputs[1].spec, _VECTOR]
    if node.is_a("StringSplitV2"):
        return draft.add(
            node, "_SplitToRows", specs, input=texts, sep=separator, maxsplit=node.maxsplit
        )
    return draft.add(node, "_SplitToBytes", specs, input=texts) if separator.known == b"" else None


def _split_without_indices(draft: Draft) -> None:
    """For a split whose sparse result only tells the number of rows and the row of each token."""
    for node in draft.nodes("StringSplit", "StringSplitV2"):
        indices, tokens, shape = node.outputs
        uses = [(user, first_column(anything)) for user in indices.users]
        uses += [(user, element(anything, 0)) for user in shape.users]
        if indices.is_result or shape.is_result:
            continue
        if not all(user.outputs and match(use, user.result) for user, use in uses):
            continue
        if twin := _split_into_rows(draft, node):
            twin_tokens, row_splits = twin.outputs
            for user in list(indices.users):
                draft.replace(user, "_RowOfEachValue", row_splits=row_splits)
            for user in list(shape.users):
                draft.replace(user, "Size", input=node.input, out_type=int64)
            draft.forward(tokens, twin_tokens)
            draft.remove(node)


def _known_splits(row_ids: Value, row_count: Value) -> Value | None:
    """The splits, if the ids and the count are those that `_split_without_indices` made."""
    splits = named("splits", made("_SplitToRows _SplitToBytes", 1, input=named("texts")))
    found = match(maybe(cast, made("_RowOfEachValue", row_splits=splits)), row_ids)
    if found is None:
        return None
    size = maybe(cast, made("Size", input=named("texts"), out_type=anything))
    length = found["texts"].shape.num_elements()
    is_same = match(size, row_count, found) or (length and elements_of(row_count) == length)
    return found["splits"] if is_same else None


_ROW_IDS = maybe(flattened, named("row_ids", of_rank(1, where(is_index))))
_LENGTHS = either(
    made("Bincount", arr=_ROW_IDS, size=named("row_count"), weights=EMPTY),
    made("DenseBincount", input=_ROW_IDS, size=named("row_count"), weights=EMPTY),
)
_SPLITS_OF_IDS = where(
    lambda splits: splits.dtype is int64,
    made("ConcatV2", values=([0], made("Cumsum", x=_LENGTHS, axis=0)), axis=either(0, -1)),
)


def _find_splits(draft: Draft) -> None:
    for node, found in matches(draft, "ConcatV2", _SPLITS_OF_IDS):
        row_ids, row_count = found["row_ids"], found["row_count"]
        if splits := _known_splits(row_ids, row_count):
            draft.bypass(node, [splits])
        else:
            shortcut(
                draft,
                found.nodes,
                "_SplitsOfRowIds",
                node.outputs,
                value_rowids=row_ids,
                nrows=[row_count],
            )
    for node in draft.nodes("RaggedTensorToTensor"):
        parts = node.row_partition_tensors
        is_by_ids = node.row_partition_types == b"FIRST_DIM_SIZE VALUE_ROWIDS" and len(parts) == 2
        if is_by_ids and (splits := _known_splits(parts[1], parts[0])):
            draft.replace(
                node,
                "RaggedTensorToTensor",
                shape=node.shape,
                values=node.values,
                default_value=node.default_value,
                row_partition_tensors=[splits],
                row_partition_types=["ROW_SPLITS"],
            )


def _repeated_rows() -> Pattern:
    """`repeat(range(nrows), lengths)`, which tiles each row's number and masks what is too much."""
    splits = named("splits", of_rank(1, where(lambda each: each.dtype is int64)))
    row_count = made("Sub", x=element(shape_of(splits), -1), y=1)
    rows = named("rows", made("Range", start=0, limit=row_count, delta=1))
    ends = sliced(splits, 1, begin=[1], end_mask=1)
    starts = sliced(splits, 1, end=[-1], begin_mask=1)
    one_for_each = made("Pack", values=(element(shape_of(rows), 0),))
    lengths = named(
        "lengths",
        made("BroadcastTo", input=cast(made("Sub", x=ends, y=starts)), shape=one_for_each),
    )
    longest = named("longest", made("Maximum", x=0, y=made("Max", input=lengths, axis=[0])))
    tiles = named(
        "tiles",
        made(
            "Tile",
            input=made("ExpandDims", input=rows, axis=1),
            multiples=made("Pack", values=(1, longest)),
        ),
    )
    both_lengths = sliced(shape_of(tiles), 1, begin=[0], end=[2])
    size = made("Pack", values=(made("Prod", input=both_lengths, axis=[0]),))
    flat = made("Reshape", tensor=tiles, shape=made("ConcatV2", values=([], size, []), axis=0))
    mask = made(
        "Less",
        x=made("Range", start=0, limit=longest, delta=1),
        y=made("ExpandDims", input=lengths, axis=-1),
    )
    kept = made("Squeeze", input=made("Where", condition=flattened(mask)), axis=(1,))
    return where(lambda ids: ids.dtype is int64, picked(flat, kept))


_REPEATED_ROWS = _repeated_rows()


def shorten_row_splits(draft: Draft) -> None:
    _drop_idle_clamps(draft)
    _split_without_indices(draft)
    _find_splits(draft)
    for node, found in matches(draft, "GatherV2", _REPEATED_ROWS):
        shortcut(draft, found.nodes, "_RowOfEachValue", node.outputs, row_splits=found["splits"])
