"""Discretization: numbers to the ids of the ranges that they fall in."""

import itertools
import numbers
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tfops._base.dtype import float32, float64, int32, int64
from tfops._graph.tracing import at_once
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._storage.stored_table import StoredTable
from tfops._tensors.casting import cast
from tfops._tensors.composite import elementwise
from tfops._values.conversion import TensorLike, constant
from tfops.keras._inputs import known_numbers, read_numbers
from tfops.keras._quantiles import Sketch
from tfops.lookup import _batches
from tfops.lookup._configs import CustomObjects
from tfops.lookup._encoding import encode
from tfops.lookup._layer import Layer, Setting


class _Settings(NamedTuple):
    num_bins: int | None
    epsilon: float
    output_mode: str
    sparse: bool


class Discretization(Layer, is_public=True):
    """Gives each number the count of the boundaries that are at most that number.

    Args:
        bin_boundaries: Ascending numbers. Give either these or `num_bins`.
        num_bins: How many equally full bins `adapt` is to find.
        epsilon: The share of the data by which a learnt boundary may be off.
        output_mode: "int", "one_hot", "multi_hot" or "count".
        sparse: Gives an encoding as a SparseTensor.
        dtype: That of an encoding. Ids are int32, and floats are compared as float32.
        name: The layer's name.
    """

    __slots__ = ("_boundaries", "_settings", "_sketch")
    num_bins = Setting()
    epsilon = Setting()
    output_mode = Setting()
    sparse = Setting()

    def __init__(
        self,
        bin_boundaries: TensorLike | None = None,
        num_bins: int | None = None,
        epsilon: float = 0.01,
        output_mode: str = "int",
        sparse: bool = False,
        dtype: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        self._check_mode(output_mode, ("int", "one_hot", "multi_hot", "count"), sparse)
        if (bin_boundaries is None) == (num_bins is None):
            raise ValueError(f"{self._kind}: give exactly one of `bin_boundaries` and `num_bins`")
        is_share = isinstance(epsilon, numbers.Real) and 0 < epsilon <= 1
        self._require("epsilon", epsilon, is_share, "above 0 and at most 1")
        bins = None if num_bins is None else self._integer("num_bins", num_bins, 1)
        self._settings = _Settings(bins, float(epsilon), output_mode, bool(sparse))
        self._sketch = Sketch()
        self.bin_boundaries = bin_boundaries

    @property
    def bin_boundaries(self) -> Any:
        """A list, or None before `adapt`."""
        return None if self._boundaries is None else list(self._boundaries)

    @bin_boundaries.setter
    def bin_boundaries(self, boundaries: TensorLike | None) -> None:
        self._boundaries = None if boundaries is None else self._read_boundaries(boundaries)

    @at_once
    def _read_boundaries(self, given: TensorLike) -> tuple[float, ...]:
        found = known_numbers(self._kind, "bin_boundaries", given, float64).astype(np.float64)
        self._require("bin_boundaries", given, found.ndim == 1, "a list of numbers")
        ascend = np.all(found[:-1] <= found[1:]) and not np.isnan(found).any()
        self._require("bin_boundaries", given, ascend, "in ascending order, with no NaN")
        return tuple(found.tolist())

    def _add(self, sketch: Sketch, batch: Any) -> Sketch:
        self._require("num_bins", None, self.num_bins is not None, "set, to adapt")
        if isinstance(batch, list | tuple) and batch:  # Keras takes any list for (features, ...).
            batch = batch[0]
        values = known_numbers(self._kind, "data", batch, float32)
        if np.isnan(values).any():
            raise ValueError(f"{self._kind}: `data` holds NaN, which belongs in no bin")
        return sketch.with_batch(values, self.epsilon)

    def _learn(self, sketch: Sketch) -> None:
        if not len(sketch.values):
            raise ValueError(f"{self._kind}: `data` holds no numbers")
        self.bin_boundaries, self._sketch = sketch.boundaries(self.num_bins), sketch

    @at_once
    def adapt(self, data: Any, steps: int | None = None) -> None:
        """Learns the boundaries from an array, or from the first `steps` batches of an iterable.

        As in Keras, a list is an iterable, and only the first item of a list in it counts.
        """
        batches: Iterable[Any] = [data]
        if isinstance(data, list | tuple):
            batches = itertools.islice(data, steps)
        elif not _batches.is_one_value(data):
            batches = _batches.features_of(self._kind, data, steps)
        sketch = Sketch()
        for batch in batches:
            sketch = self._add(sketch, batch)
        self._learn(sketch)

    @at_once
    def update_state(self, data: Any) -> None:
        """Takes in one more batch, for `finalize_state`."""
        self._sketch = self._add(self._sketch, data)

    def finalize_state(self) -> None:
        """Sets the boundaries from all the batches since `reset_state`."""
        if len(self._sketch.values):
            self._learn(self._sketch)

    def reset_state(self) -> None:
        self._sketch = Sketch()

    def _comparable(self, values: Tensor) -> Any:
        """Keras rounds floats to float32, whatever the layer's dtype."""
        if values.dtype is int32:
            return values
        return cast(values, float32 if values.dtype.is_floating else int64)

    def call(self, inputs: TensorLike) -> Any:
        boundaries, settings = self._boundaries, self._settings
        if boundaries is None:
            raise ValueError(f"{self._kind} has no boundaries; call `adapt` first")
        values = read_numbers(self._kind, "inputs", inputs)
        ids = elementwise(lambda each: ops.Bucketize(self._comparable(each), boundaries), values)
        if settings.output_mode == "int":
            return ids
        mode, depth = settings.output_mode, len(boundaries) + 1
        return encode(ids, mode, depth, as_sparse=settings.sparse, dtype=self._compute_dtype)

    def _common_arguments(self) -> dict[str, Any]:
        return {"name": self.name, "dtype": self.dtype}

    def _arguments(self) -> dict[str, Any]:
        return {"bin_boundaries": self.bin_boundaries, **self._settings._asdict()}

    @classmethod
    def _from_arguments(
        cls, arguments: dict[str, Any], custom_objects: CustomObjects
    ) -> "Discretization":
        arguments.pop("trainable", None)  # Keras 2 wrote it.
        # An adapted layer has both `num_bins` and boundaries, which the constructor refuses.
        learnt = arguments.pop("bin_boundaries", None) if arguments.get("num_bins") else None
        layer = cls(**arguments)
        if learnt is not None:
            layer.bin_boundaries = learnt
        return layer

    def _store(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        config = {"name": self.name, "dtype": self._policy, **self._settings._asdict()}
        if self._boundaries is None:
            return {"config": config}, {}
        return {"config": config}, {"bin_boundaries": constant(self._boundaries, float64)}

    def _restore(self, contents: StoredTable) -> None:
        config = contents.settings["config"]
        has_boundaries = contents.has("bin_boundaries")
        boundaries = array_view(contents.copy("bin_boundaries")) if has_boundaries else None
        Discretization.__init__(self, boundaries if config["num_bins"] is None else None, **config)
        self.bin_boundaries = boundaries

    def _summary(self) -> str:
        boundaries = self._boundaries
        bins = "no boundaries" if boundaries is None else f"{len(boundaries) + 1:,} bins"
        return f"{bins}, mode {self.output_mode!r}"
