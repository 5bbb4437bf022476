"""The layers that learn nothing: Hashing, HashedCrossing and CategoryEncoding."""

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

from tfops import sparse
from tfops._base.dtype import as_dtype, int32, int64, string
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._tensors.casting import cast
from tfops._tensors.composite import Composite, elementwise
from tfops._values.conversion import TensorLike, naming, to_dtype
from tfops.keras._inputs import read_input, read_numbers
from tfops.lookup._encoding import encode
from tfops.lookup._layer import Layer, Setting, current_mode, plain, read_salt


class _HashingSettings(NamedTuple):
    num_bins: int
    salt: list[int] | None
    mask_value: Any
    output_mode: str
    sparse: bool


class Hashing(Layer, is_public=True):
    """Hashes strings, and integers by their decimal text, to `num_bins` ids.

    Args:
        num_bins: The number of ids, that of `mask_value` included.
        mask_value: An input that gets the id 0, which no other then gets.
        salt: One integer or two, the key of SipHash. Without it the hash is FarmHash.
        output_mode: "int", "one_hot", "multi_hot" or "count".
        sparse: Gives an encoding as a SparseTensor.
        **kwargs: `name`, and the `dtype` of the result.
    """

    __slots__ = ("_settings",)
    num_bins = Setting()
    mask_value = Setting()
    salt = Setting()
    output_mode = Setting()
    sparse = Setting()

    def __init__(
        self,
        num_bins: int,
        mask_value: Any = None,
        salt: int | Sequence[int] | None = None,
        output_mode: str = "int",
        sparse: bool = False,
        **kwargs: Any,
    ) -> None:
        self._check_mode(output_mode, ("int", "one_hot", "multi_hot", "count"), sparse)
        if output_mode == "int" and kwargs.get("dtype") is None:
            kwargs["dtype"] = int64
        super().__init__(**kwargs)
        fits_mode = output_mode != "int" or self._compute_dtype in (int32, int64)
        self._require("dtype", self.dtype, fits_mode, "int32 or int64 in the mode 'int'")
        mask_value = plain(mask_value)
        is_one_value = isinstance(mask_value, str | bytes | numbers.Real | None)
        self._require("mask_value", mask_value, is_one_value, "a string or a number")
        self._settings = _HashingSettings(
            num_bins=self._integer("num_bins", num_bins, 1, 2**63 - 1),
            salt=self._read_key(salt),
            mask_value=mask_value,
            output_mode=output_mode,
            sparse=bool(sparse),
        )

    def _read_key(self, salt: Any) -> list[int] | None:
        with naming(self._kind, "salt"):
            key = read_salt(salt)
        is_sound = key is None or (len(key) == 2 and all(-(2**63) <= each < 2**63 for each in key))
        self._require("salt", salt, is_sound, "one int64 or two")
        return key

    def _hash(self, values: Tensor, bins: int) -> Tensor:
        if values.dtype.is_floating:
            values = cast(values, int64)
        if values.dtype is not string:
            values = ops.AsString(values)
        if self._settings.salt is None:
            return ops.StringToHashBucketFast(values, bins)
        return ops.StringToHashBucketStrong(values, bins, self._settings.salt)

    def _ids(self, values: Tensor) -> Tensor:
        bins, mask_value = self._settings.num_bins, self._settings.mask_value
        if mask_value is None or bins == 1:
            return self._hash(values, bins)
        with naming(self._kind, "mask_value"):
            mask = to_dtype(mask_value, values.dtype)
        return ops.SelectV2(ops.Equal(values, mask), 0, self._hash(values, bins - 1) + 1)

    def call(self, inputs: TensorLike) -> Any:
        settings = self._settings
        ids = elementwise(self._ids, read_input(self._kind, "inputs", inputs))
        is_one_hot = settings.output_mode == "one_hot" and isinstance(ids, Tensor)
        if is_one_hot and (ids.shape.rank or 0) > 1 and ids.shape[-1] == 1:
            ids = ops.Squeeze(ids, [-1])  # Keras drops one such axis here, and one when it encodes.
        return encode(
            ids,
            settings.output_mode,
            settings.num_bins,
            as_sparse=settings.sparse,
            dtype=as_dtype(self.dtype),
        )

    def _arguments(self) -> dict[str, Any]:
        return self._settings._asdict()

    def _summary(self) -> str:
        return f"{self.num_bins:,} bins, mode {self.output_mode!r}"


class _CrossingSettings(NamedTuple):
    num_bins: int
    output_mode: str
    sparse: bool


class HashedCrossing(Layer, is_public=True):
    """Hashes each row of two or more columns of strings or integers to one of `num_bins` ids.

    The columns have one shape: `[]`, `[batch]` or `[batch, 1]`. `output_mode` is "int" or
    "one_hot", and `sparse` gives the latter as a SparseTensor.
    """

    __slots__ = ("_settings",)
    num_bins = Setting()
    output_mode = Setting()
    sparse = Setting()

    def __init__(
        self,
        num_bins: int,
        output_mode: str = "int",
        sparse: bool = False,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        self._check_mode(output_mode, ("int", "one_hot"), sparse=False)  # "int" ignores `sparse`.
        if output_mode == "int" and dtype is None:
            dtype = int64
        super().__init__(name=name, dtype=dtype, **kwargs)
        bins = self._integer("num_bins", num_bins, 1, 2**63 - 1)
        self._settings = _CrossingSettings(bins, output_mode, bool(sparse))

    def _columns(self, inputs: Any) -> list[Tensor]:
        are_several = isinstance(inputs, list | tuple) and len(inputs) > 1
        self._require("inputs", inputs, are_several, "a list of two columns or more")
        columns = [read_input(self._kind, "inputs", each) for each in inputs]
        for column in columns:
            shape, dtype = column.shape, column.dtype
            self._require("inputs", column, not isinstance(column, Composite), "dense")
            self._require("inputs", dtype, dtype.is_integer or dtype is string, "integers or text")
            is_column = shape.rank in (0, 1) or (shape.rank == 2 and shape[1] == 1)
            self._require("inputs", shape, is_column, "of shape [], [batch] or [batch, 1]")
            if not shape.is_compatible_with(columns[0].shape):
                raise ValueError(
                    f"{self._kind}: `inputs` must have one shape, but have {columns[0].shape} "
                    f"and {shape}"
                )
        return columns

    def call(self, inputs: Sequence[TensorLike]) -> Any:
        columns, (bins, mode, as_sparse) = self._columns(inputs), self._settings
        matrices = [ops.Reshape(column, [-1, 1]) for column in columns]
        ids = ops.Reshape(sparse.cross_hashed(matrices, bins).values, ops.Shape(columns[0]))
        return encode(ids, mode, bins, as_sparse=as_sparse, dtype=self._compute_dtype)

    def _common_arguments(self) -> dict[str, Any]:
        return {"name": self.name, "dtype": self.dtype}

    def _arguments(self) -> dict[str, Any]:
        return self._settings._asdict()

    def _summary(self) -> str:
        return f"{self.num_bins:,} bins, mode {self.output_mode!r}"


class _EncodingSettings(NamedTuple):
    num_tokens: int
    output_mode: str
    sparse: bool


class CategoryEncoding(Layer, is_public=True):
    """Turns ids into vectors of length `num_tokens`. A greater id is left out.

    `output_mode` is "one_hot", with a vector for each id, or "multi_hot" or "count", with one for
    each row. `sparse` gives a SparseTensor.
    """

    __slots__ = ("_settings",)
    num_tokens = Setting()
    output_mode = Setting()
    sparse = Setting()

    def __init__(
        self,
        num_tokens: int | None = None,
        output_mode: str = "multi_hot",
        sparse: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        mode = current_mode(output_mode)
        self._check_mode(mode, ("one_hot", "multi_hot", "count"), sparse)
        count = self._integer("num_tokens", num_tokens, 1)
        self._settings = _EncodingSettings(count, mode, bool(sparse))

    def call(self, inputs: TensorLike, count_weights: TensorLike | None = None) -> Any:
        """In the mode "count", `count_weights` has the shape of `inputs` and is summed."""
        depth, mode, as_sparse = self._settings
        ids = read_numbers(self._kind, "inputs", inputs)
        if ids.dtype is not int32:
            ids = cast(ids, int64)
        weights = None
        if count_weights is not None:
            self._require("output_mode", mode, mode == "count", "'count' with `count_weights`")
            weights = read_numbers(self._kind, "count_weights", count_weights, self._compute_dtype)
            weights = cast(weights, self._compute_dtype)
        dtype = as_dtype(self.dtype)
        return encode(ids, mode, depth, as_sparse=as_sparse, dtype=dtype, count_weights=weights)

    def _arguments(self) -> dict[str, Any]:
        return self._settings._asdict()

    def _summary(self) -> str:
        return f"{self.num_tokens:,} tokens, mode {self.output_mode!r}"
