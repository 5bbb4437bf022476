"""Turns a dict of feature specs into the arguments of ParseExampleV2."""

import copy
import itertools
from collections.abc import Mapping
from typing import Any

from tfops._base.dtype import DType, as_dtype, float32, int64, string
from tfops._base.errors import invalid_argument
from tfops._base.shape import TensorShape
from tfops._native.tensor import Tensor, array_view, kept
from tfops._ops import ops
from tfops._ops.arrays.common import zero
from tfops._ops.records.examples import DenseShapes
from tfops._ops.shape_rules import Dims
from tfops._tensors.feature_specs import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    SparseFeature,
    VarLenFeature,
)
from tfops._values.conversion import constant, own_argument

_OWNER = "parse_example"
_MOST_RECENT = 32
_NO_DEFAULT = {dtype: kept(constant([], dtype)) for dtype in (float32, int64, string)}
NO_NAMES = _NO_DEFAULT[string]


def index_keys(feature: SparseFeature) -> list[str]:
    return [feature.index_key] if isinstance(feature.index_key, str) else list(feature.index_key)


def _refusal(key: str, fault: str) -> ValueError:
    return ValueError(f"{_OWNER}: the feature {key!r} {fault}")


def _value_dtype(key: str, feature: Any) -> DType:
    if feature.dtype is None:
        raise _refusal(key, "has no dtype")
    dtype = as_dtype(feature.dtype)
    if dtype not in _NO_DEFAULT:
        raise invalid_argument(
            f"{_OWNER}: the feature {key!r} is {dtype.name}, but a tf.Example holds only float32, "
            "int64 and string; parse one of those and cast it"
        )
    return dtype


def _known_shape(key: str, feature: Any) -> tuple[int, ...]:
    shape = TensorShape(feature.shape)
    if not shape.is_fully_defined():
        raise _refusal(
            key,
            f"needs a fully known shape, but has {shape}; "
            "a FixedLenSequenceFeature adds a first axis of any length",
        )
    return tuple(shape)


def _default(key: str, value: Any, dtype: DType, shape: tuple[int, ...]) -> Tensor:
    tensor = own_argument(_OWNER, f"features[{key!r}].default_value", value, dtype)
    if tensor.dtype is not dtype:
        raise _refusal(key, f"is {dtype.name}, but its default is {tensor.dtype.name}")
    count = tensor.shape.num_elements()
    if tensor.shape._dims == shape or (count == 0 and isinstance(value, Tensor)):
        return tensor
    if count not in (None, TensorShape(shape).num_elements()):
        raise invalid_argument(
            f"{_OWNER}: the feature {key!r} needs a default of shape {shape}, "
            f"but has one of shape {tensor.shape}"
        )
    if type(tensor) is Tensor:  # It may be kept, so it must not become part of a trace.
        return constant(array_view(tensor).reshape(shape), dtype)
    return ops.Reshape(tensor, constant(shape, int64))


def _is_plain(value: Any) -> bool:
    """Whether `==` with a deep copy would show any change to it."""
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(
        value, int | float | str | bytes | type | DType | TensorShape
    )


class FeatureRequest:
    """The keys to read from each record, by the form that the op gives them."""

    def __init__(self, features: Mapping[str, Any]) -> None:
        self.sparse: dict[str, DType] = {}
        self.dense: dict[str, tuple[Dims, Tensor]] = {}
        self.ragged: dict[str, DType] = {}
        for key in features:
            if not isinstance(key, str | bytes):
                raise TypeError(f"{_OWNER}: a key of `features` is {key!r}, and not a string")
        for key in sorted(features):
            self._add(key, features[key])
        forms = self.sparse, self.dense, self.ragged
        # TensorFlow's order, on which `stack(list(parsed.values()))` depends.
        listed = dict.fromkeys(itertools.chain(*forms, sorted(features)))
        self.result_keys = [key for key in listed if key in features]
        self.arguments: tuple[Any, ...] = (
            *(kept(constant(list(keys), string)) for keys in forms),
            [
                kept(default) if type(default) is Tensor else default
                for _, default in self.dense.values()
            ],
            len(self.sparse),
            list(self.sparse.values()),
            list(self.ragged.values()),
            [int64] * len(self.ragged),
            DenseShapes(shape for shape, _ in self.dense.values()),
        )

    def _add(self, key: str, feature: Any) -> None:
        if isinstance(feature, FixedLenFeature | FixedLenSequenceFeature):
            self._ask(self.dense, key, self._shape_and_default(key, feature))
        elif isinstance(feature, VarLenFeature):
            self._ask(self.sparse, key, _value_dtype(key, feature))
        elif isinstance(feature, SparseFeature):
            if not feature.index_key or not feature.value_key:
                raise _refusal(key, "needs an `index_key` and a `value_key`")
            for index_key in sorted(index_keys(feature)):
                self._ask(self.sparse, index_key, int64)
            self._ask(self.sparse, feature.value_key, _value_dtype(key, feature))
        elif isinstance(feature, RaggedFeature):
            self._ask(self.ragged, feature.value_key or key, feature.dtype)
            for partition in feature.partitions:
                if not isinstance(partition, RaggedFeature.UniformRowLength):
                    self._ask(self.ragged, partition.key, int64)
        else:
            raise _refusal(key, f"must be a spec of tfops.io, but is {feature!r}")

    @staticmethod
    def _shape_and_default(key: str, feature: Any) -> tuple[Dims, Tensor]:
        dtype, shape = _value_dtype(key, feature), _known_shape(key, feature)
        value = feature.default_value
        if isinstance(feature, FixedLenFeature):
            default = _NO_DEFAULT[dtype] if value is None else _default(key, value, dtype, shape)
            return shape, default
        if not feature.allow_missing:
            raise _refusal(key, "is a FixedLenSequenceFeature, which needs `allow_missing=True`")
        return (None, *shape), zero(dtype) if value is None else _default(key, value, dtype, ())

    def _ask(self, form: dict[str, Any], key: str, how: Any) -> None:
        """Several ragged or sparse features may share a key, if they read it in one way."""
        forms = self.sparse, self.dense, self.ragged
        if any(key in each and (each is not form or each[key] != how) for each in forms):
            raise _refusal(key, "is parsed in two different ways")
        form[key] = how


# By the identities of the keys and specs: those, which stay alive, a deep copy, and the request.
_recent: dict[tuple[int, ...], tuple[Any, Any, FeatureRequest]] = {}


def request_for(features: Mapping[str, Any]) -> FeatureRequest:
    """Making one costs more than parsing a hundred records, so recent ones are kept."""
    if not isinstance(features, Mapping) or not features:
        raise ValueError(f"{_OWNER}: `features` must be a dict of specs, but is {features!r}")
    parts = (*features, *features.values())
    identities = tuple(map(id, parts))
    _, copied, request = _recent.get(identities, (None, None, None))
    if request is None or copied != parts:
        request = FeatureRequest(features)
        if _is_plain(parts):
            if len(_recent) >= _MOST_RECENT:
                _recent.clear()
            _recent[identities] = parts, copy.deepcopy(parts), request
    return request
