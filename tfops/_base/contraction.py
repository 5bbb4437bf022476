"""Products of two tensors whose axes have labels, in the form that the op `_Contract` takes."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

# A number stands for an axis that broadcasts, and counts from the last such axis.
Labels: TypeAlias = tuple[Hashable, ...]

_MOST_LABELS = 52
_TERM = r"([^.,>-]*)(\.\.\.)?([^.,>-]*)"
_EQUATION = re.compile(f"{_TERM},{_TERM}->{_TERM}")


class Contraction(NamedTuple):
    """The labels that `output` lacks are summed over."""

    x: Labels
    y: Labels
    output: Labels

    @classmethod
    def of_equation(cls, equation: bytes, ranks: Sequence[int | None]) -> "Contraction | None":
        """That of an Einsum's equation, if it fits these ranks and is a batch of products."""
        found = _EQUATION.fullmatch(equation.decode("latin-1"))
        if found is None or len(ranks) != 2:
            return None
        terms, widest = list[Labels](), 0
        for number, rank in enumerate(ranks):
            head, ellipsis, tail = found.groups()[3 * number : 3 * number + 3]
            count = -1 if rank is None else rank - len(head + tail)
            if count < 0 or (count and not ellipsis):
                return None
            terms.append((*head, *range(-count, 0), *tail))
            widest = max(widest, count)
        head, ellipsis, tail = found.groups()[6:]
        if widest and not ellipsis:
            return None
        contraction = cls(terms[0], terms[1], (*head, *range(-widest, 0), *tail))
        return contraction if contraction._is_product() else None

    def is_batch(self, label: Hashable) -> bool:
        return all(label in term for term in self)

    def attributes(self) -> dict[str, Any]:
        summed = [label for label in self.x if label not in self.output]
        numbers = {label: number for number, label in enumerate([*self.output, *summed])}
        return {
            "x_labels": tuple(numbers[label] for label in self.x),
            "y_labels": tuple(numbers[label] for label in self.y),
            "broadcast_labels": tuple(numbers[e] for e in self.output if isinstance(e, int)),
            "rank": len(self.output),
        }

    def _is_product(self) -> bool:
        x, y, output = map(set, self)
        has_diagonal = any(len(set(term)) < len(term) for term in self)
        if has_diagonal or len(x | y) > _MOST_LABELS or not (x ^ y) <= output <= (x | y):
            return False
        # With no sum, or with dots whose terms lie apart, it is rather an elementwise product.
        has_scattered_dots = x == y and bool(x) and self.x[-1] in output
        return bool(x - output) and not has_scattered_dots
