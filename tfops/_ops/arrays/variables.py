"""The ops on a variable's handle. An assignment replaces the value, so a read needs no copy."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from tfops._base.dtype import resource
from tfops._base.errors import invalid_argument
from tfops._dispatch.arguments import AnyInput, Bool, Input, wrong_type
from tfops._dispatch.registry import op
from tfops._native.dispatch import FastRule
from tfops._native.tensor import Tensor, alias, resource_of, same_shape
from tfops._ops.arrays.common import Numbers, pass_on
from tfops._ops.arrays.elementwise import add, subtract
from tfops._values.spec import Resource, ResourceSpec, TensorSpec, contents_of, describe


class Cell(Resource):
    """What the handle of a variable refers to."""

    variable: Callable[[], Any]  # A weak reference, so that a variable is freed at once.

    def __init__(self, value: Tensor, spec: TensorSpec, trainable: bool) -> None:
        self.value, self.contents, self.trainable = value, ResourceSpec(None, spec), trainable


class _Handle(AnyInput):
    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        is_handle = isinstance(value, Tensor) and value.dtype is resource
        contents = contents_of(value) if is_handle else None
        if contents is None or contents.key is not None:
            raise wrong_type("the handle of a variable", value)
        handle: Tensor = value
        return handle


Handle = Annotated[Tensor, _Handle(FastRule.ANY_TENSOR)]


def _cell_of(handle: Tensor) -> Cell:
    cell = resource_of(handle)
    if not isinstance(cell, Cell):
        raise invalid_argument(f"`handle` must be that of a variable, but is {handle!r}")
    return cell


def _value_spec(call: Any) -> TensorSpec | None:
    contents = contents_of(call.handle)
    return contents and contents.value


@op(shape=_value_spec, gradients={"handle": pass_on}, stateful=True)
def _ReadVariable(handle: Handle) -> Tensor:
    return alias(_cell_of(handle).value)


@op(stateful=True)
def _AssignVariable(handle: Handle, value: Input) -> None:
    cell = _cell_of(handle)
    spec = cell.contents.value
    if value.dtype is not spec.dtype or not (
        same_shape(value, cell.value) or spec.is_compatible_with(value)
    ):
        raise invalid_argument(f"`value` must be {describe(spec)}, but is {describe(value)}")
    cell.value = alias(value)


@op(stateful=True)
def _UpdateVariable(handle: Handle, delta: Numbers, subtracts: Bool) -> None:
    cell, kernel = _cell_of(handle), (subtract if subtracts else add)._op.kernel
    while True:
        old = cell.value
        if delta.dtype is not old.dtype or not same_shape(delta, old):
            raise invalid_argument(f"`delta` must be {describe(old)}, but is {describe(delta)}")
        new = kernel(old, delta)
        # Another thread may have got in first. Python switches only at calls and loops.
        if cell.value is old:
            cell.value = new
            return
