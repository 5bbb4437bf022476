"""`sparse.bincount` and `sparse.to_dense`."""

from typing import Any

import numpy as np

from tfops._base.dtype import float32, int32, int64
from tfops._base.errors import invalid_argument
from tfops._native.readers import adopt_array
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import zero
from tfops._tensors.arrays import reshape
from tfops._tensors.composite import Composite, flat_values, same_structure
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._tensors.sparse_tensor import SparseTensor, parts_of
from tfops._values.conversion import TensorLike, naming, own_argument, to_tensor


def _check_same_structure(values: Any, weights: Any) -> None:
    for cls in (SparseTensor, RaggedTensor):
        if isinstance(values, cls) != isinstance(weights, cls):
            raise ValueError(
                f"sparse.bincount: `weights` must be a {cls.__name__} exactly if `values` is, "
                f"but they are {type(weights).__name__} and {type(values).__name__}"
            )
    if isinstance(values, Composite) and not same_structure(values, weights):
        raise invalid_argument("sparse.bincount: `weights` must lie where `values` do")


def bincount(
    values: TensorLike,
    weights: TensorLike | None = None,
    axis: int | None = 0,
    minlength: int | None = None,
    maxlength: int | None = None,
    binary_output: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """Counts each integer in a dense, ragged or sparse tensor.

    Args:
        values: Non-negative int32 or int64. The implicit zeros of a sparse tensor do not count.
        weights: Shaped as `values`, and summed in place of ones. Without them, the counts have
            the dtype of `values`.
        axis: 0 or None counts everything together, and -1 counts per row.
        minlength: The least width of the result.
        maxlength: The width of the result, even if `minlength` is greater. Values that it does
            not reach are dropped.
        binary_output: Gives 1 for each value seen.
        name: Passed to op callbacks.
    """
    if axis not in (None, 0, -1):
        raise ValueError(f"sparse.bincount: `axis` must be 0, -1 or None, but is {axis!r}")
    with naming("sparse.bincount", "values"):
        entries = to_tensor(flat_values(values))
    if entries.dtype is float32 and entries.shape.num_elements() == 0:  # What `[]` becomes.
        entries = adopt_array(np.empty(entries.shape.as_list(), np.int32), int32)
    if weights is None:
        factors = to_tensor([], entries.dtype if entries.dtype.is_integer else int64)
    elif binary_output:
        raise ValueError("sparse.bincount: `binary_output` and `weights` exclude each other")
    else:
        _check_same_structure(values, weights)
        with naming("sparse.bincount", "weights"):
            factors = to_tensor(flat_values(weights))

    counts: tuple[Tensor, ...]
    options: Any = binary_output, minlength, maxlength, name
    if not axis:
        entries, factors = (
            reshape(each, [-1]) if each.ndim != 1 else each for each in (entries, factors)
        )
        counts = ops.DenseCountSparseOutput(entries, factors, *options)
    elif isinstance(values, SparseTensor):
        indices, shape = values._structure()
        counts = ops.SparseCountSparseOutput(indices, entries, shape, factors, *options)
    elif isinstance(values, RaggedTensor):
        if values.ragged_rank > 1:
            raise ValueError(f"sparse.bincount: `axis` -1 needs rank 2, not shape {values.shape}")
        counts = ops.RaggedCountSparseOutput(values.row_splits, entries, factors, *options)
    else:
        counts = ops.DenseCountSparseOutput(entries, factors, *options)
    return SparseTensor._from_components(counts)


def to_dense(
    sp_input: SparseTensor,
    default_value: TensorLike | None = None,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """Fills the gaps with `default_value`, or with zeros or empty strings.

    With `validate_indices`, the indices must be in row-major order and none may repeat.
    """
    indices, values, shape = parts_of("sparse.to_dense", "sp_input", sp_input)
    if default_value is None:
        filler = zero(values.dtype)
    else:
        filler = own_argument("sparse.to_dense", "default_value", default_value, values.dtype)
    return ops.SparseToDense(indices, shape, values, filler, validate_indices, name)
