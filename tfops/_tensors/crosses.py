"""Feature crosses, as `tfops.sparse` and `tfops.ragged` offer them."""

import operator
from collections.abc import Sequence
from typing import Any

from tfops._base.dtype import int64, string
from tfops._ops import ops
from tfops._tensors.composite import Composite, elementwise, read_rows
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._tensors.sparse_tensor import SparseTensor
from tfops._values.conversion import TensorLike, read_argument

_DEFAULT_HASH_KEY = 0xDECAFCAFFE
_KINDS = {RaggedTensor: "R", SparseTensor: "S"}  # The letters of RaggedCross. Dense is "D".


def _check_list(owner: str, inputs: Any) -> None:
    if not isinstance(inputs, list | tuple):
        raise TypeError(f"{owner}: `inputs` must be a list, but is {type(inputs).__name__}")


def _crossable(feature: Any) -> Any:
    if feature.dtype is string or feature.dtype is int64:
        return feature
    return elementwise(lambda values: ops.Cast(values, int64), feature)


def _signed(hash_key: int) -> int:
    key = operator.index(hash_key)
    return key - 2**64 if 2**63 <= key < 2**64 else key


def _lists_of_parts(sparse: Sequence[SparseTensor]) -> tuple[Any, Any, Any]:
    return [e.indices for e in sparse], [e.values for e in sparse], [e.dense_shape for e in sparse]


def _sparse_then_dense(owner: str, inputs: Sequence[Any]) -> tuple[Any, Any, Any, Any]:
    """The first four arguments of the sparse cross ops."""
    _check_list(owner, inputs)
    sparse, dense = [], []
    for each in inputs:
        if isinstance(each, SparseTensor):
            sparse.append(_crossable(each))
        elif isinstance(each, Composite):
            raise TypeError(f"{owner}: `inputs` holds a RaggedTensor, which needs ragged.cross")
        else:
            dense.append(_crossable(read_argument(owner, "inputs", each)))
    return *_lists_of_parts(sparse), dense


def cross(
    inputs: Sequence[Any], name: str | None = None, separator: TensorLike | None = None
) -> SparseTensor:
    """Gives each row every combination of its values in the inputs, joined as text.

    Args:
        inputs: Sparse and dense matrices with the same number of rows. Numbers are cast to int64.
            The sparse ones come first in each combination, wherever they stand in this list.
        name: Passed to op callbacks.
        separator: Stands between the values. The default is `_X_`.
    """
    parts = _sparse_then_dense("sparse.cross", inputs)
    crossed = ops.SparseCrossV2(*parts, b"_X_" if separator is None else separator, name)
    return SparseTensor._from_components(crossed)


def cross_hashed(
    inputs: Sequence[Any],
    num_buckets: int = 0,
    hash_key: int | None = None,
    name: str | None = None,
) -> SparseTensor:
    """As `cross`, with an int64 hash of each combination, modulo `num_buckets` unless that is 0.

    The number 4 and the string "4" hash differently. A `hash_key` of 0 means the default.
    """
    parts = _sparse_then_dense("sparse.cross_hashed", inputs)
    key = _signed(hash_key or _DEFAULT_HASH_KEY)
    crossed = ops.SparseCross(*parts, True, num_buckets, key, int64, int64, name)
    return SparseTensor._from_components(crossed)


def _read_feature(owner: str, position: int, given: Any) -> Any:
    argument = f"inputs[{position}]"
    feature: Any = given if isinstance(given, Composite) else read_rows(owner, argument, given)
    if feature.dtype is not string and not feature.dtype.is_integer:
        raise ValueError(
            f"{owner}: `{argument}` must be strings or integers, but is {feature.dtype.name}"
        )
    if isinstance(feature, RaggedTensor) and feature.ragged_rank != 1:
        raise ValueError(f"{owner}: `{argument}` must have rank 2, but has shape {feature.shape}")
    return _crossable(feature)


def _ragged_cross(
    owner: str, inputs: Sequence[Any], hashing: tuple[int, int] | None, name: str | None
) -> RaggedTensor:
    _check_list(owner, inputs)
    features: dict[str, list[Any]] = {"R": [], "S": [], "D": []}
    order = ""
    for position, given in enumerate(inputs):
        each = _read_feature(owner, position, given)
        kind = _KINDS.get(type(each), "D")
        features[kind].append(each)
        order += kind
    num_buckets, hash_key = hashing or (0, 0)
    indices, values, shapes = _lists_of_parts(features["S"])
    crossed = ops.RaggedCross(
        ragged_values=[each.values for each in features["R"]],
        ragged_row_splits=[each.row_splits for each in features["R"]],
        sparse_indices=indices,
        sparse_values=values,
        sparse_shape=shapes,
        dense_inputs=features["D"],
        input_order=order.encode(),
        hashed_output=hashing is not None,
        num_buckets=num_buckets,
        hash_key=hash_key,
        out_values_type=string if hashing is None else int64,
        out_row_splits_type=int64,
        name=name,
    )
    return RaggedTensor._from_components(crossed)


def ragged_cross(inputs: Sequence[Any], name: str | None = None) -> RaggedTensor:
    """Gives each row every combination of its values in the inputs, joined with `_X_`.

    `inputs` are ragged, sparse or dense matrices of strings or integers, with as many rows.
    """
    return _ragged_cross("ragged.cross", inputs, None, name)


def ragged_cross_hashed(
    inputs: Sequence[Any],
    num_buckets: int = 0,
    hash_key: int | None = None,
    name: str | None = None,
) -> RaggedTensor:
    """As `cross`, with an int64 hash of each combination, modulo `num_buckets` unless that is 0."""
    key = _signed(_DEFAULT_HASH_KEY if hash_key is None else hash_key)
    return _ragged_cross("ragged.cross_hashed", inputs, (num_buckets, key), name)


# Pickles and help() look for these under their names in `tfops.ragged`.
ragged_cross.__name__ = ragged_cross.__qualname__ = "cross"
ragged_cross_hashed.__name__ = ragged_cross_hashed.__qualname__ = "cross_hashed"
