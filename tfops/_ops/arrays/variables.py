"""The ops on a variable's handle. An assignment replaces the value, so a read needs no copy."""

from collections.abc import Sequence
from typing import Annotated, Any

from tfops._base.dtype import bool_, resource
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import ResourceSpec, TensorSpec
from tfops._dispatch.arguments import (
    AnyInput,
    AtLeast,
    Bool,
    Bytes,
    BytesList,
    Input,
    Shape,
    Type,
    wrong_type,
)
from tfops._dispatch.containers import current_container
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.dispatch import FastRule, OpFunction
from tfops._native.resources import VariableCell, new_handle, resource_of
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, same_shape
from tfops._ops.arrays.common import Integers, Numbers, pass_on, run_kernel
from tfops._ops.arrays.elementwise import AddV2, Sub
from tfops._ops.arrays.gathering import gather_back, gathered_spec, picked_rows
from tfops._ops.shape_rules import scalar_of
from tfops._values.conversion import constant
from tfops._values.spec import contents_of, describe, handle_spec


class _Handle(AnyInput):
    annotation = "Tensor"

    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        is_handle = isinstance(value, Tensor) and value.dtype is resource
        contents = contents_of(value) if is_handle else None
        if not is_handle or (contents is not None and contents.key is not None):
            raise wrong_type("the handle of a variable", value)
        handle: Tensor = value
        return handle


Handle = Annotated[Tensor, _Handle(FastRule.ANY_TENSOR)]


def cell_of(handle: Tensor) -> VariableCell:
    cell = resource_of(handle)
    if not isinstance(cell, VariableCell):
        raise invalid_argument(f"`resource` must be the handle of a variable, but is {handle!r}")
    return cell


@op(
    outputs="resource",
    shape=lambda call: handle_spec(ResourceSpec(None, TensorSpec(call.shape, call.dtype))),
    gradients=NO_GRADIENT,
    stateful=True,
    once_per_node=True,
    names_resources=True,
)
def VarHandleOp(
    dtype: Type,
    shape: Shape,
    container: Bytes = "",
    shared_name: Bytes = "",
    debug_name: Bytes = "",
    allowed_devices: BytesList = [],
) -> Tensor:
    """Makes a variable that has no value yet, or finds the one that has this `shared_name`."""
    if not dtype.is_numpy_compatible:
        raise invalid_argument(f"`dtype` must have elements, but is {dtype.name}")
    handle = new_handle(VariableCell(TensorSpec(shape, dtype), False))
    return current_container().share(handle, container, shared_name)


def value_spec(call: Call) -> TensorSpec:
    contents = contents_of(call.resource)
    return TensorSpec(None if contents is None else contents.value.shape, call.dtype)


@op(
    kernel=Native(),
    outputs="value",
    shape=value_spec,
    gradients={"resource": pass_on},
    only_looks=True,
)
def ReadVariableOp(resource: Handle, dtype: Type) -> Tensor:
    """Returns the value as it is now. Later assignments do not change it."""


def _picked_back(call: Call, upstream: Tensor) -> Any:
    value = ReadVariableOp(call.resource, call.dtype)
    if call.batch_dims == 0:
        return picked_rows(value, call.indices, upstream)
    return gather_back(value, call.indices, call.batch_dims, call.batch_dims, upstream)


@op(
    kernel=Native(),
    shape=lambda call: gathered_spec(
        value_spec(call), call.indices, call.batch_dims, call.batch_dims
    ),
    gradients={"resource": _picked_back},
    only_looks=True,
)
def ResourceGather(
    resource: Handle,
    indices: Integers,
    dtype: Type,
    batch_dims: Annotated[int, AtLeast(0)] = 0,
    validate_indices: Bool = True,
) -> Tensor:
    """GatherV2 of the value, along the axis `batch_dims`. Indices are always checked."""


@op(outputs="is_initialized", shape=scalar_of(bool_), gradients=NO_GRADIENT, only_looks=True)
def VarIsInitializedOp(resource: Handle) -> Tensor:
    """Returns whether the variable has a value."""
    return constant(bool(cell_of(resource).snapshot()))


@op(stateful=True)
def AssignVariableOp(resource: Handle, value: Input, validate_shape: Bool = False) -> None:
    """Replaces the value. It must fit the handle's shape, whatever `validate_shape` is."""
    cell = cell_of(resource)
    spec = cell.spec.value
    if not spec.is_compatible_with(value):
        raise invalid_argument(f"`value` must be {describe(spec)}, but is {describe(value)}")
    cell.assign(value)


def _update(handle: Tensor, delta: Tensor, combine: OpFunction) -> None:
    cell = cell_of(handle)
    while True:  # Another thread may get in first.
        old = cell.read()
        if delta.dtype is not old.dtype or not same_shape(delta, old):
            raise invalid_argument(f"`value` must be {describe(old)}, but is {describe(delta)}")
        if cell.assign_if(old, run_kernel(combine, old, delta)):
            return


@op(stateful=True)
def AssignAddVariableOp(resource: Handle, value: Numbers) -> None:
    """Adds a tensor of the variable's shape to it, as one step."""
    _update(resource, value, AddV2)


@op(stateful=True)
def AssignSubVariableOp(resource: Handle, value: Numbers) -> None:
    """Subtracts a tensor of the variable's shape from it, as one step."""
    _update(resource, value, Sub)
