"""Does arithmetic on shapes while tracing, so that later shapes are known."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from tfops._base.errors import OpError
from tfops._base.tensor_spec import TensorSpec
from tfops._graph.symbol import Symbol
from tfops._native.dispatch import Op
from tfops._native.plan import tensors_in
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._values.conversion import constant

Known: TypeAlias = tuple[int | None, ...] | None

_LARGEST_FOLDED = 64  # Elements. Enough for any shape.


def _is_small_and_discrete(value: TensorSpec | Tensor) -> bool:
    count = value.shape.num_elements()
    is_discrete = value.dtype.is_integer or value.dtype.is_bool
    return is_discrete and count is not None and count <= _LARGEST_FOLDED


def _checked(elements: Known, spec: TensorSpec) -> Known:
    if elements is None or not spec.dtype.is_integer or spec.shape.rank not in (0, 1):
        return None
    lowest, highest = spec.dtype.min, spec.dtype.max
    fits = all(each is None or lowest <= each <= highest for each in elements)
    return elements if fits and len(elements) == spec.shape.num_elements() else None


def known_elements(call: Call, specs: Sequence[TensorSpec]) -> list[Known]:
    """What the op's fold rule says of each output."""
    if call.op.fold_rule is None:
        return [None] * len(specs)
    return list(map(_checked, call.op.outputs.flatten(call.op.fold_rule(call)), specs))


def folded(call: Call, specs: Sequence[TensorSpec], known: Sequence[Known]) -> list[Tensor] | None:
    """The outputs as constants, or None if the call needs a node."""
    op, inputs = call.op, tensors_in(call.arguments)
    if op.is_stateful or op.calls_functions:
        return None
    if known and all(each is not None and None not in each for each in known):
        pairs = zip(known, specs, strict=True)
        return [constant(elements, spec.dtype, spec.shape) for elements, spec in pairs]  # type: ignore[arg-type]
    if Symbol in map(type, inputs) or not all(map(_is_small_and_discrete, [*inputs, *specs])):
        return None
    return constant_results(op, call.arguments)


def constant_results(op: Op, arguments: tuple[Any, ...]) -> list[Tensor] | None:
    """Runs the kernel now. Returns None if it fails."""
    try:
        return op.outputs.flatten(op.kernel(*arguments[: op.kernel_arity]))
    except OpError:  # It is an error only if the node runs.
        return None
