"""FrozenEmbeddingTable."""

from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from tfops._base.checks import checked_integer
from tfops._base.dtype import DType, as_dtype, float32, int32, int64, string, uint8
from tfops._base.errors import InvalidArgumentError, invalid_argument
from tfops._dispatch.context import with_elements
from tfops._embedding.reading import ReadableEmbeddings
from tfops._embedding.settings import LARGEST_DIM
from tfops._graph.tracing import at_once
from tfops._native import embedding
from tfops._native.embedding import FrozenEngine
from tfops._native.readers import from_array
from tfops._native.resources import new_handle
from tfops._native.tensor import Tensor, array_view
from tfops._ops.tables.embedding_rows import Rows
from tfops._storage.storable import Storable
from tfops._storage.stored_table import StoredTable
from tfops._tensors.table_arguments import convert
from tfops._values.conversion import TensorLike, read_argument

Form: TypeAlias = Literal["float32", "float16", "bfloat16", "int8", "int4"]
FORMS = get_args(Form)  # In the order of the enum in csrc/embedding/run_sums.h.

_OWNER = "FrozenEmbeddingTable"
_KEY_DTYPES = int32, int64, string


def checked_form(form: Any) -> int:
    if not isinstance(form, str) or form not in FORMS:
        listed = ", ".join(f'"{each}"' for each in FORMS)
        raise ValueError(f"{_OWNER}: `form` must be one of {listed}, but is {form!r}")
    return FORMS.index(form)


def _read_keys(keys: TensorLike) -> Tensor:
    """Integers that have no dtype of their own are int64."""
    tensor = read_argument(_OWNER, "keys", keys)
    if isinstance(keys, list | tuple | range) and (tensor.dtype is int32 or len(keys) == 0):
        tensor = convert(_OWNER, "keys", keys, int64)
    if tensor.dtype not in _KEY_DTYPES:
        raise TypeError(
            f"{_OWNER}: `keys` must be int32, int64 or string, but is {tensor.dtype.name}"
        )
    return tensor


def _encoded(keys: Tensor, values: Tensor, form: str) -> Tensor:
    """The bytes of each row."""
    if form in ("int8", "int4"):
        return embedding.quantize_rows(keys, values, FORMS.index(form))
    exact = array_view(values)
    with np.errstate(all="ignore"):
        rounded = exact.astype(as_dtype(form)._array_dtype, copy=False)
        if form != "float32" and (infinite := np.isinf(rounded)).any():
            for row, column in np.argwhere(infinite & np.isfinite(exact))[:1]:
                raise invalid_argument(
                    f"the row of the key {keys.numpy().item(row)!r} holds "
                    f"{exact[row, column]}, which is too large for {form}"
                )
    return from_array(rounded.view(np.uint8), uint8)


class _FrozenRows(Rows[Any]):
    trainable = False


class FrozenEmbeddingTable(ReadableEmbeddings, Storable, is_public=True):
    """Rows that no longer change, in 32, 16, 8 or 4 bits an element. Lookups give float32.

    An unknown key gives zeros. Any number of threads read it without a lock, and
    `lookup.load(path, mmap=True)` uses a saved one in place. `EmbeddingTable.freeze` makes one too.

    Args:
        keys: A vector of int32, int64 or strings, none repeated. Python's integers become int64.
        values: A matrix with the row of each key.
        form: "float32", "float16", "bfloat16", "int8" or "int4". In the last two, each row has
            its own scale and bias, and must be finite.
    """

    __slots__ = ("_form", "_handle", "_mapped", "_rows")
    _can_be_mapped = True
    _handle: Tensor

    @at_once
    def __init__(self, keys: TensorLike, values: TensorLike, form: Form = "float32") -> None:
        number, keys = checked_form(form), with_elements(_read_keys(keys))
        values = with_elements(convert(_OWNER, "values", values, float32))
        if keys.ndim != 1 or values.ndim != 2 or len(keys) != len(values):
            raise ValueError(
                f"{_OWNER}: `keys` must be a vector, and `values` a matrix with a row for each, "
                f"but their shapes are {keys.shape} and {values.shape}"
            )
        dim = checked_integer(_OWNER, "values.shape[1]", values.shape[1], 1, LARGEST_DIM)
        try:
            image = embedding.arrange_rows(keys, _encoded(keys, values, form))
        except InvalidArgumentError as error:
            raise invalid_argument(f"{_OWNER}: {error.message}") from None
        self._attach(keys.dtype, number, dim, *image)

    def _attach(self, key_dtype: DType, form: int, dim: int, *image: Any) -> None:
        engine = FrozenEngine(key_dtype, form, dim, *image)
        self._rows = _FrozenRows(key_dtype, dim, engine, is_bounded=False)
        self._handle, self._form = new_handle(self._rows), FORMS[form]
        self._mapped: StoredTable | None = None

    @property
    def form(self) -> str:
        return str(self._form)

    def _store(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        engine = self._rows.engine
        keys = engine.keys()  # First, since it notices an overwritten mapped file.
        if self._mapped is not None:
            self._mapped.verify()  # Or unnoticed damage would be stored under a new checksum.
        settings = {"dim": self.dim, "form": self._form, "secret": list(engine.secret)}
        return settings, {"keys": keys, "values": engine.records, "pilots": engine.pilots}

    def _restore(self, contents: StoredTable) -> None:
        settings, in_place = contents.settings, contents.in_place
        dim = checked_integer(_OWNER, "dim", settings["dim"], 1, LARGEST_DIM)
        keys = contents.borrow("keys", check=not in_place)
        if keys.dtype not in _KEY_DTYPES:
            raise ValueError(f"its keys are {keys.dtype.name}")
        take = contents.borrow if in_place else contents.copy
        texts = None  # Integer keys are in the records.
        if keys.dtype is string:
            texts = keys if in_place else contents.copy("keys")
        image = settings["secret"], take("pilots"), take("values"), texts
        self._attach(keys.dtype, checked_form(settings["form"]), dim, *image)
        if in_place:
            # It is random, so the file of no other table has it there.
            self._rows.engine.guard(contents.in_header(b"%d" % settings["secret"][0]))
            self._mapped = contents

    def _take_over(self, other: "FrozenEmbeddingTable") -> None:
        """Restores in place, from a table of the same key dtype and width."""
        self._rows.take_over(other._rows)
        self._form, self._mapped = other._form, other._mapped

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {self.key_dtype.name} to {self._form}[{self.dim}], "
            f"{self._rows.engine.size():,} rows>"
        )
