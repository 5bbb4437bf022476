"""Fuses the lookups in an embedding with what finds their rows, and with what adds those up."""

from typing import Any

from tfops._base.dtype import float32
from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node, Value
from tfops._graph.passes.idioms import (
    ANY_ID,
    cast,
    chosen,
    element,
    first_column,
    flattened,
    is_index,
    picked,
    plain_ids,
    shape_of,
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

# The positions are the numbers of `SegmentCombiner` in csrc/sparse/tiles.h.
_COMBINERS = ["SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"]
_COMBINING = " ".join(_COMBINERS)
_IDS = named("ids", of_rank(1, where(is_index)))


def _stitched(count: int) -> Pattern:
    """How `embedding_lookup` sends ids to their parts, by ranges or in turn, and joins the rows."""
    shifted = made("Sub", x=_IDS, y=integer("longer_parts"))
    in_ranges = named(
        "part",
        made(
            "Maximum",
            x=made("FloorDiv", x=_IDS, y=integer("longer_rows")),
            y=made("FloorDiv", x=shifted, y=integer("part_rows")),
        ),
    )
    row_in_range = chosen(
        made("Less", x=named("part"), y=integer("longer_parts")),
        made("FloorMod", x=_IDS, y=integer("longer_rows")),
        made("FloorMod", x=shifted, y=integer("part_rows")),
    )

    def stitched(part: Pattern, row: Pattern) -> Pattern:
        def share(data: Pattern, n: int) -> Pattern:
            parts = named("parts", maybe(cast, part))
            return made("DynamicPartition", n, partitions=parts, data=data, num_partitions=count)

        order = named("order", made("Range", start=0, limit=made("Size", input=_IDS), delta=1))
        return made(
            "DynamicStitch ParallelDynamicStitch",
            indices=tuple(share(order, n) for n in range(count)),
            data=tuple(table_rows(f"table {n}", share(named("row", row), n)) for n in range(count)),
        )

    in_turn = stitched(made("FloorMod", x=_IDS, y=count), made("FloorDiv", x=_IDS, y=count))
    return of_rank(2, either(stitched(in_ranges, row_in_range), in_turn))


_MOST_PARTS = 64  # Matching recurses for each.
_RESHAPED_LIKE_IDS = made(
    "Reshape",
    tensor=named("rows", made("_GatherFromParts", ids=_IDS)),
    shape=made("ConcatV2", values=(shape_of(_IDS), named("width")), axis=0),
)


def _fuse_parts(draft: Draft) -> None:
    for node in draft.nodes("DynamicStitch", "ParallelDynamicStitch"):
        count = len(node.data)
        found = match(_stitched(count), node.result) if 1 < count <= _MOST_PARTS else None
        if found is None:
            continue
        rows, longer = found.get("part_rows", 0), found.get("longer_parts", 0)
        is_in_turn = "part_rows" not in found
        if is_in_turn or (rows > 0 and longer >= 0 and found["longer_rows"] == rows + 1):
            parts = [found[f"table {n}"] for n in range(count)]
            shortcut(
                draft,
                found.nodes,
                "_GatherFromParts",
                node.outputs,
                ids=found["ids"],
                parts=parts,
                part_rows=rows,
                longer_parts=longer,
            )
    for node, found in matches(draft, "Reshape", _RESHAPED_LIKE_IDS):
        if elements_of(found["width"]) == [found["rows"].shape[1]]:
            draft.bypass(node, [found["rows"]])


def _rows(ids: PatternLike) -> Pattern:
    return named("rows", either(table_rows("table", ids), made("_GatherFromParts", ids=ids)))


def _table_of(found: Found) -> dict[str, Any]:
    if "table" in found:
        return {"parts": [found["table"]], "part_rows": 0, "longer_parts": 0}
    gather = found["rows"].producer
    return {name: getattr(gather, name) for name in ("parts", "part_rows", "longer_parts")}


def _distinct(ids: PatternLike, output: int) -> Pattern:
    return made("Unique", output, x=ids, out_idx=anything)


def _combined(ids: PatternLike, segments: PatternLike) -> Pattern:
    """The rows of the ids in each segment, with or without looking each id up only once."""
    options = {"segment_ids": segments, "sparse_gradient": anything}
    table = named("table", where(lambda each: each.dtype is float32))
    return of_rank(
        2,
        either(
            made(_COMBINING, data=_rows(_distinct(ids, 0)), indices=_distinct(ids, 1), **options),
            made(_COMBINING, data=table, indices=ids, **options),
        ),
    )


def _safe_lookup() -> Pattern:
    """`safe_embedding_lookup_sparse`: it drops negative ids, and gives zeros for an empty row."""
    is_valid = made("GreaterEqual", x=_IDS, y=0)
    kept = named("kept", flattened(made("Where", condition=is_valid)))

    def filled(output: int) -> Pattern:
        return made(
            "SparseFillEmptyRows",
            output,
            values=named("kept ids", picked(_IDS, kept)),
            indices=named("kept indices", picked(named("indices"), kept)),
            dense_shape=named("shape"),
            default_value=0,
        )

    totals = named("totals", _combined(filled(1), maybe(cast, first_column(filled(0)))))
    column = made("Reshape", tensor=filled(2), shape=[-1, 1])
    is_empty = made("Tile", input=column, multiples=named("multiples"))
    return chosen(is_empty, made("ZerosLike", x=totals), totals)


_SAFE_LOOKUP = _safe_lookup()


def _same_matrix() -> Pattern:
    """The reshapes that make a matrix of any sparse tensor, and so leave a matrix as it is."""
    shape = named("shape", where(lambda each: each.shape == [2]))
    height = made("Prod", input=made("Slice", input=shape, begin=[0], size=[1]), axis=[0])
    by_last_axis = made("Pack", values=(height, picked(shape, 1)))
    by_first_axis = cast(made("Pack", values=(element(cast(shape), 0), -1)))
    return made(
        "SparseReshape",
        input_indices=named("indices"),
        input_shape=shape,
        new_shape=either(by_last_axis, by_first_axis),
    )


_SAME_MATRIX = _same_matrix()


def _later_reshape(result: Value, pattern: Pattern, found: Found) -> Value:
    """The Reshape of `result` that matches, if nothing else needs it. Adds the nodes to `found`."""
    for user in result.users:
        step = match(pattern, user.result, Found(result=result)) if user.outputs else None
        if step and not result.is_result and set(step.nodes).issuperset(result.users):
            found.add_nodes_of(step)
            return user.result
    return result


def _fuse_safe_lookup(draft: Draft, node: Node, found: Found) -> None:
    width = found["totals"].shape[1]
    if elements_of(found["multiples"]) != [1, width]:
        return
    indices, shapes = found["indices"], [found["shape"]]
    while (step := match(_SAME_MATRIX, indices)) and shapes[-1] is step.nodes[0].outputs[1]:
        found.add_nodes_of(step)
        indices = step["indices"]
        shapes.append(step["shape"])
    result = node.result
    if shapes[-1].shape == [2]:
        height = made("Slice", input=cast(where(shapes.__contains__)), begin=[0], size=[1])
        rest = either([width], made("Slice", input=shape_of(named("result")), begin=[1], size=[-1]))
        restored = made(
            "Reshape", tensor=named("result"), shape=made("ConcatV2", values=(height, rest), axis=0)
        )
        result = _later_reshape(result, restored, found)
        result = _later_reshape(result, with_own_rows("result", anything, width), found)
    combiner = _COMBINERS.index(found["totals"].producer.op.name)
    fused = shortcut(
        draft,
        found.nodes,
        "_CombineSparseRows",
        [result],
        indices=indices,
        ids=found["ids"],
        dense_shape=shapes[-1],
        combiner=combiner,
        **_table_of(found),
    )
    if fused is not None:
        fused.result.spec = node.result.spec  # The reshapes had lost the width.


_COMBINED = _combined(_IDS, named("segments"))
_EACH_ROW = either(picked(_rows(_distinct(_IDS, 0)), _distinct(_IDS, 1)), _rows(_IDS))
_WEIGHTS = named("weights", where(lambda each: each.shape.rank and each.shape[-1] == 1))
_WEIGHTED = made(
    "SegmentSum",
    data=of_rank(2, made("Mul", x=of_rank(2, _EACH_ROW), y=of_rank(2, _WEIGHTS))),
    segment_ids=named("segments"),
)


def _fuse_segments(draft: Draft, node: Node, found: Found) -> None:
    weights = [found["weights"]] if "weights" in found else []
    shortcut(
        draft,
        found.nodes,
        "_CombineSegments",
        node.outputs,
        ids=found["ids"],
        segment_ids=found["segments"],
        weights=weights,
        has_weights=bool(weights),
        combiner=0 if weights else _COMBINERS.index(node.op.name),
        **_table_of(found),
    )


_GATHERED = named("rows", where(Value.only_user, table_rows("table", named("ids"))))
_SCALED = either(
    made("Mul", x=_GATHERED, y=_WEIGHTS), made("SelectV2", t=_GATHERED, e=0, condition=_WEIGHTS)
)
_POOLED = made(
    "Sum Mean", input=either(_GATHERED, where(Value.only_user, _SCALED)), axis=named("axis")
)


def _most_rows(table: Value) -> int:
    contents = table.spec._contents  # Of a variable.
    shape = contents.value.shape if contents else table.shape
    height = shape[0] if shape.rank else None
    return ANY_ID if height is None else height


def _ids_to_look_up(found: Found) -> Value:
    """Leaves out what changes no id that is within the table."""
    ids, largest = plain_ids(found["ids"], found)
    return ids if _most_rows(found["table"]) <= largest else found["ids"]


def _has_one_for_each(weights: Value, ids: Value) -> bool:
    """False if the weights are known to be broadcast along an axis of the ids."""
    pairs = zip(weights.shape[:-1], ids.shape, strict=True)
    is_alike = weights.shape.rank == len(ids.shape) + 1
    return is_alike and all((ours == 1) == (theirs == 1) for ours, theirs in pairs)


def _fuse_pooling(draft: Draft, node: Node, found: Found) -> None:
    rank, weights = found["ids"].shape.rank, [found["weights"]] if "weights" in found else []
    if rank is None or rank < 2 or found["rows"].shape.rank != rank + 1:
        return
    if elements_of(found["axis"]) not in (rank - 1, -2, [rank - 1], [-2]):
        return
    if all(_has_one_for_each(each, found["ids"]) for each in weights):
        ids = _ids_to_look_up(found)
        shortcut(
            draft,
            found.nodes,
            "_PoolRows",
            node.outputs,
            ids=ids,
            weights=weights,
            has_weights=bool(weights),
            is_mean=node.is_a("Mean"),
            **_table_of(found),
        )


def fuse_embeddings(draft: Draft) -> None:
    _fuse_parts(draft)
    for node, found in matches(draft, "Select SelectV2", _SAFE_LOOKUP):
        _fuse_safe_lookup(draft, node, found)
    for node, found in matches(draft, _COMBINING, _COMBINED):
        if "rows" in found:
            _fuse_segments(draft, node, found)
    for node, found in matches(draft, "SegmentSum", _WEIGHTED):
        _fuse_segments(draft, node, found)
    for node, found in matches(draft, "Sum Mean", _POOLED):
        _fuse_pooling(draft, node, found)


def fuse_index_wraps(draft: Draft) -> None:
    """A gather refuses a negative index, and only then do the nodes that wrap it have to run."""
    for node, found in matches(draft, "GatherV2", picked(named("table"), named("ids"))):
        if (ids := _ids_to_look_up(found)) is not node.indices:
            shortcut(
                draft, found.nodes, "_GatherInRange", node.outputs, params=node.params, indices=ids
            )
