"""What is known of row splits, and what they must be. This declares no op."""

from typing import Any

import numpy as np

from tfops._base.dtype import DType, int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._native.tensor import Tensor


def check_splits(splits: Any, count: int) -> None:
    is_vector = splits.dtype == np.int64 and splits.ndim == 1 and len(splits) > 0
    if not is_vector or splits[0] != 0 or splits[-1] != count or (splits[1:] < splits[:-1]).any():
        raise invalid_argument(
            f"the row splits of a RaggedTensor must rise from 0 to the number of values, {count}, "
            f"but are {splits}"
        )


def row_count(splits: Tensor) -> int | None:
    length: int | None = splits.shape.num_elements()
    return length - 1 if length else None


def splits_spec(rows: int | None, dtype: DType = int64) -> TensorSpec:
    """A negative count is as good as unknown, since the kernel will refuse it."""
    return TensorSpec([None if rows is None or rows < 0 else rows + 1], dtype)
