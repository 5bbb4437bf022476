"""The ops that passes put in the place of a model's feature work. See csrc/features.

An embedding is a list of `parts`, each a float32 matrix or the handle of one. With a `part_rows` of
0 they hold the ids in turn. Otherwise each holds a range of that many, and the first `longer_parts`
one more. A `combiner` is 0 for the sum, 1 for the mean, and 2 to divide by the root of the count.
"""

from tfops._dispatch.arguments import Bool, Bytes, Input, Inputs, Int, Ints
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import op
from tfops._native.tensor import Tensor

_fused = op(kernel=Native(), eager=False)


@op(kernel=Native("Gather"), eager=False)
def _GatherInRange(params: Input, indices: Input) -> Tensor:
    """Gather, under a name that tells other passes that an index out of range may be no error."""


@_fused
def _GatherFromParts(ids: Input, parts: Inputs, part_rows: Int, longer_parts: Int) -> Tensor:
    """Returns the row of each id."""


@_fused
def _PoolRows(
    ids: Input,
    weights: Inputs,
    parts: Inputs,
    part_rows: Int,
    longer_parts: Int,
    has_weights: Bool,
    is_mean: Bool,
) -> Tensor:
    """Adds up the rows along the last axis of `ids`.

    `weights` has one more axis, of length 1, and holds factors or a mask of bools.
    """


@_fused
def _CombineSegments(
    ids: Input,
    segment_ids: Input,
    weights: Inputs,
    parts: Inputs,
    part_rows: Int,
    longer_parts: Int,
    has_weights: Bool,
    combiner: Int,
) -> Tensor:
    """Combines the rows of the ids in each segment. With a column of `weights`, it adds them."""


@_fused
def _CombineSparseRows(
    indices: Input,
    ids: Input,
    dense_shape: Input,
    parts: Inputs,
    part_rows: Int,
    longer_parts: Int,
    combiner: Int,
) -> Tensor:
    """Combines the ids in each row of a sparse matrix, but for negative ones. None gives zeros."""


@_fused
def _JoinFeatures(inputs: Inputs, kinds: Bytes, widths: Ints, largest_ids: Ints) -> Tensor:
    """Makes a float32 matrix with a row for each example, and some columns for each feature.

    `kinds` has a letter for each: N for a matrix of numbers, E for ids and then their embedding,
    C for the counts of ids, P for their presence, and O for counts that ignore negative ids.
    """


@op(kernel=Native(), outputs=("indices", "values"), eager=False)
def _PresentEntries(dense: Input, missing: Int) -> tuple[Tensor, Tensor]:
    """The integers other than `missing`, or the strings that are not empty, as sparse entries."""


@_fused
def _ToBuckets(keys: Input, known: Inputs, rule: Int, num_buckets: Int, key: Ints) -> Tensor:
    """Hashes strings, or integers as their decimal text.

    `known` is empty, or has the keys' ids and the first bucket's: then only a -1 is replaced.
    """
