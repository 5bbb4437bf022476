"""Describes how a value is computed, so that a pass can find it in a draft.

    made("Mul", x=named("factor"), y=made("Neg", x=named("factor")))

In the place of a pattern, a number, bytes or a list stands for a constant with those elements, and
a tuple for a list of inputs.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from tfops._base.dtype import DType
from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node, Value
from tfops._native.dispatch import REQUIRED

_LONGEST_COMPARED = 16  # Elements of a constant.
_COMMUTING = frozenset(["Add", "AddV2", "Mul", "Maximum", "Minimum", "Equal", "NotEqual"])


class Found(dict[Any, Any]):
    """What each name of a pattern stands for. The nodes that matched are keys too."""

    @property
    def nodes(self) -> list[Node]:
        return [key for key in self if isinstance(key, Node)]

    def plus(self, key: Any, value: Any = None) -> "Found":
        return Found({**self, key: value})

    def add_nodes_of(self, other: "Found") -> None:
        self.update(dict.fromkeys(other.nodes))


# Yields each way in which an argument matches, given what has been found so far.
Pattern: TypeAlias = Callable[[Any, Found], Iterator[Found]]
PatternLike: TypeAlias = Pattern | int | bytes | DType | list[int] | tuple["PatternLike", ...]


def elements_of(value: Value) -> Any:
    """As `Value.known`, but None for a long constant, and for -0.0, which would pass for 0."""
    if value.constant is None or (value.shape.num_elements() or 0) > _LONGEST_COMPARED:
        return None
    elements = value.known
    return None if repr(elements) == "-0.0" else elements


def _ways(pattern: PatternLike, argument: Any, found: Found) -> Iterator[Found]:
    if callable(pattern):
        yield from pattern(argument, found)
    elif type(pattern) is tuple and type(argument) is tuple:
        if len(pattern) == len(argument):
            yield from _ways_of_all(list(zip(pattern, argument, strict=True)), found)
    elif pattern == (elements_of(argument) if isinstance(argument, Value) else argument):
        yield found


def _ways_of_all(pairs: Sequence[tuple[PatternLike, Any]], found: Found) -> Iterator[Found]:
    if not pairs:
        yield found
        return
    for more in _ways(*pairs[0], found):
        yield from _ways_of_all(pairs[1:], more)


def anything(argument: Any, found: Found) -> Iterator[Found]:
    yield found


def named(name: str, pattern: PatternLike = anything) -> Pattern:
    """Every use of a name must be the same value. Only the first is held against its pattern."""

    def ways(argument: Any, found: Found) -> Iterator[Found]:
        if name not in found:
            yield from _ways(pattern, argument, found.plus(name, argument))
        elif found[name] == argument:
            yield found

    return ways


def integer(name: str) -> Pattern:
    """A constant integer scalar. The name stands for the number."""

    def ways(value: Value, found: Found) -> Iterator[Found]:
        if type(number := elements_of(value)) is int:
            yield from named(name)(number, found)

    return ways


def where(test: Callable[[Any], object], pattern: PatternLike = anything) -> Pattern:
    return lambda argument, found: _ways(pattern, argument, found) if test(argument) else iter(())


def of_rank(rank: int, pattern: PatternLike = anything) -> Pattern:
    return where(lambda value: value.shape.rank == rank, pattern)


def either(*patterns: PatternLike) -> Pattern:
    """The earlier ones are preferred."""
    return lambda argument, found: (e for each in patterns for e in _ways(each, argument, found))


def maybe(wrap: Callable[[PatternLike], Pattern], pattern: PatternLike) -> Pattern:
    return either(wrap(pattern), pattern)


def made(ops: str, output: int = 0, /, **arguments: PatternLike) -> Pattern:
    """That output of one of the ops, which are separated by spaces.

    An attribute that is not listed must have its default, if it has one.
    """
    names = ops.split()

    def ways(value: Value, found: Found) -> Iterator[Found]:
        node = value.made_by(*names)
        if node is None or node.outputs[output : output + 1] != [value]:
            return
        op = node.op
        given = node.named_arguments()
        del given["name"]
        for name, default in zip(given, op.defaults, strict=False):
            if name not in arguments and default is not REQUIRED and given[name] != default:
                return
        orders = [given]
        if op.name in _COMMUTING:
            orders.append({**given, "x": given["y"], "y": given["x"]})
        for order in orders:
            pairs = [(pattern, order[name]) for name, pattern in arguments.items()]
            yield from _ways_of_all(pairs, found.plus(node))

    return ways


def match(pattern: PatternLike, value: Value, found: Found | None = None) -> Found | None:
    """The first way in which the value matches. It goes on from what was `found` before."""
    return next(_ways(pattern, value, found or Found()), None)


def matches(draft: Draft, ops: str, pattern: PatternLike) -> Iterator[tuple[Node, Found]]:
    """Each node of these ops whose result matches."""
    for node in draft.nodes(*ops.split()):
        if (found := match(pattern, node.result)) is not None:
            yield node, found
