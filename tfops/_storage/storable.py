"""Saving, pickling and loading, which all table classes share."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from tfops._base import errors
from tfops._base.loading import load_module
from tfops._graph.tracing import at_once
from tfops._native.tensor import Tensor
from tfops._storage import atomic_files
from tfops._storage.stored_table import StoredTable, encode, verify_source
from tfops._storage.table_files import open_table

# The public path of the class that each kind of file holds.
_CLASS_OF_KIND = {
    "CategoryEncoding": "tfops.keras.layers.CategoryEncoding",
    "DenseHashTable": "tfops.lookup.experimental.DenseHashTable",
    "Discretization": "tfops.keras.layers.Discretization",
    "EmbeddingTable": "tfops.lookup.EmbeddingTable",
    "FrozenEmbeddingTable": "tfops.lookup.FrozenEmbeddingTable",
    "HashedCrossing": "tfops.keras.layers.HashedCrossing",
    "Hashing": "tfops.keras.layers.Hashing",
    "IntegerLookup": "tfops.lookup.IntegerLookup",
    "MutableHashTable": "tfops.lookup.experimental.MutableHashTable",
    "Normalization": "tfops.keras.layers.Normalization",
    "StaticHashTable": "tfops.lookup.StaticHashTable",
    "StaticVocabularyTable": "tfops.lookup.StaticVocabularyTable",
    "StringLookup": "tfops.lookup.StringLookup",
    "TextVectorization": "tfops.keras.layers.TextVectorization",
}


@contextlib.contextmanager
def as_data_loss(label: str) -> Iterator[None]:
    """Whatever is wrong with stored bytes, it is one kind of error to the user."""
    try:
        yield
    except MemoryError:
        raise errors.ResourceExhaustedError(None, None, f"out of memory for {label}") from None
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        reason = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise errors.DataLossError(None, None, f"{label} is damaged: {reason}") from error


class Storable:
    """A table's own fields are slots, so that `vars(table)` holds only what users added."""

    __slots__ = ("__dict__", "__weakref__")
    _kind: ClassVar[str]
    _can_be_mapped: ClassVar[bool] = False

    def __init_subclass__(cls, is_public: bool = False) -> None:
        """Files name a table by its public class, also if it is of a user's subclass."""
        if is_public:
            cls._kind = cls.__name__

    def _store(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """The settings and the tensors, `keys` and `values` first."""
        raise NotImplementedError

    def _restore(self, contents: StoredTable) -> None:
        raise NotImplementedError

    def _find_functions(self, custom_objects: Mapping[str, Any] | None) -> None:
        """After `_restore`, takes the functions that a file only names."""

    def _static_handle(self) -> Tensor | None:
        return None

    def _format_version(self) -> int:
        return 1

    def _encode(self, *, with_index: bool) -> Iterator[Any]:
        handle = self._static_handle()
        if handle is not None and type(handle) is not Tensor:
            raise TypeError(
                f"{self._kind}: cannot store a table that has entries only when the function runs"
            )
        settings, tensors = self._store()  # First, since it notices an overwritten mapped file.
        if handle is not None:
            verify_source(handle)
        indexed = handle if with_index else None
        return encode(self._kind, settings, tensors, indexed, self._format_version())

    @at_once
    def _fill_from(self, contents: StoredTable) -> None:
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
            self._fill_from(StoredTable.from_bytes(state[0], label))
        vars(self).update(state[1])


def _class_of(contents: StoredTable, name: str) -> type[Storable]:
    if contents.kind not in _CLASS_OF_KIND:
        contents.verify()  # A mapped file has not been checked, and the name may be damaged.
        message = f"{name!r} holds a {contents.kind!r}, which this tfops lacks; upgrade tfops"
        raise errors.UnimplementedError(None, None, message)
    module, _, class_name = _CLASS_OF_KIND[contents.kind].rpartition(".")
    cls: type[Storable] = getattr(load_module(module), class_name)
    return cls


def load(
    path: atomic_files.Path,
    mmap: bool = False,
    *,
    verify: bool = False,
    custom_objects: Mapping[str, Any] | None = None,
) -> Any:
    """Opens a file that the `save` of a table or a layer wrote, as one of the same class.

    Args:
        path: The file.
        mmap: Uses a static or a frozen table in place, so that processes share one copy and opening
            is quick. The file may then be replaced or deleted, but must not be changed or cut.
        verify: Checks the checksum with `mmap` too, which reads the whole file.
        custom_objects: By name, the functions that a TextVectorization was given.
    """
    name = os.fsdecode(path)
    opened = open_table(name, in_place=mmap, verify=verify or not mmap)
    with as_data_loss(repr(name)), opened as contents:
        cls = _class_of(contents, name)
        table, is_refused = object.__new__(cls), mmap and not cls._can_be_mapped
        if not is_refused:
            table._fill_from(contents)
    if is_refused:  # Out here, since the file is not damaged.
        raise ValueError(
            f"lookup.load: `mmap` needs a static table or a frozen one, but the class in {name!r} "
            f"is {cls._kind}"
        )
    table._find_functions(custom_objects)
    return table
