"""Turns a graph, with its branches and loops, into the instructions of csrc/kernel/sequence.h."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeAlias

from tfops._base.dtype import bool_, resource
from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node, Value
from tfops._graph.graph import Graph
from tfops._graph.passes import PASSES
from tfops._graph.passes.inlining import always_fits
from tfops._graph.passes.invariants import split_invariants, split_prelude
from tfops._native.kernels import BuiltKernel
from tfops._native.plan import Closure, Slot, Step, map_tensors
from tfops._native.program import Action, Program
from tfops._native.tensor import Tensor
from tfops._values.spec import covers

# Past these, a branch or a loop calls its functions, each of which is then assembled only once.
_MOST_LINES = 100_000
_DEEPEST = 16

Numbers: TypeAlias = dict[Value, int]


@dataclasses.dataclass
class Line:
    """An instruction, with the `op` and the `places` that its errors name, and what it `fuses`."""

    action: Action
    op: str
    places: tuple[str, ...]
    inputs: Sequence[int] = ()
    outputs: range = range(0)
    kernel: Any = None
    dead: list[int] = dataclasses.field(default_factory=list)
    target: int = 0
    fuses: tuple[str, ...] = ()


def _step_of(node: Node) -> Step:
    """Takes the node's operands as a list."""
    slots = map(Slot, itertools.count())
    return Step(node.op, node.kernel, map_tensors(lambda _: next(slots), node.arguments))


def _is_plain_branch(node: Node) -> bool:
    return node.cond.dtype is bool_ and all(
        always_fits(each, node.input, node.Tout) for each in (node.then_branch, node.else_branch)
    )


def _is_plain_loop(node: Node) -> bool:
    cond, body, dtypes = node.cond.graph, node.body.graph, [each.dtype for each in node.input]
    return (
        always_fits(node.cond, node.input, [bool_])
        and always_fits(node.body, node.input, dtypes)
        and all(all(map(covers, each.inputs, body.output_specs)) for each in (cond, body))
    )


class _Drafts(dict[Graph, Draft]):
    """Each graph's draft, after the passes."""

    def __init__(self, with_passes: bool) -> None:
        self.with_passes = with_passes

    def __missing__(self, graph: Graph) -> Draft:
        draft = self[graph] = Draft(graph)
        for rewrite in PASSES if self.with_passes else ():
            rewrite(draft)
        return draft

    def close(self) -> None:
        for draft in self.values():
            draft.close()


class _Assembler:
    def __init__(self, drafts: _Drafts, input_count: int) -> None:
        self.lines: list[Line] = []
        self.constants: list[Tensor] = []
        self._drafts = drafts
        self._end = input_count
        self._free: list[int] = []
        self._callers: tuple[str, ...] = ()
        self._depth = 0

    def numbers_of(self, values: Sequence[Value], numbers: Numbers) -> list[int]:
        for value in values:
            if value.constant is not None and value not in numbers:
                numbers[value] = ~len(self.constants)
                self.constants.append(value.constant)
        return [numbers[value] for value in values]

    def add_nodes(
        self, nodes: Sequence[Node], numbers: Numbers, wanted: Collection[Value]
    ) -> list[int]:
        """Frees what they make as soon as it is dead, but for `wanted`, whose places it returns."""
        last_user: dict[Value, Node] = {}
        for node in nodes:
            last_user.update((each, node) for each in node.needs if each in last_user)
            last_user.update(dict.fromkeys(node.outputs, node))
        left = [each for each in dict.fromkeys(wanted) if last_user.pop(each, None)]
        for node in nodes:
            outputs = self._allocate(len(node.outputs))
            numbers.update(zip(node.outputs, outputs, strict=True))
            dead = [numbers[e] for e in (*node.needs, *node.outputs) if last_user.get(e) is node]
            self._add_node(node, numbers, outputs, dead)
            self._free += dead
        return [numbers[each] for each in left]

    def _allocate(self, count: int) -> range:
        if count == 1 and self._free:
            place = self._free.pop()
            return range(place, place + 1)
        self._end += count
        return range(self._end - count, self._end)

    def _add(self, action: Action, node: Node, **fields: Any) -> Line:
        self.lines.append(Line(action, node.op.name, (*node.places, *self._callers), **fields))
        return self.lines[-1]

    def _add_node(self, node: Node, numbers: Numbers, outputs: range, dead: list[int]) -> None:
        if node.op.calls_functions and self._add_control(node, numbers, outputs):
            self._add(Action.kCopy, node, dead=dead)
            return
        inputs = self.numbers_of(node.operands, numbers)
        line = self._add(Action.kRun, node, inputs=inputs, outputs=outputs, kernel=node.kernel)
        line.dead = dead
        if type(node.kernel) is not BuiltKernel:
            line.action, line.kernel = Action.kHost, _step_of(node)
        elif node.replaces:
            line.action, line.fuses = Action.kTry, tuple(e.op.name for e in node.originals())
            self._add_block(node, node.replaces, numbers, node.results, outputs).dead += dead
            line.target = len(self.lines)

    def _add_block(
        self,
        owner: Node,
        nodes: Sequence[Node],
        numbers: Numbers,
        results: Sequence[Value],
        outputs: range,
    ) -> Line:
        """Adds the nodes, and then a line that copies the results to the outputs."""
        left = self.add_nodes(nodes, numbers, results)
        self._free += left
        inputs = self.numbers_of(results, numbers)
        return self._add(Action.kCopy, owner, inputs=inputs, outputs=outputs, dead=left)

    def _add_control(self, node: Node, numbers: Numbers, outputs: range) -> bool:
        """Adds a branch or a loop as jumps, unless it needs the checks of the op's own kernel."""
        has_room = len(self.lines) < _MOST_LINES and self._depth < _DEEPEST
        if not has_room or any(each.dtype is resource for each in node.outputs):
            return False
        add: Callable[[Node, Numbers, range], None]
        if node.is_a("If", "StatelessIf") and _is_plain_branch(node):
            add = self._add_branch
        elif node.is_a("While", "StatelessWhile") and _is_plain_loop(node):
            add = self._add_loop
        else:
            return False
        callers, places = self._callers, node.places
        self._callers, self._depth, node.places = (*places, *callers), self._depth + 1, ()
        add(node, numbers, outputs)
        self._callers, self._depth, node.places = callers, self._depth - 1, places
        return True

    def _enter(
        self, closure: Closure, inputs: Iterable[int], numbers: Numbers
    ) -> tuple[Draft, Numbers]:
        draft = self._drafts[closure.graph]
        given = [*inputs, *self.numbers_of(closure.captures, numbers)]
        return draft, dict(zip(draft.inputs, given, strict=True))

    def _add_branch(self, node: Node, numbers: Numbers, outputs: range) -> None:
        inputs = self.numbers_of(node.input, numbers)
        jump = self._add(Action.kJumpUnless, node, inputs=self.numbers_of([node.cond], numbers))
        draft, inner = self._enter(node.then_branch, inputs, numbers)
        self._add_block(node, list(draft.nodes()), inner, draft.results, outputs)
        leave = self._add(Action.kJump, node)
        jump.target = len(self.lines)
        draft, inner = self._enter(node.else_branch, inputs, numbers)
        self._add_block(node, list(draft.nodes()), inner, draft.results, outputs)
        leave.target = len(self.lines)

    def _add_test(self, node: Node, numbers: Numbers, state: range) -> Line:
        cond, inner = self._enter(node.cond, state, numbers)
        left = self.add_nodes(list(cond.nodes()), inner, cond.results)
        self._free += left
        verdict = self.numbers_of(cond.results, inner)
        return self._add(Action.kJumpUnless, node, inputs=verdict, dead=left)

    def _add_loop(self, node: Node, numbers: Numbers, state: range) -> None:
        """The first test stands apart, so that the invariants run only if a turn follows."""
        self._add(Action.kCopy, node, inputs=self.numbers_of(node.input, numbers), outputs=state)
        first_test = self._add_test(node, numbers, state)
        body, inner = self._enter(node.body, state, numbers)
        once, each_turn = (
            split_invariants(body) if self._drafts.with_passes else ([], list(body.nodes()))
        )
        wanted = [*body.results, *(value for each in each_turn for value in each.needs)]
        invariants = self.add_nodes(once, inner, wanted)
        top = len(self.lines)
        self._add_block(node, each_turn, inner, body.results, state)
        test = self._add_test(node, numbers, state)
        self._add(Action.kJump, node, target=top)
        first_test.target = test.target = len(self.lines)
        self._add(Action.kCopy, node, dead=invariants)
        self._free += invariants


def _program(
    drafts: _Drafts, inputs: Sequence[Value], nodes: Sequence[Node], results: Sequence[Value]
) -> Program:
    assembler = _Assembler(drafts, len(inputs))
    numbers = {value: number for number, value in enumerate(inputs)}
    assembler.add_nodes(nodes, numbers, results)
    numbered = assembler.numbers_of(results, numbers)
    return Program(len(inputs), assembler.constants, assembler.lines, numbered)


def assemble(graph: Graph, with_passes: bool, capture_count: int) -> tuple[Program | None, Program]:
    """Returns a prelude, if one is of use, and the main program.

    The prelude takes the captures. Its results hold until a variable is assigned, and follow the
    graph's inputs as those of the main program.
    """
    with contextlib.closing(_Drafts(with_passes)) as drafts:
        draft = drafts[graph]
        captures = draft.inputs[len(draft.inputs) - capture_count :]
        once, rest = split_prelude(draft, captures) if with_passes else ([], list(draft.nodes()))
        fixed = draft.escaping(once)
        main = _program(drafts, [*draft.inputs, *fixed], rest, draft.results)
        prelude = _program(drafts, captures, once, fixed) if once else None
        return prelude, main
