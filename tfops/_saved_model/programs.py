"""Plans what a signature or a function runs, down through its branches and loops.

Only what a result needs is planned. That drops, for one, what a loop stores for its gradient.
"""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfops._base.dtype import int32
from tfops._base.errors import ResourceExhaustedError
from tfops._dispatch.op_index import INDEX
from tfops._dispatch.registry import find
from tfops._native.plan import truth
from tfops._native.tensor import Tensor
from tfops._saved_model.decoding import damaged
from tfops._saved_model.library import CASES, FUNCTION_ARGUMENTS, IFS, WHILES
from tfops._saved_model.nodes import Frame, Node, Port, Region, source_of
from tfops._saved_model.ordering import in_order, is_of_v1_loop
from tfops._saved_model.switches import MERGES, SWITCHES, replace_switches

_DEEPEST_BODY = 32
# The ops that the translator handles itself.
_LOADERS_OWN = {
    *("_Input", "_Call", "_Returned", "Const", "RefIdentity", *SWITCHES, *MERGES),
    *("Placeholder", "PlaceholderV2", "PlaceholderWithDefault"),
    *("Variable", "VariableV2", "Assign", "AssignAdd", "AssignSub", "IsVariableInitialized"),
}
# A model is data, and may not reach other threads or processes.
_REFUSED = "Send", "Recv", "RemoteCall"


class Program(NamedTuple):
    """Nodes in order. They may also use those of an enclosing program."""

    nodes: Sequence[Node]
    outputs: Sequence[Port]
    state: Sequence[Node] = ()

    def all_nodes(self) -> Iterator[Node]:
        for node in self.nodes:
            yield node
            for body in filter(None, node.bodies):
                yield from body.all_nodes()

    def missing_ops(self) -> set[str]:
        return {node.op for node in self.all_nodes() if not _can_run(node)}


def _can_run(node: Node) -> bool:
    if node.op.startswith("_") and node.definition is not None and node.op == node.definition.op:
        return False  # The file names one of our private ops.
    return node.op in _LOADERS_OWN or (node.op in INDEX and node.op not in _REFUSED)


def _roots(region: Region) -> list[Node]:
    return [*region.effects, *(port.node for port in region.outputs)]


def _region(frame: Frame, results: Sequence[int]) -> Region:
    return Region([frame.result(index) for index in results], frame.effects())


def branch_taken(node: Node, selector: Tensor) -> int:
    if node.op in IFS:
        return 0 if truth(selector) else 1
    if selector.dtype is not int32 or selector.ndim:
        raise damaged(f"{node} needs one int32 to choose a branch")
    return int(selector) if 0 <= int(selector) < len(node.bodies) else len(node.bodies) - 1


def _known_selector(node: Node) -> Tensor | None:
    source = source_of(node.input(0)).node
    if source.op == "DeviceIndex" and isinstance(names := source.attribute("device_names"), list):
        index: Tensor = find("DeviceIndex").op.kernel(names)
        return index
    value = source.attribute("value") if source.op == "Const" else None
    return value if isinstance(value, Tensor) and value.dtype.is_numpy_compatible else None


def _plan_branches(node: Node, depth: int) -> None:
    """A branch that a constant rules out may hold any op, as dropout in Keras's exports does."""
    selector, arguments = _known_selector(node), node.inputs[1:]
    if node.regions:
        if node.used[-1:] >= [len(node.regions[0].outputs)]:
            raise damaged(f"{node} has no output {node.used[-1]}")
        regions, node.used = node.regions, list(range(len(node.regions[0].outputs)))
    else:
        if node.op in IFS:
            names = [node.attribute("then_branch"), node.attribute("else_branch")]
        else:
            names = node.attribute("branches")
        if not isinstance(names, list) or not names:
            raise damaged(f"{node} has no branches")
        regions = [_region(node.frame.call(name, arguments), node.used) for name in names]
    node.bodies = [None] * len(regions)
    sides = range(len(regions)) if selector is None else [branch_taken(node, selector)]
    for side in sides:
        node.bodies[side] = plan(regions[side], depth=depth)


def _plan_whole_function(node: Node, depth: int) -> None:
    name = node.attribute(FUNCTION_ARGUMENTS[node.op])
    node.frame.library.measure(name)
    state = [
        Node("_Input", node.name, node.frame)
        for _ in node.frame.library.functions[name].signature.input_arg
    ]
    frame = node.frame.call(name, [Port(each) for each in state])
    region = _region(frame, range(frame.result_count()))
    node.bodies = [plan(region._replace(state=state), depth=depth)]


def _plan_loop(node: Node, depth: int) -> None:
    """The state is what changes, and what a result, the condition or an effect depends on."""
    frame, starts = node.frame, node.inputs
    state = [Node("_Input", node.name, frame) for _ in starts]
    trial = frame.call(node.attribute("body"), [Port(each) for each in state])
    changes = [source_of(trial.result(n)) != Port(each) for n, each in enumerate(state)]
    ports = [Port(state[n]) if changes[n] else start for n, start in enumerate(starts)]
    condition = _region(frame.call(node.attribute("cond"), ports), [0])
    body = frame.call(node.attribute("body"), ports)

    needed = [n for n in node.used if n < len(changes) and changes[n]]
    while True:
        reached = set(in_order([*_roots(condition), *_roots(_region(body, needed))]))
        frame.spend(len(reached))
        more = [n for n, each in enumerate(state) if each in reached and n not in needed]
        if not more:
            break
        needed += more
    node.used = sorted(needed)
    live = [state[n] for n in node.used]
    for each in live:
        each.is_planned = True
    regions = condition, _region(body, node.used)
    node.bodies = [plan(each._replace(state=live), depth=depth) for each in regions]


_PLANNERS = {
    **dict.fromkeys([*IFS, *CASES], _plan_branches),
    **dict.fromkeys(WHILES, _plan_loop),
    **dict.fromkeys(FUNCTION_ARGUMENTS, _plan_whole_function),
}


def plan(region: Region, with_controls: bool = True, depth: int = 0) -> Program:
    if depth > _DEEPEST_BODY:
        message = f"branches and loops nest over {_DEEPEST_BODY} deep"
        raise ResourceExhaustedError(None, None, message)
    nodes = in_order(_roots(region), with_controls)
    if any(map(is_of_v1_loop, nodes)):
        return Program(nodes, region.outputs)  # It is refused for its missing ops.
    if any(node.op in SWITCHES or node.op in MERGES for node in nodes):
        replace_switches(nodes, region)
        nodes = in_order(_roots(region), with_controls)
    used = collections.defaultdict(set)
    for port in [*region.outputs, *(port for node in nodes for port in node.inputs)]:
        used[port.node].add(port.index)
    for node in nodes:
        node.is_planned = True
    for node in nodes:
        if node.op in _PLANNERS:
            node.used = sorted(used[node])
            _PLANNERS[node.op](node, depth + 1)
    return Program(nodes, region.outputs, region.state)
