"""The count ops."""

from typing import Annotated

from tfops._dtype import int64
from tfops._native import counting
from tfops._native.tensor import Tensor
from tfops._runtime.converters import AtLeast, Bool, Input, InputOf
from tfops._runtime.registry import op

Indices = Annotated[Tensor, InputOf(int64)]
Length = Annotated[int, AtLeast(-1)]
_OUTPUTS = ("output_indices", "output_values", "output_dense_shape")


@op(kernel=counting.dense, outputs=_OUTPUTS)
def DenseCountSparseOutput(
    values: Input,
    weights: Input,
    binary_output: Bool,
    minlength: Length = -1,
    maxlength: Length = -1,
) -> tuple[Tensor, Tensor, Tensor]:
    """Counts each value in a vector, or in each row of a matrix, as a sparse tensor.

    `weights` has the shape of `values` and is summed, or is empty and only sets the dtype of the
    counts. `binary_output` gives 1 for each value seen. A `maxlength` of 0 or more is the width,
    whatever `minlength` is, and drops the values that it does not reach.
    """


@op(kernel=counting.ragged, outputs=_OUTPUTS)
def RaggedCountSparseOutput(
    splits: Indices,
    values: Input,
    weights: Input,
    binary_output: Bool,
    minlength: Length = -1,
    maxlength: Length = -1,
) -> tuple[Tensor, Tensor, Tensor]:
    """As DenseCountSparseOutput, where row i is `values[splits[i]:splits[i + 1]]`."""


@op(kernel=counting.sparse, outputs=_OUTPUTS)
def SparseCountSparseOutput(
    indices: Indices,
    values: Input,
    dense_shape: Indices,
    weights: Input,
    binary_output: Bool,
    minlength: Length = -1,
    maxlength: Length = -1,
) -> tuple[Tensor, Tensor, Tensor]:
    """As DenseCountSparseOutput, for the entries of a sparse tensor. Its first axis is the row."""
