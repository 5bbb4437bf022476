"""Walks a tape backwards, applying each op's gradient rule."""

from collections.abc import Sequence
from typing import Any

from tfops._base.dtype import resource, variant
from tfops._base.errors import UnimplementedError
from tfops._dispatch.context import context
from tfops._native.scopes import Watching
from tfops._native.tape import Call, Tape, is_continuous
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import one, pass_on, zero
from tfops._ops.arrays.indexed_slices import IndexedSlices, join_slices
from tfops._ops.arrays.recipes import filled_like, zeros_like
from tfops._values.spec import contents_of

# From a rule: the input is connected, but only through code that did not run. No rule is applied
# to it, so it cannot turn into NaN.
UNUSED: Any = object()


def recording_on(tapes: tuple[Tape, ...]) -> "Watching[Any]":
    """Within it, these are the thread's active tapes."""
    return Watching(context(), tapes, context()._state().trace)


def active_tapes() -> tuple[Tape, ...]:
    return context()._state().tapes


def zero_gradient(source: Tensor) -> Any:
    """For a table, that is no rows."""
    if source.dtype is not resource:
        return zeros_like(source)
    contents = contents_of(source)
    if contents is None:
        raise UnimplementedError(None, None, "a handle of unknown contents has no gradient")
    if contents.key is None:
        return zeros_like(ops.ReadVariableOp(source, contents.value.dtype))
    rows, keys = (ops.Fill([0, *e.shape], zero(e.dtype)) for e in (contents.value, contents.key))
    return IndexedSlices(rows, keys)


def dense(gradient: Any) -> Any:
    return gradient._as_tensor() if type(gradient) is IndexedSlices else gradient


class _Sums:
    """The gradient so far of each tensor. Slices wait in a list, to be joined once."""

    def __init__(self) -> None:
        self._whole: dict[int, Any] = {}
        self._slices: dict[int, list[IndexedSlices]] = {}

    def add(self, tensor: Tensor, gradient: Any) -> None:
        key = id(tensor)
        if type(gradient) is IndexedSlices:
            self._slices.setdefault(key, []).append(gradient)
        elif gradient is not None:
            before = self._whole.get(key, UNUSED)
            if before is UNUSED:
                self._whole[key] = gradient
            elif gradient is not UNUSED:
                is_list = gradient.dtype is variant
                self._whole[key] = (ops._AddLists if is_list else ops.AddV2)(before, gradient)

    def take(self, tensor: Tensor, keep: bool) -> Any:
        """Returns a gradient, UNUSED or None."""
        key = id(tensor)
        total = self._whole.pop(key, None)
        if self._slices and key in self._slices:
            slices = join_slices(self._slices.pop(key))
            total = slices if total is None or total is UNUSED else total + dense(slices)
        if keep:
            self.add(tensor, total)
        return total


def _apply_rules(call: Call, op: Any, upstreams: list[Any], edges: list[Any]) -> list[Any]:
    """Returns the gradient along each edge."""
    if op.call_rule is not None:
        gradients: list[Any] = op.call_rule(call, upstreams, [index for _, index, _ in edges])
        return gradients
    if op.gradient_rules is None:
        raise LookupError(f"{op.name} runs forward only: tfops has no gradient rule for it")
    result: Any = None
    gradients, applied = [], None
    for position, index, tensor in edges:
        if tensor.dtype._kind == "c":
            raise UnimplementedError(None, op.name, f"{op.name}: complex inputs have no gradient")
        if position != applied:
            rule, applied = op.gradient_rules[position], position
            if rule is not pass_on:
                upstreams = [dense(each) for each in upstreams]
            result = rule(call, upstreams[0] if isinstance(call.result, Tensor) else upstreams)
        gradients.append(result if index is None else result[index])
    return gradients


def backpropagate(
    tape: Tape, targets: Sequence[Tensor], seeds: Sequence[Any], sources: Sequence[Tensor]
) -> list[Any]:
    """Returns each source's gradient, or None if it is unconnected. A seed of None means ones."""
    sums, kept = _Sums(), set(map(id, sources))
    for target, seed in zip(targets, seeds, strict=True):
        has_seed = seed is not None or target.dtype is not variant  # A list has no ones.
        if has_seed and tape.knows(target) and is_continuous(target):
            sums.add(target, filled_like(one(target.dtype), target) if seed is None else seed)
    for call, op, outputs, edges in reversed(tape.calls_from(sources)):
        upstreams, is_reached, is_used = [], False, False
        for output in outputs:
            upstream = sums.take(output, id(output) in kept)
            if upstream is UNUSED:
                upstream, is_reached = None, True
            elif upstream is not None:
                is_used = True
            upstreams.append(upstream)
        if is_used or is_reached:
            found = _apply_rules(call, op, upstreams, edges) if is_used else [UNUSED] * len(edges)
            for edge, gradient in zip(edges, found, strict=True):
                sums.add(edge[2], gradient)
    totals = [sums.take(source, keep=True) for source in sources]
    return [
        zero_gradient(source) if total is UNUSED else total
        for source, total in zip(sources, totals, strict=True)
    ]
