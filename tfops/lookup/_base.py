"""What all table classes share: saving, pickling, and converting arguments."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, ParamSpec, TypeVar

import numpy as np

from tfops import errors, ops
from tfops._base.dtype import DType
from tfops._dispatch.context import context, with_elements
from tfops._graph.tracing import init_scope
from tfops._native import tables
from tfops._native.readers import read_common
from tfops._native.tensor import Tensor, array_view, owned
from tfops._ops.tables.lookup import _LookupTableFindWithMask
from tfops._storage import atomic_files, contents
from tfops._storage.contents import Contents
from tfops._values.conversion import TensorLike, naming, to_dtype

_P = ParamSpec("_P")
_R = TypeVar("_R")
_CLASS_OF_KIND: dict[str, type["Storable"]] = {}


@contextlib.contextmanager
def as_data_loss(label: str) -> Iterator[None]:
    """Whatever is wrong with stored bytes, it is one kind of error to the user."""
    try:
        yield
    except MemoryError:
        raise errors.ResourceExhaustedError(None, None, f"out of memory for {label}") from None
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        reason = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise errors.DataLossError(None, None, f"{label} is damaged: {reason}") from error


def at_once(method: Callable[_P, _R]) -> Callable[_P, _R]:
    """Runs a method's ops now, also while a function is being traced."""

    @functools.wraps(method)
    def run(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        with init_scope():
            return method(*arguments, **keywords)

    return run


class Storable:
    """A table's own fields are slots, so that `vars(table)` holds only what users added."""

    __slots__ = ("__dict__", "__weakref__")
    _kind: ClassVar[str]
    _can_be_mapped: ClassVar[bool] = False

    def __init_subclass__(cls, is_public: bool = False) -> None:
        """Files name a table by its public class, also if it is of a user's subclass."""
        if is_public:
            cls._kind = cls.__name__
            _CLASS_OF_KIND[cls._kind] = cls

    def _store(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """The settings and the tensors, `keys` and `values` first."""
        raise NotImplementedError

    def _restore(self, contents: Contents) -> None:
        raise NotImplementedError

    def _static_handle(self) -> Tensor | None:
        return None

    def _encode(self, *, with_index: bool) -> Iterator[Any]:
        handle = self._static_handle()
        if handle is not None:
            contents.verify_source(handle)
        return contents.encode(self._kind, *self._store(), handle if with_index else None)

    @at_once
    def _fill_from(self, contents: Contents) -> None:
        try:
            self._restore(contents)
        except (
            errors.FailedPreconditionError,
            errors.InvalidArgumentError,
            errors.NotFoundError,
        ) as error:
            raise ValueError(error.message) from error

    def save(self, path: atomic_files.Path) -> None:
        """Writes the table for `lookup.load`. A failure or a kill leaves an older file whole."""
        atomic_files.replace_file(path, self._encode(with_index=True))

    def __getstate__(self) -> tuple[bytes, dict[str, Any]]:
        return b"".join(self._encode(with_index=False)), vars(self)

    def __setstate__(self, state: tuple[bytes, dict[str, Any]]) -> None:
        label = "the pickled table"
        with as_data_loss(label):
            self._fill_from(Contents.from_bytes(state[0], label))
        vars(self).update(state[1])


def load(path: atomic_files.Path, mmap: bool = False, *, verify: bool = False) -> Any:
    """Opens a file that a table's `save` wrote, as a table of the same class.

    Args:
        path: The file.
        mmap: Uses a static table in place, so that processes share one copy and opening is quick.
            The file may then be replaced or deleted, but must not be changed or cut.
        verify: Checks the checksum with `mmap` too, which reads the whole file.
    """
    name = os.fsdecode(path)
    with as_data_loss(repr(name)):
        contents = atomic_files.read_file(name, in_place=mmap, verify=verify or not mmap)
        cls = _CLASS_OF_KIND[contents.kind]
        if cls._can_be_mapped or not mmap:
            table = object.__new__(cls)
            table._fill_from(contents)
            return table
    raise ValueError(
        f"lookup.load: `mmap` needs a static table, but the class in {name!r} is {cls._kind}"
    )


def convert(
    owner: str,
    argument: str,
    value: TensorLike,
    dtype: DType,
    mismatch: type[Exception] = ValueError,
) -> Tensor:
    """Casts literals and arrays without loss. A tensor of another dtype raises `mismatch`."""
    tensor = value if type(value) is Tensor else read_common(value, dtype._enum)
    if tensor is not None and tensor.dtype is dtype:
        return tensor
    with naming(owner, argument):
        if isinstance(value, Tensor) and value.dtype is not dtype:
            raise mismatch(f"expected a tensor of {dtype.name}, but it is {value.dtype.name}")
        return to_dtype(value, dtype)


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
    return owned(with_elements(convert(owner, argument, value, dtype)))


class Table(Storable):
    """A table behind one handle."""

    __slots__ = ("_default_value", "_handle", "_key_dtype", "_name", "_value_dtype")
    _key_rank: int = 0
    __iter__ = None  # Or Python would iterate for ever through `__getitem__`.

    def _attach(self, handle: Tensor, default_value: Tensor, name: str) -> None:
        table = tables.table_of(handle)
        self._handle, self._default_value, self._name = handle, default_value, name
        self._key_dtype, self._value_dtype = table.key_dtype, table.value_dtype
        if not isinstance(name, str):
            raise TypeError(f"{type(self).__name__}: `name` must be a string, but is {name!r}")
        if default_value.dtype is not table.value_dtype:
            raise TypeError(f"the default is {default_value.dtype.name} for a {table!r}")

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
        shape = self._default_value.shape.as_list() or ""
        return (
            f"<{type(self).__name__} {self._name!r}: {self._key_dtype.name} to "
            f"{self._value_dtype.name}{shape}, {int(tables.size(self._handle)):,} entries, "
            f"{self._details()}>"
        )
