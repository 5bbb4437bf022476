"""Gradients through the nodes of a graph that run functions.

Which ops such a node runs is known only when it runs. So where its gradient is traced, the node
becomes a twin that runs under a tape of its own and also returns that tape, and a Pullback node
walks the tape. A Pullback runs functions too, and its twin goes on with a copy of the tape, which
gives gradients of any order. No function runs twice.
"""

import functools
from collections.abc import Sequence
from typing import Any

from tfops._base.dtype import resource
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Input, Inputs, Ints
from tfops._dispatch.registry import op, twin
from tfops._graph.symbol import Symbol
from tfops._graph.tracing import current_trace
from tfops._native.dispatch import Op, OpFunction
from tfops._native.plan import layout_key, map_tensors, tensors_in
from tfops._native.resources import Resource, new_handle, resource_of
from tfops._native.tape import Call, Tape, is_continuous
from tfops._native.tensor import Tensor, alias
from tfops._ops import ops
from tfops._ops.arrays.indexed_slices import IndexedSlices
from tfops._ops.autodiff.backprop import (
    UNUSED,
    active_tapes,
    backpropagate,
    dense,
    recording_on,
    zero_gradient,
)
from tfops._values.spec import contents_of, handle_spec, spec_of

# By each op that runs functions, the op that does so under a tape of its own.
_taped_twins: dict[Op, Op] = {}


def _link_rule(call: Call, upstreams: list[Any], wanted: list[int]) -> list[Any]:
    return [upstreams[place] if place < len(upstreams) else UNUSED for place in wanted]


@op(shape=lambda call: list(map(spec_of, call.results)), gradients=_link_rule)
def _Link(results: Inputs, inputs: Inputs) -> list[Tensor]:
    """Under an eager tape, connects a node's results to the inputs of branches not taken."""
    return list(map(alias, results))


class _Recording(Resource):
    """`sources` are the node's tensors, as `tensors_in` lists them, and `targets` its results."""

    def __init__(self, tape: Tape, sources: list[Tensor], targets: list[Tensor]) -> None:
        self.tape, self.sources, self.targets = tape, sources, targets


def _are_alike(ours: Sequence[Tensor], theirs: Sequence[Tensor]) -> bool:
    key = layout_key(tuple(ours))
    if key is None:  # Handles, which are compared by what they refer to.
        return list(map(spec_of, ours)) == list(map(spec_of, theirs))
    return key == layout_key(tuple(theirs))


def _recording_of(handle: Tensor, primals: Sequence[Tensor]) -> _Recording:
    found = resource_of(handle)
    if not isinstance(found, _Recording):
        raise invalid_argument(f"`recording` must be the tape of a node, but is {handle!r}")
    if not _are_alike(primals, found.sources):
        raise invalid_argument("`primals` are not the tensors of the recorded node")
    return found


def _separate(tensor: Tensor) -> Tensor:
    """One tensor may be several inputs of a node, each with its own gradient."""
    return ops.Identity(tensor) if is_continuous(tensor) else tensor


def _run_taped(original: Op, *given: Any) -> list[Tensor]:
    if original is _Pullback._op:
        handle, primals, *rest = given
        recording = _recording_of(handle, primals)
        tape = recording.tape.copy()  # Or each later walk would be longer.
        arguments = (handle, tuple(recording.sources), *map_tensors(_separate, tuple(rest)))
    else:
        tape, arguments = Tape(False), map_tensors(_separate, given)
    sources = tensors_in(arguments)
    for source in sources:
        if is_continuous(source) or source.dtype is resource:
            tape.watch(source)
    with recording_on((*active_tapes(), tape)):
        results = original.kernel(*arguments)
    return [*results, new_handle(_Recording(tape, sources, results))]


def _part_specs(source: Tensor) -> list[TensorSpec]:
    """A gradient is one tensor, or for a table its rows and their keys."""
    contents = contents_of(source) if source.dtype is resource else None
    if contents is None:
        return [spec_of(source)]
    if contents.key is None:
        return [contents.value]
    return [TensorSpec([None, *each.shape], each.dtype) for each in (contents.value, contents.key)]


def through_recording(call: Call, upstreams: list[Any], wanted: list[int]) -> list[Any]:
    """The gradient rule of each op that runs functions."""
    first: Any = call.outputs[0]
    node = first._node
    if node is None:
        first._refuse_outside()
    if node.op in _taped_twins:
        node.op = _taped_twins[node.op]
        node.outputs.append(Symbol(first._trace, handle_spec(None), "recording", node))
    pullback = _Pullback if current_trace() is first._trace else _DistantPullback
    return _pull_back(pullback, node.outputs[-1], call, upstreams, wanted)


def _pull_back(
    pullback: Any, recording: Tensor, call: Call, upstreams: list[Any], wanted: list[int]
) -> list[Any]:
    primals = tensors_in(call.arguments)
    seeded = [place for place, each in enumerate(upstreams) if each is not None]
    seeds = [dense(upstreams[place]) for place in seeded]
    parts = iter(pullback(recording, primals, seeds, seeded, wanted))
    is_sparse = (len(_part_specs(primals[place])) == 2 for place in wanted)
    return [IndexedSlices(next(parts), next(parts)) if each else next(parts) for each in is_sparse]


def _picked(argument: str, places: Sequence[int], tensors: Sequence[Tensor]) -> list[Tensor]:
    if not all(0 <= place < len(tensors) for place in places):
        raise invalid_argument(f"`{argument}` is {places}, but there are {len(tensors)} tensors")
    return [tensors[place] for place in places]


def _pullback_specs(call: Call) -> list[TensorSpec]:
    sources = _picked("wanted", call.wanted, call.primals)
    if len(call.seeds) != len(call.seeded):
        raise invalid_argument(f"there are {len(call.seeds)} seeds for {len(call.seeded)} outputs")
    return [spec for source in sources for spec in _part_specs(source)]


@op(shape=_pullback_specs, gradients=through_recording, calls_functions=True)
def _Pullback(
    recording: Input, primals: Inputs, seeds: Inputs, seeded: Ints, wanted: Ints
) -> list[Tensor]:
    """The gradients of a node's `wanted` tensors, from those of its `seeded` outputs."""
    recorded = _recording_of(recording, primals)
    sources = _picked("wanted", wanted, recorded.sources)
    targets = _picked("seeded", seeded, recorded.targets)
    pairs = [pair for pair in zip(seeds, targets, strict=True) if is_continuous(pair[1])]
    if not _are_alike([seed for seed, _ in pairs], [target for _, target in pairs]):
        raise invalid_argument("`seeds` do not have the dtypes and shapes of the node's outputs")
    found = backpropagate(recorded.tape, targets, seeds, sources)
    parts: list[Tensor] = []
    seen = set()
    for source, gradient in zip(sources, found, strict=True):
        if gradient is None or id(source) in seen:  # A handle may be several inputs.
            gradient = zero_gradient(source)
        seen.add(id(source))
        is_sparse = source.dtype is resource and len(_part_specs(source)) == 2
        parts += [gradient.values, gradient.indices] if is_sparse else [dense(gradient)]
    return parts


def _with_recording(rule: Any, call: Call) -> list[TensorSpec]:
    return [*rule(call), handle_spec(None)]


def _through_own_recording(call: Call, upstreams: list[Any], wanted: list[int]) -> list[Any]:
    return _pull_back(_DistantPullback, call.outputs[-1], call, upstreams, wanted)


@op(shape=functools.partial(_with_recording, _pullback_specs), gradients=_through_own_recording)
def _DistantPullback(
    recording: Input, primals: Inputs, seeds: Inputs, seeded: Ints, wanted: Ints
) -> list[Tensor]:
    """A taped Pullback in a branch or loop body, for a node outside it.

    The body's tape did not see that node run, so it records this as one op on the `primals`.
    """
    with recording_on(()):
        results = _run_taped(_Pullback._op, recording, primals, seeds, seeded, wanted)
        return list(map(_separate, results))


def declare_taped_twin(function: OpFunction) -> None:
    original = function._op
    taped = twin(
        function,
        f"_Taped{original.name.removeprefix('_')}",
        kernel=functools.partial(_run_taped, original),
        shape=functools.partial(_with_recording, original.shape_rule),
    )
    _taped_twins[original] = taped._op


declare_taped_twin(_Pullback)
