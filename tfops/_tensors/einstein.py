"""`einsum`, as a series of Einsum ops of one or two operands each."""

import functools
import itertools
import re
from collections.abc import Sequence

from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._values.conversion import TensorLike

_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"
_EQUATION = re.compile(rf"({_TERM}(?:,{_TERM})*)(?:->({_TERM}))?")


def _parse(equation: str, count: int) -> tuple[list[str], str]:
    """The labels of each input and of the output. One dot stands for an ellipsis."""
    found = _EQUATION.fullmatch(equation.replace(" ", ""))
    if found is None:
        raise ValueError(f'einsum: `equation` must have the form "ij,jk->ik", but is {equation!r}')
    labels = found[1].replace("...", ".")
    if found[2] is None:
        output = "".join(sorted(e for e in set(labels) - {","} if e == "." or labels.count(e) == 1))
    else:
        output = found[2].replace("...", ".")
    terms = labels.split(",")
    if len(terms) != count:
        raise ValueError(f"einsum: `equation` {equation!r} has {len(terms)} inputs, not {count}")
    if len(set(output)) < len(output) or not set(output) <= {*labels, "."}:
        raise ValueError(
            f"einsum: each output label of `equation` {equation!r} must appear once, and come from "
            "an input"
        )
    return terms, output


def _written(terms: Sequence[str], output: str) -> bytes:
    return f"{','.join(terms)}->{output}".replace(".", "...").encode()


@functools.lru_cache(maxsize=256)
def _steps(equation: str, count: int) -> list[tuple[tuple[int, ...], bytes]]:
    """Each step's operands and equation. Its result is numbered after those before it."""
    terms, output = _parse(equation, count)
    waiting, steps = dict(enumerate(terms)), []

    def joined(pair: tuple[int, ...]) -> str:
        needed = "." + output + "".join(e for number, e in waiting.items() if number not in pair)
        labels = dict.fromkeys(waiting[pair[0]] + waiting[pair[1]])
        return "".join(each for each in labels if each in needed)

    while len(waiting) > 2:
        # The pair that leaves the fewest axes is likely to leave the fewest elements.
        pair: tuple[int, ...] = min(
            itertools.combinations(waiting, 2), key=lambda e: len(joined(e))
        )
        result = joined(pair)
        steps.append((pair, _written([waiting.pop(number) for number in pair], result)))
        waiting[count + len(steps) - 1] = result
    return [*steps, (tuple(waiting), _written(list(waiting.values()), output))]


def einsum(
    equation: str, *inputs: TensorLike, optimize: str = "greedy", name: str | None = None
) -> Tensor:
    """Multiplies the inputs, and adds up over the axes whose labels the output lacks.

    `equation` has a letter for each axis, as in "ij,jk->ik", and "..." for axes that broadcast.
    Without "->", the output has the letters that appear once, in order. Three or more inputs are
    multiplied in pairs, in an order that the labels decide, whatever `optimize` says.
    """
    values, steps = list(inputs), _steps(equation, len(inputs))
    if len(steps) == 1:
        return ops.Einsum(values, steps[0][1], name)
    for chosen, step in steps:
        result = ops.Einsum([values[each] for each in chosen], step, name)
        values.append(result)
    return result
