"""Normalization: numbers shifted and scaled to a mean of 0 and a variance of 1."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfops import sparse
from tfops._base.dtype import as_dtype, float64
from tfops._base.shape import ShapeLike, TensorShape
from tfops._graph.tracing import at_once
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._storage.stored_table import StoredTable
from tfops._tensors.casting import cast
from tfops._tensors.composite import Composite
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._values.conversion import TensorLike, constant, naming
from tfops._values.kinds import is_array
from tfops._values.nesting import MAX_RANK
from tfops.keras._inputs import known_numbers, read_numbers
from tfops.lookup import _batches
from tfops.lookup._layer import Layer, Setting

_LEAST_DEVIATION = 1e-7  # Keras's epsilon, by which a constant feature is divided.
_MOST_FEATURES = 2**26


class _Settings(NamedTuple):
    axis: tuple[int, ...]
    invert: bool


class _Moments(NamedTuple):
    mean: NDArray[Any]
    variance: NDArray[Any]

    def pooled_with(self, other: "_Moments", share: float) -> "_Moments":
        """`other` has this share of all the samples."""
        gap = other.mean - self.mean
        within = self.variance + share * (other.variance - self.variance)
        return _Moments(self.mean + share * gap, within + share * (1 - share) * gap**2)


class _Built(NamedTuple):
    """Replaced as one, so that a call on another thread sees the old or the new."""

    input_shape: tuple[int | None, ...]
    weights: _Moments  # With an axis for each that is kept.
    mean: Tensor  # These three have the rank of the input.
    variance: Tensor
    deviation: Tensor


def _holds_batches(data: Any) -> bool:
    """A list of arrays does, or of (features, labels). One of plain numbers is one value."""
    if not isinstance(data, list | tuple):
        return not _batches.is_one_value(data)
    first = data[0] if data else None
    return is_array(first[0] if isinstance(first, list | tuple) and first else first)


class Normalization(Layer, is_public=True):
    """Gives `(x - mean) / sqrt(variance)`, with moments that are given or that `adapt` learns.

    Args:
        axis: The axes along which each position has its own moments. None gives all one pair.
        mean: With `variance`, in place of `adapt`. It is broadcast over the axes of `axis`.
        variance: Of the shape of `mean`.
        invert: Maps normalized values back.
        **kwargs: `name`, and the `dtype` in which to compute.
    """

    __slots__ = ("_built", "_given", "_settings")
    axis = Setting()
    invert = Setting()

    def __init__(
        self,
        axis: int | Sequence[int] | None = -1,
        mean: TensorLike | None = None,
        variance: TensorLike | None = None,
        invert: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._require("dtype", self.dtype, self._compute_dtype.is_floating, "a float type")
        listed = axis if isinstance(axis, list | tuple) else [] if axis is None else [axis]
        axes = tuple(self._integer("axis", each, -MAX_RANK, MAX_RANK) for each in listed)
        self._settings = _Settings(axes, bool(invert))
        if (mean is None) != (variance is None):
            raise ValueError(f"{self._kind}: give both `mean` and `variance`, or neither")
        self._given = None if mean is None else self._read_moments(mean, variance)
        self._built: _Built | None = None

    @at_once
    def _read_moments(self, mean: Any, variance: Any) -> _Moments:
        given = _Moments(
            known_numbers(self._kind, "mean", mean, float64).astype(np.float64),
            known_numbers(self._kind, "variance", variance, float64).astype(np.float64),
        )
        shape, wanted = given.mean.shape, f"of rank {len(self.axis)} at most, as `axis` has"
        self._require("mean", mean, len(shape) <= len(self.axis), wanted)
        self._require("variance", variance, given.variance.shape == shape, f"of shape {shape}")
        return given

    @property
    def mean(self) -> Tensor | None:
        """With the rank of the inputs. It is None until that is known."""
        return None if self._built is None else self._built.mean

    @property
    def variance(self) -> Tensor | None:
        return None if self._built is None else self._built.variance

    def _kept_lengths(self, shape: Sequence[int | None]) -> dict[int, int]:
        """By axis, in ascending order."""
        rank, lengths = len(shape), {}
        are_axes = all(-rank <= axis < rank for axis in self.axis)
        self._require("axis", self.axis, are_axes, f"within the rank of the shape {list(shape)}")
        for axis in sorted(axis % rank for axis in self.axis):
            self._require("axis", self.axis, axis not in lengths, "without repeats")
            length = shape[axis]
            if length is None:
                raise ValueError(f"{self._kind}: axis {axis} of {list(shape)} must have a length")
            lengths[axis] = length
        if math.prod(lengths.values()) > _MOST_FEATURES:
            raise ValueError(
                f"{self._kind}: the shape {list(shape)} has over {_MOST_FEATURES:,} features"
            )
        return lengths

    @at_once
    def _set_moments(self, input_shape: Sequence[int | None], moments: _Moments) -> _Built:
        kept = self._kept_lengths(input_shape)
        lengths, dtype = tuple(kept.values()), as_dtype(self.dtype)._array_dtype
        try:
            weights = _Moments(*(np.broadcast_to(each, lengths).astype(dtype) for each in moments))
        except ValueError:
            raise ValueError(
                f"{self._kind}: `mean` has shape {moments.mean.shape}, but the axes {self.axis} of "
                f"the shape {list(input_shape)} have the lengths {lengths}"
            ) from None
        spread = [kept.get(axis, 1) for axis in range(len(input_shape))]
        mean, variance = (cast(constant(e.reshape(spread)), self._compute_dtype) for e in weights)
        least = cast(constant(_LEAST_DEVIATION, float64), self._compute_dtype)
        deviation = ops.Maximum(ops.Sqrt(variance), least)
        self._built = built = _Built(tuple(input_shape), weights, mean, variance, deviation)
        return built

    def _read_shape(self, input_shape: ShapeLike) -> list[int | None]:
        with naming(self._kind, "input_shape"):
            return TensorShape(input_shape).as_list()

    def _build(self, input_shape: ShapeLike) -> _Built:
        lengths = self._read_shape(input_shape)
        return self._set_moments(lengths, self._given or _Moments(np.zeros(()), np.ones(())))

    def build(self, input_shape: ShapeLike) -> None:
        """Fixes the rank and the number of features, as the first call or `adapt` does."""
        if input_shape is not None:
            self._build(input_shape)

    def get_build_config(self) -> dict[str, Any] | None:
        return None if self._built is None else {"input_shape": self._built.input_shape}

    def build_from_config(self, config: Mapping[str, Any] | None) -> None:
        if config:
            self.build(config["input_shape"])

    def get_weights(self) -> list[NDArray[Any]]:
        """The learnt mean and variance, and a count that Keras leaves at 0."""
        if self._built is None or self._given is not None:
            return []
        return [*(each.copy() for each in self._built.weights), np.zeros((), np.int64)]

    def set_weights(self, weights: Sequence[TensorLike]) -> None:
        """Takes what `get_weights` gives, here or in Keras. The layer must have been built."""
        own = [each.shape for each in self.get_weights()]
        arrays = [known_numbers(self._kind, "weights", each, float64) for each in weights]
        shapes = [each.shape for each in arrays]
        self._require("weights", shapes, shapes == own, f"of the shapes {own}")
        if self._built is not None and arrays:
            self._set_moments(self._built.input_shape, _Moments(*arrays[:2]))

    def finalize_state(self) -> None:
        """Keras needs this after `set_weights`. Here the weights apply at once."""

    def _samples(self, batch: Any) -> NDArray[Any]:
        is_dense = not isinstance(batch, Composite)
        self._require("data", batch, is_dense or not self.axis, "dense, unless `axis` is None")
        return known_numbers(self._kind, "data", batch, float64)

    @at_once
    def adapt(self, data: Any) -> None:
        """Learns the moments of an array, or of all the batches of an iterable."""
        if self._given is not None:
            raise ValueError(f"{self._kind}: a layer that was given a `mean` cannot adapt")
        batches: Iterable[Any] = [data]
        if _holds_batches(data):
            batches = _batches.features_of(self._kind, data, None)
        # Keras leaves one array to NumPy, which sums in the array's own dtype.
        precision = None if isinstance(data, np.ndarray) else np.float64
        shape = None if self._built is None else self._built.input_shape
        total, seen = None, 0
        for samples in map(self._samples, batches):
            shape = samples.shape if shape is None else shape
            kept = self._kept_lengths(samples.shape)
            if list(kept.values()) != list(self._kept_lengths(shape).values()):
                raise ValueError(
                    f"{self._kind}: `data` has shape {list(samples.shape)}, whose features are "
                    f"not those of {list(shape)}"
                )
            others = tuple(axis for axis in range(samples.ndim) if axis not in kept)
            if count := math.prod(samples.shape[axis] for axis in others):
                seen += count
                found = _Moments(samples.mean(others, precision), samples.var(others, precision))
                total = found if total is None else total.pooled_with(found, count / seen)
        if total is None or shape is None:
            raise ValueError(f"{self._kind}: `data` holds no samples")
        self._set_moments(shape, total)

    def _apply(self, values: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
        if self._settings.invert:
            return ops.AddV2(mean, ops.Mul(values, deviation))
        return ops.RealDiv(ops.Sub(values, mean), deviation)

    def call(self, inputs: TensorLike) -> Any:
        dtype = self._compute_dtype
        values = cast(read_numbers(self._kind, "inputs", inputs, dtype), dtype)
        built = self._built or self._build(values.shape)
        if isinstance(values, Tensor):
            return self._apply(values, built.mean, built.deviation)
        if not isinstance(values, RaggedTensor):
            return self._apply(sparse.to_dense(values), built.mean, built.deviation)
        inner_rank = min(values.flat_values.ndim - 1, built.mean.ndim)
        inner = built.mean.shape.as_list()[built.mean.ndim - inner_rank :]
        fits = math.prod(inner) == built.mean.shape.num_elements()
        self._require("axis", self.axis, fits, "among the uniform inner axes of ragged `inputs`")
        moments = [ops.Reshape(each, inner) for each in (built.mean, built.deviation)]
        return values._map_values(lambda flat: self._apply(flat, *moments))

    def _arguments(self) -> dict[str, Any]:
        mean, variance = (each.tolist() for each in self._given) if self._given else (None, None)
        return {**self._settings._asdict(), "mean": mean, "variance": variance}

    def _store(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        (settings, tensors), built = super()._store(), self._built
        if built is not None and self._given is None:
            tensors = {name: constant(each) for name, each in built.weights._asdict().items()}
        input_shape = None if built is None else built.input_shape
        return {**settings, "input_shape": input_shape}, tensors

    def _restore(self, contents: StoredTable) -> None:
        super()._restore(contents)
        input_shape = contents.settings["input_shape"]
        if input_shape is None or self._given is not None:
            self.build(input_shape)
            return
        lengths = self._read_shape(input_shape)
        kept, names = list(self._kept_lengths(lengths).values()), _Moments._fields
        if any(contents.shape(name) != kept for name in names):
            raise ValueError(f"its moments do not have the shape {kept} of its features")
        stored = (known_numbers(self._kind, name, contents.copy(name), float64) for name in names)
        self._set_moments(lengths, _Moments(*stored))

    def _summary(self) -> str:
        return f"axis {self.axis}" + (", inverted" if self.invert else "")
