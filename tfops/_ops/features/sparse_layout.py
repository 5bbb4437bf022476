"""The ops that move the entries of sparse tensors."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from tfops._base.dtype import bool_, int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Indices, InputLike, InputOf, Int, ListOf
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.dispatch import FastRule
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Alike, Elements
from tfops._ops.arrays.recipes import moved_back, sum_all
from tfops._ops.shape_rules import Dims, checked_axis, known_height, known_integers


class _OnePerValues(ListOf):
    """A list as long as the first argument, since the kernel sees only the total."""

    def convert(self, value: Any, arguments: Sequence[Any]) -> tuple[Any, ...]:
        tensors = super().convert(value, arguments)
        if not len(arguments[0]) == len(arguments[1]) == len(tensors):
            raise invalid_argument(
                "`indices`, `values` and `shapes` must be lists of one length, but have "
                f"{len(arguments[0])}, {len(arguments[1])}, {len(tensors)}"
            )
        return tensors


# The kernels check the dtype of what the fast path lets through.
IndicesList = Annotated[Sequence[Tensor], ListOf(InputOf(int64), FastRule.TENSOR_LIST)]

_PARTS = ("output_indices", "output_values", "output_shape")


def length_of(vector: Tensor) -> int | None:
    length: int | None = vector.shape[0] if vector.ndim == 1 else None
    return length


def _specs(count: int | None, values: Tensor, shape: Tensor) -> list[TensorSpec]:
    rank = length_of(shape)
    return [
        TensorSpec([count, rank], int64),
        TensorSpec([count], values.dtype),
        TensorSpec([rank], int64),
    ]


def _reshaped_specs(call: Call) -> list[TensorSpec]:
    count = call.input_indices.shape[0] if call.input_indices.ndim == 2 else None
    rank = length_of(call.new_shape)
    return [TensorSpec([count, rank], int64), TensorSpec([rank], int64)]


def _reshaped_dims(call: Call) -> Dims:
    """A length that does not follow from a valid call stays unknown, for the kernel to refuse."""
    old, new = known_integers(call.input_shape), known_integers(call.new_shape)
    if new is None:
        return None
    inferred = None
    if old is not None and None not in (*old, *new) and math.prod(new) < 0:
        inferred = math.prod(old) // -math.prod(new)
    return tuple(inferred if each == -1 else each for each in new)


@op(
    kernel=Native(),
    outputs=("output_indices", "output_shape"),
    shape=_reshaped_specs,
    fold=lambda call: (None, _reshaped_dims(call)),
    gradients=NO_GRADIENT,
)
def SparseReshape(
    input_indices: Indices, input_shape: Indices, new_shape: Indices
) -> tuple[Tensor, Tensor]:
    """Gives each index its place in `new_shape`, in which one length may be -1."""


def _reordered_specs(call: Call) -> list[TensorSpec]:
    indices, values, _ = _specs(length_of(call.input_values), call.input_values, call.input_shape)
    return [indices, values]


def _reordered_back(call: Call, upstreams: list[Any]) -> Tensor:
    def move(numbers: list[Tensor]) -> Any:
        return SparseReorder(call.input_indices, numbers[0], call.input_shape)[1]

    return moved_back(move, upstreams[1], [call.input_values])[0]


@op(
    kernel=Native(),
    outputs=_PARTS[:2],
    shape=_reordered_specs,
    gradients={"input_values": _reordered_back},
)
def SparseReorder(
    input_indices: Indices, input_values: Elements, input_shape: Indices
) -> tuple[Tensor, Tensor]:
    """Puts the entries in row-major order. Those with the same index keep theirs."""


def _joined_specs(call: Call) -> list[TensorSpec]:
    counts: list[Any] = [length_of(each) for each in call.values]
    return _specs(None if None in counts else sum(counts), call.values[0], call.shapes[0])


def _joined_dims(call: Call) -> Dims:
    shapes: list[Any] = [known_integers(each) for each in call.shapes]
    if None in shapes or len(set(map(len, shapes))) > 1:
        return None
    axis = checked_axis(call.concat_dim, len(shapes[0]))
    columns = list(zip(*shapes, strict=True))
    lengths = [next((n for n in column if n is not None), None) for column in columns]
    lengths[axis] = None if None in columns[axis] else sum(columns[axis])
    return tuple(lengths)


def _joined_back(call: Call, upstreams: list[Any]) -> list[Tensor]:
    def move(numbers: list[Tensor]) -> Any:
        return SparseConcat(call.indices, numbers, call.shapes, call.concat_dim)[1]

    return moved_back(move, upstreams[1], call.values)


@op(
    kernel=Native(),
    outputs=_PARTS,
    shape=_joined_specs,
    fold=lambda call: (None, None, _joined_dims(call)),
    gradients={"values": _joined_back},
)
def SparseConcat(
    indices: IndicesList,
    values: Alike,
    shapes: Annotated[Sequence[Tensor], _OnePerValues(InputOf(int64))],
    concat_dim: Int,
) -> tuple[Tensor, Tensor, Tensor]:
    """Joins sparse tensors along one axis. The result is in row-major order."""


def _sliced_dims(call: Call) -> Dims:
    vectors: list[Any] = [known_integers(each) for each in (call.shape, call.start, call.size)]
    if None in vectors or len(set(map(len, vectors))) > 1:
        return None
    return tuple(
        None if None in (length, start, size) else max(0, min(size, length - start))
        for length, start, size in zip(*vectors, strict=True)
    )


def _sliced_back(call: Call, upstreams: list[Any]) -> Tensor:
    def move(numbers: list[Tensor]) -> Any:
        return SparseSlice(call.indices, numbers[0], call.shape, call.start, call.size)[1]

    return moved_back(move, upstreams[1], [call.values])[0]


@op(
    kernel=Native(),
    outputs=_PARTS,
    shape=lambda call: _specs(None, call.values, call.shape),
    fold=lambda call: (None, None, _sliced_dims(call)),
    gradients={"values": _sliced_back},
)
def SparseSlice(
    indices: Indices, values: Elements, shape: Indices, start: Indices, size: Indices
) -> tuple[Tensor, Tensor, Tensor]:
    """Keeps the entries in a window, which ends early where the tensor does."""


def _filled_specs(call: Call) -> list[TensorSpec]:
    return [
        *_specs(None, call.values, call.dense_shape)[:2],
        TensorSpec([known_height(call.dense_shape)], bool_),
        TensorSpec([length_of(call.values)], int64),
    ]


def _filler_back(call: Call, upstreams: list[Any]) -> Tensor:
    is_filler = ops.Gather(call.outputs[2], call.outputs[0][:, 0])
    return sum_all(ops.Gather(upstreams[1], ops.Where(is_filler)))


@op(
    kernel=Native(),
    outputs=(*_PARTS[:2], "empty_row_indicator", "reverse_index_map"),
    shape=_filled_specs,
    gradients={
        "values": lambda call, upstreams: ops.Gather(upstreams[1], call.outputs[3]),
        "default_value": _filler_back,
    },
)
def SparseFillEmptyRows(
    indices: Indices,
    values: Elements,
    dense_shape: Indices,
    default_value: Annotated[Tensor, InputLike(1)],
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Puts `default_value` at the start of each row that has no entry, and groups entries by row.

    It also returns which rows were empty, and where each of the given entries went.
    """
