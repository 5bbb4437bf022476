"""The definitions of a graph's nodes and functions, by name."""

from collections.abc import Iterator

from tfops._base.errors import ResourceExhaustedError
from tfops._saved_model.decoding import damaged
from tfops._saved_model.schema import Message

CALLS = "PartitionedCall", "StatefulPartitionedCall"
IFS, CASES, WHILES = ("If", "StatelessIf"), ("Case", "StatelessCase"), ("While", "StatelessWhile")
FUNCTION_ARGUMENTS = {"For": "body", "SymbolicGradient": "f"}  # Of the other ops that take one.
MOST_NODES = 1_000_000

_TAKE_FUNCTIONS = frozenset([*CALLS, *IFS, *CASES, *WHILES, *FUNCTION_ARGUMENTS])
_DEEPEST_CALL = 64


def too_large() -> ResourceExhaustedError:
    message = f"the graph has over {MOST_NODES:,} nodes once its calls are inlined"
    return ResourceExhaustedError(None, None, message)


class Library:
    """A scope is the name of a function, or "" for the graph itself."""

    def __init__(self, graph: Message) -> None:
        self._graph = graph
        self.functions = {each.signature.name: each for each in graph.library.function}
        self._definitions: dict[str, dict[str, Message]] = {}
        self._extents: dict[str, tuple[int, int]] = {}

    def definitions(self, scope: str) -> dict[str, Message]:
        if scope not in self._definitions:
            nodes = self.functions[scope].node_def if scope else self._graph.node
            self._definitions[scope] = {each.name: each for each in nodes}
        return self._definitions[scope]

    def _called_by(self, function: str) -> Iterator[str]:
        for node in self.definitions(function).values():
            if node.op in self.functions:
                yield node.op
            elif node.op in _TAKE_FUNCTIONS:
                for each in node.attr.values():
                    named = [each.func] if each.HasField("func") else each.list.func
                    yield from (callee.name for callee in named)

    def measure(self, function: str, depth: int = 1) -> tuple[int, int]:
        """Its nodes once its calls are inlined, and how deep those go. Refuses too much of either.

        A few functions that each call the next twice would otherwise take for ever to inline.
        """
        if type(function) is not str or not function or function not in self.functions:
            raise damaged(f"there is no function {function!r}")
        if function not in self._extents and depth <= _DEEPEST_CALL:
            inner = [self.measure(each, depth + 1) for each in self._called_by(function)]
            size = len(self.definitions(function)) + sum(size for size, _ in inner)
            self._extents[function] = size, 1 + max((height for _, height in inner), default=0)
        if depth > _DEEPEST_CALL or self._extents[function][1] > _DEEPEST_CALL:
            message = f"calls nest over {_DEEPEST_CALL} deep at {function}, which may be recursive"
            raise ResourceExhaustedError(None, None, message)
        if self._extents[function][0] > MOST_NODES:
            raise too_large()
        return self._extents[function]
