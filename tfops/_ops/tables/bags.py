"""The gradients of pooled rows, written with ops so that they trace and have gradients too."""

from typing import Any, NamedTuple

import numpy as np

from tfops._base.dtype import float32, int64
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Input, Inputs
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.embedding import Bags
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import one, run_kernel
from tfops._ops.arrays.indexed_slices import IndexedSlices
from tfops._ops.arrays.recipes import filled_like, reshape_like, shape_of
from tfops._ops.shape_rules import known_integer

COMBINERS = ("sum", "mean", "sqrtn")  # In the order of the enum in csrc/embedding/bags.h.


class BagArguments(NamedTuple):
    """What a native `Bags` is made from and has as attributes. Here they may be symbols."""

    keys: Tensor
    combiner: int
    offsets: Tensor | None = None
    weights: Tensor | None = None
    padding_key: Tensor | None = None
    offsets_have_end: bool = False


def present(*tensors: Tensor | None) -> list[Tensor]:
    """An op takes an optional input as a list."""
    return [each for each in tensors if each is not None]


def _listed_specs(call: Call) -> list[TensorSpec]:
    return [TensorSpec([None], dtype) for dtype in (call.keys.dtype, int64, int64)]


@op(
    kernel=Native(),
    outputs=("keys", "bags", "positions"),
    shape=_listed_specs,
    gradients=NO_GRADIENT,
)
def _ListBags(
    keys: Input, offsets_and_padding: Inputs, has_offsets: Bool, offsets_have_end: Bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The keys that are not padding, the bag of each, and its position among all the keys."""


def _products_back(other: Tensor, other_rows: Tensor, own: Tensor, rows: Tensor, g: Tensor) -> Any:
    return ops._UnsortedWeightedSum(other, other_rows, rows, g, shape_of(own)[0])


@op(
    kernel=Native(),
    shape=lambda call: TensorSpec(call.a_rows.shape, float32),
    gradients={
        "a": lambda call, g: _products_back(call.b, call.b_rows, call.a, call.a_rows, g),
        "b": lambda call, g: _products_back(call.a, call.a_rows, call.b, call.b_rows, g),
    },
)
def _PairedRowProducts(a: Input, a_rows: Input, b: Input, b_rows: Input) -> Tensor:
    """The dot product of `a[a_rows[i]]` and `b[b_rows[i]]`, for each i."""


def _sorted_specs(call: Call) -> list[TensorSpec]:
    return [TensorSpec(call.bags.shape, int64), TensorSpec([known_integer(call.count)], int64)]


@op(outputs=("order", "offsets"), shape=_sorted_specs, gradients=NO_GRADIENT)
def _SortIntoBags(bags: Input, count: Input) -> tuple[Tensor, Tensor]:
    """The stable order that sorts `bags`, which are in [0, count), and where each then starts."""
    # Unlike NumPy, this op refuses too many bags, or a wrong dtype, with the error of any other op.
    ones = adopt_array(np.ones(bags.shape.as_list(), np.int64), int64)
    sizes = array_view(run_kernel(ops.UnsortedSegmentSum, ones, bags, count))
    numbers = array_view(bags)
    order = np.argsort(numbers, axis=None, kind="stable").reshape(numbers.shape)
    return adopt_array(order, int64), adopt_array(np.cumsum(sizes) - sizes, int64)


class PoolingGradient:
    """The gradients of one pooled lookup, given that of its result. None has a row for each key."""

    def __init__(self, bags: BagArguments | Bags, dim: int, upstream: Tensor) -> None:
        self._given_weights, self._combiner = bags.weights, COMBINERS[bags.combiner]
        self._dim, self._upstream = dim, ops.Reshape(upstream, [-1, dim])
        optional, has_offsets = present(bags.offsets, bags.padding_key), bags.offsets is not None
        keys, self._bag, self._positions = _ListBags(
            bags.keys, optional, has_offsets, bags.offsets_have_end
        )
        self.distinct_keys, self._place = ops.Unique(keys, int64)
        if bags.weights is None:
            self._weights = filled_like(one(float32), keys)
        else:
            self._weights = ops.Gather(ops.Reshape(bags.weights, [-1]), self._positions)
        self._divisors = None if self._combiner == "sum" else self._divisor_of_each_key()

    def _divisor_of_each_key(self) -> Tensor:
        squares = self._combiner == "sqrtn"
        terms = self._weights * self._weights if squares else self._weights
        totals = ops.UnsortedSegmentSum(terms, self._bag, shape_of(self._upstream)[0])
        return ops.Gather(ops.Sqrt(totals) if squares else totals, self._bag)

    def _divided(self, values: Tensor) -> Tensor:
        return values if self._divisors is None else ops.DivNoNan(values, self._divisors)

    def of_table(self) -> IndexedSlices:
        shares, count = self._divided(self._weights), ops.Size(self.distinct_keys, int64)
        sums = ops._UnsortedWeightedSum(self._upstream, self._bag, self._place, shares, count)
        return IndexedSlices(sums, self.distinct_keys)

    def of_weights(self, pooled: Tensor, rows: Tensor) -> Tensor:
        """`rows` are those that the lookup found for `distinct_keys`."""
        assert self._given_weights is not None
        slopes = _PairedRowProducts(self._upstream, self._bag, rows, self._place)
        if self._combiner != "sum":  # A weight moves the divisor too.
            products = ops.Sum(self._upstream * ops.Reshape(pooled, [-1, self._dim]), 1)
            pull = ops.Gather(products, self._bag)
            slopes -= pull if self._combiner == "mean" else pull * self._divided(self._weights)
        size = ops.Size(self._given_weights, int64)
        spread = ops.UnsortedSegmentSum(self._divided(slopes), self._positions, size)
        return reshape_like(spread, self._given_weights)
