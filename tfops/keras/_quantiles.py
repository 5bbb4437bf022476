"""Approximate quantiles of a stream, in bounded memory.

The steps and their roundings are those by which Keras's Discretization adapts, since a boundary
that moves changes ids.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Sketch(NamedTuple):
    """Ascending values, each of which stands for `weights` of those seen."""

    values: NDArray[np.float32] = np.empty(0, np.float32)
    weights: NDArray[np.float32] = np.empty(0, np.float32)

    def with_batch(self, batch: NDArray[Any], epsilon: float) -> "Sketch":
        ordered = np.sort(batch.astype(np.float32, copy=False), axis=None)
        spacing = max(ordered.size / (1 / epsilon), 1)
        picked = ordered[int(spacing - 1) :: int(spacing)]
        values = np.concatenate([picked, self.values])
        weights = np.concatenate([np.full(len(picked), spacing, np.float32), self.weights])
        order = np.argsort(values)
        return Sketch(values[order], weights[order]).thinned(epsilon)

    def thinned(self, share: float) -> "Sketch":
        """One value for each `share` of the weight, unless there are fewer already."""
        if len(self.values) * share < 1:
            return self
        totals = np.cumsum(self.weights)
        reached, wanted = totals / totals[-1], np.arange(0, 1, share) + share
        values = np.interp(wanted, reached, self.values)
        weights = np.diff(np.interp(wanted, reached, totals), prepend=0)
        return Sketch(values.astype(np.float32), weights.astype(np.float32))

    def boundaries(self, bins: int) -> list[float]:
        found: list[float] = self.thinned(1 / bins).values[:-1].tolist()
        return found
