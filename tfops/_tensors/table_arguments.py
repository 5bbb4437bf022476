"""Converts the keys and values that the methods of tables take."""

import numpy as np

from tfops._base.dtype import DType
from tfops._dispatch.context import context, with_elements
from tfops._native.readers import read_common
from tfops._native.tensor import Tensor, array_view, kept
from tfops._tensors.composite import as_rows
from tfops._values.conversion import TensorLike, naming, to_dtype
from tfops._values.ragged_values import UnevenLists


def convert(
    owner: str,
    argument: str,
    value: TensorLike,
    dtype: DType,
    mismatch: type[Exception] = ValueError,
    may_be_ragged: bool = False,
) -> Tensor:
    """Casts literals and arrays without loss. A tensor of another dtype raises `mismatch`.

    With `may_be_ragged`, a column of uneven lists gives a ragged tensor, which a lookup's op takes.
    """
    tensor = value if type(value) is Tensor else read_common(value, dtype._enum)
    if tensor is not None and tensor.dtype is dtype:
        return tensor
    with naming(owner, argument):
        if isinstance(value, Tensor) and value.dtype is not dtype:
            raise mismatch(f"expected a tensor of {dtype.name}, but it is {value.dtype.name}")
        try:
            return to_dtype(value, dtype)
        except UnevenLists as error:
            if not may_be_ragged:
                raise
            return as_rows(value, error, dtype)  # type: ignore[no-any-return]


def one_key(key: TensorLike, dtype: DType, rank: int = 0) -> Tensor | None:
    """For `in`: the key of `dtype` that equals `key`, or None if there can be none."""
    if not context().executing_eagerly():
        raise TypeError("`in` gives a Python bool, so it cannot be traced")
    plain = array_view(key) if isinstance(key, Tensor) and key.dtype.is_numeric else key
    try:
        tensor = to_dtype(np.float64(plain) if isinstance(plain, float) else plain, dtype)
    except (TypeError, ValueError):
        return None
    if tensor.ndim != rank:
        raise TypeError(f"`in` takes one key, but got the shape {tensor.shape}")
    return tensor


def keep(owner: str, argument: str, value: TensorLike, dtype: DType) -> Tensor:
    """As `convert`, for a value that a table holds on to."""
    return kept(with_elements(convert(owner, argument, value, dtype)))
