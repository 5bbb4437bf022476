"""The ops that read or write some rows of a variable."""

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Type
from tfops._dispatch.registry import op
from tfops._native.dispatch import OpFunction
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Elements, Integers, Numbers, run_kernel
from tfops._ops.arrays.coordinates import (
    GatherNd,
    TensorScatterAdd,
    TensorScatterUpdate,
    gathered_nd_dims,
)
from tfops._ops.arrays.variables import Handle, ReadVariableOp, cell_of, value_spec
from tfops._values.conversion import constant
from tfops._values.spec import describe


@op(stateful=True)
def DisableCopyOnRead(resource: Handle) -> None:
    """Does nothing, since reading a variable never copies it."""


def _picked_spec(call: Call) -> TensorSpec:
    return TensorSpec(gathered_nd_dims(value_spec(call).shape, call.indices), call.dtype)


@op(shape=_picked_spec, stateful=True)
def ResourceGatherNd(resource: Handle, indices: Integers, dtype: Type) -> Tensor:
    """GatherNd of the value."""
    rows: Tensor = run_kernel(GatherNd, run_kernel(ReadVariableOp, resource, dtype), indices, b"")
    return rows


def _scatter(handle: Tensor, indices: Tensor, updates: Tensor, write: OpFunction) -> None:
    cell = cell_of(handle)
    coordinates = run_kernel(ops.Reshape, indices, constant([-1, 1]))
    while True:  # Another thread may get in first.
        old = cell.read()
        row = tuple(old.shape)[1:]
        fits = updates.ndim == 0 or updates.shape == (*indices.shape, *row)
        if old.ndim == 0 or updates.dtype is not old.dtype or not fits:
            raise invalid_argument(
                f"`updates` must be a scalar or a row of {describe(old)} for each of `indices`, "
                f"{indices.shape}, but is {describe(updates)}"
            )
        shape = constant([coordinates.shape[0], *row], int64)
        rows = run_kernel(ops.Reshape if updates.ndim else ops.BroadcastTo, updates, shape)
        if cell.assign_if(old, run_kernel(write, old, coordinates, rows, b"")):
            return


@op(stateful=True)
def ResourceScatterUpdate(resource: Handle, indices: Integers, updates: Elements) -> None:
    """Replaces rows, as one step that copies the variable. The last update of a row wins."""
    _scatter(resource, indices, updates, TensorScatterUpdate)


@op(stateful=True)
def ResourceScatterAdd(resource: Handle, indices: Integers, updates: Numbers) -> None:
    """Adds to rows, as one step that copies the variable. A scalar is added to every element."""
    _scatter(resource, indices, updates, TensorScatterAdd)
