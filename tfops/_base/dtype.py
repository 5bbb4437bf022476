"""The DType class and its instances. `tfops.dtypes` is their public face."""

import functools
import operator
from typing import Any, TypeAlias

import numpy as np

from tfops._base.caching import cached_property
from tfops._base.loading import load_module

DTypeLike: TypeAlias = "DType | np.dtype[Any] | type | str | int"

BY_ENUM: dict[int, "DType"] = {}
_BY_NAME: dict[str, "DType"] = {}


class DType:
    """The type of a tensor's elements. There is one instance per type: see `as_dtype`."""

    _enum: int
    _name: str
    _kind: str  # NumPy's letters, with "q" for quantised and "O" for what is not a number.
    _bits: int

    def __new__(cls, type_enum: int) -> "DType":
        return as_dtype(type_enum)

    @property
    def name(self) -> str:
        return self._name

    @property
    def as_datatype_enum(self) -> int:
        """The number of this type in TensorFlow's `DataType` enum."""
        return self._enum

    @property
    def size(self) -> int:
        """Bytes per element, or 0 where that is not fixed."""
        return (self._bits + 7) // 8

    @property
    def base_dtype(self) -> "DType":
        return self

    @property
    def real_dtype(self) -> "DType":
        return _BY_NAME[f"float{self._bits // 2}"] if self.is_complex else self

    @property
    def is_bool(self) -> bool:
        return self._kind == "b"

    @property
    def is_integer(self) -> bool:
        return self._kind in "iu"

    @property
    def is_unsigned(self) -> bool:
        return self._kind == "u"

    @property
    def is_floating(self) -> bool:
        return self._kind == "f"

    @property
    def is_complex(self) -> bool:
        return self._kind == "c"

    @property
    def is_quantized(self) -> bool:
        return self._kind == "q"

    @property
    def is_numeric(self) -> bool:
        return self._kind not in "bO" and self._enum < _FIRST_EXPERIMENTAL

    @property
    def is_numpy_compatible(self) -> bool:
        return self._name not in ("resource", "variant")

    @cached_property
    def _array_dtype(self) -> np.dtype[Any]:
        """The dtype of the arrays that tensors of this type give."""
        if not self.is_numpy_compatible:
            raise TypeError(f"{self._name} has no NumPy type")
        if self._kind == "O":
            return np.dtype(object)
        if self._name == "bfloat16" or self._enum >= _FIRST_EXPERIMENTAL:
            ml_dtypes = load_module("ml_dtypes")  # Late, to keep our import quick.
            scalar_type: type[np.generic] = getattr(ml_dtypes, self._name)
            return np.dtype(scalar_type)
        return np.dtype(self._name.removeprefix("q"))

    @property
    def as_numpy_dtype(self) -> Any:
        if self.is_quantized:
            return np.dtype([(self._name, self._array_dtype)])
        return object if self is string else self._array_dtype.type

    @cached_property
    def _limits(self) -> tuple[Any, Any]:
        if self._kind in "bcO":
            raise TypeError(f"{self._name} has no smallest or largest value")
        if self._kind == "f":
            limits = load_module("ml_dtypes").finfo(self._array_dtype)
            return limits.min, limits.max
        if "uint" in self._name:
            return 0, 2**self._bits - 1
        return -(2 ** (self._bits - 1)), 2 ** (self._bits - 1) - 1

    @property
    def min(self) -> Any:
        return self._limits[0]

    @property
    def max(self) -> Any:
        return self._limits[1]

    def is_compatible_with(self, other: DTypeLike) -> bool:
        return self is as_dtype(other)

    def __eq__(self, other: Any) -> bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return self._enum

    def __repr__(self) -> str:
        return f"tf.{self._name}"

    def __str__(self) -> str:
        return f"<dtype: {self._name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return DType, (self._enum,)


def as_dtype(type_value: DTypeLike) -> DType:
    """Returns the DType for a DType, a name, a NumPy type or dtype, or an enum number."""
    found: DType | None = None
    if isinstance(type_value, DType):
        return type_value
    if isinstance(type_value, str):
        found = _BY_NAME.get(type_value)
    elif isinstance(type_value, np.dtype):
        found = of_array_dtype(type_value)
    elif isinstance(type_value, type):
        if type_value is float:
            return float32
        if type_value in (bool, object) or issubclass(type_value, np.generic):
            found = of_array_dtype(np.dtype(type_value))
    elif isinstance(type_value, int | np.integer) and not isinstance(type_value, bool):
        found = BY_ENUM.get(operator.index(type_value))
    if found is None:
        raise TypeError(f"{type_value!r} is not a tfops dtype")
    return found


@functools.lru_cache(maxsize=256)
def of_array_dtype(array_dtype: np.dtype[Any]) -> DType | None:
    if array_dtype.kind in "OSUT":
        return string
    if array_dtype.names is None:
        return _BY_NAME.get(array_dtype.name)
    found = _BY_NAME.get(array_dtype.names[0]) if array_dtype.names else None
    return found if found and found.is_quantized and found.as_numpy_dtype == array_dtype else None


def _define(enum: int, name: str, kind: str, bits: int) -> DType:
    dtype = BY_ENUM[enum] = _BY_NAME[name] = object.__new__(DType)
    dtype._enum, dtype._name, dtype._kind, dtype._bits = enum, name, kind, bits
    return dtype


float32 = _BY_NAME["float"] = _define(1, "float32", "f", 32)
float64 = _BY_NAME["double"] = _define(2, "float64", "f", 64)
int32 = _define(3, "int32", "i", 32)
uint8 = _define(4, "uint8", "u", 8)
int16 = _define(5, "int16", "i", 16)
int8 = _define(6, "int8", "i", 8)
string = _define(7, "string", "O", 0)
complex64 = _define(8, "complex64", "c", 64)
int64 = _define(9, "int64", "i", 64)
bool_ = _define(10, "bool", "b", 8)
qint8 = _define(11, "qint8", "q", 8)
quint8 = _define(12, "quint8", "q", 8)
qint32 = _define(13, "qint32", "q", 32)
bfloat16 = _define(14, "bfloat16", "f", 16)
qint16 = _define(15, "qint16", "q", 16)
quint16 = _define(16, "quint16", "q", 16)
uint16 = _define(17, "uint16", "u", 16)
complex128 = _define(18, "complex128", "c", 128)
float16 = _BY_NAME["half"] = _define(19, "float16", "f", 16)
resource = _define(20, "resource", "O", 0)
variant = _define(21, "variant", "O", 0)
uint32 = _define(22, "uint32", "u", 32)
uint64 = _define(23, "uint64", "u", 64)
_FIRST_EXPERIMENTAL = 24
float8_e5m2 = _define(24, "float8_e5m2", "f", 8)
float8_e4m3fn = _define(25, "float8_e4m3fn", "f", 8)
float8_e4m3fnuz = _define(26, "float8_e4m3fnuz", "f", 8)
float8_e4m3b11fnuz = _define(27, "float8_e4m3b11fnuz", "f", 8)
float8_e5m2fnuz = _define(28, "float8_e5m2fnuz", "f", 8)
int4 = _define(29, "int4", "i", 4)
uint4 = _define(30, "uint4", "u", 4)
int2 = _define(31, "int2", "i", 2)
uint2 = _define(32, "uint2", "u", 2)
float4_e2m1fn = _define(33, "float4_e2m1fn", "f", 4)
