"""What the classes of lookup tables share."""

from typing import Any

from tfops import ops
from tfops._base import errors
from tfops._base.dtype import DType
from tfops._native import tables
from tfops._native.tensor import Tensor
from tfops._ops.tables.lookup import _LookupTableFindWithMask
from tfops._storage.storable import Storable
from tfops._tensors.table_arguments import one_key
from tfops._values.conversion import TensorLike
from tfops._values.spec import contents_of


def _dtypes_of(handle: Tensor) -> tuple[DType, DType]:
    """Those of the keys and the values, also of a table that a traced function is yet to make."""
    contents = contents_of(handle)
    assert contents is not None
    assert contents.key is not None
    return contents.key.dtype, contents.value.dtype


class Table(Storable):
    """A table behind one handle."""

    __slots__ = ("_default_value", "_handle", "_key_dtype", "_name", "_value_dtype")
    _key_rank: int = 0
    __iter__ = None  # Or Python would iterate for ever through `__getitem__`.

    def _attach(self, handle: Tensor, default_value: Tensor, name: str) -> None:
        self._handle, self._default_value, self._name = handle, default_value, name
        self._key_dtype, self._value_dtype = _dtypes_of(handle)
        if not isinstance(name, str):
            raise TypeError(f"{type(self).__name__}: `name` must be a string, but is {name!r}")
        if default_value.dtype is not self._value_dtype:
            raise TypeError(
                f"the default is {default_value.dtype.name} for values of {self._value_dtype.name}"
            )

    @property
    def key_dtype(self) -> DType:
        return self._key_dtype

    @property
    def value_dtype(self) -> DType:
        return self._value_dtype

    @property
    def name(self) -> str:
        return self._name

    @property
    def resource_handle(self) -> Tensor:
        """The handle that the raw ops take."""
        return self._handle

    def size(self, name: str | None = None) -> Tensor:
        """The number of entries, as an int64 scalar."""
        return ops.lookup_table_size_v2(self._handle, name)

    def _export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        keys, values = ops.lookup_table_export_v2(
            self._handle, self._key_dtype, self._value_dtype, name
        )
        return keys, values

    def _store(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        keys, values = tables.export(self._handle)
        tensors = {"keys": keys, "values": values, "default_value": self._default_value}
        return {"name": self._name}, tensors

    def __getitem__(self, keys: TensorLike) -> Any:
        return self.lookup(keys)  # type: ignore[attr-defined]

    def __contains__(self, key: TensorLike) -> bool:
        """Whether one key is in the table. What could not be a key is not."""
        keys = one_key(key, self._key_dtype, self._key_rank)
        if keys is None:
            return False
        try:
            batch = keys[None] if keys.ndim else keys
            return bool(_LookupTableFindWithMask(self._handle, batch, self._default_value).found)
        except errors.InvalidArgumentError:  # A dense table's sentinel.
            return False

    def _details(self) -> str:
        return f"default {self._default_value.numpy()}"

    def __repr__(self) -> str:
        if type(self._handle) is not Tensor:
            return f"<{type(self).__name__} {self._name!r}, which a traced function makes>"
        shape = self._default_value.shape.as_list() or ""
        return (
            f"<{type(self).__name__} {self._name!r}: {self._key_dtype.name} to "
            f"{self._value_dtype.name}{shape}, {int(tables.size(self._handle)):,} entries, "
            f"{self._details()}>"
        )
