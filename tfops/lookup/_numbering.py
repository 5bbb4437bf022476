"""How StringLookup and IntegerLookup turn tokens into a table, and back.

Ids run: the mask token (in "int" mode only), the indices for unknown tokens, the vocabulary. One
static table holds the vocabulary and the mask token, and is all that a call needs.
"""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import DType, bool_, float32, float64, int64, string
from tfops._base.errors import FailedPreconditionError, OpError
from tfops._dispatch.context import with_elements
from tfops._native import elements, tables
from tfops._native.tensor import Tensor, array_view
from tfops._tensors.table_arguments import convert, keep
from tfops._values.conversion import TensorLike, constant, naming, to_tensor
from tfops.lookup._lookup_settings import LookupSettings
from tfops.lookup._vocabulary_file import FileTokens, read_tokens

_MASKED = 2**63 - 1  # Outside "int" mode: beyond any depth, so that counting drops it.


class GivenAs(NamedTuple):
    """What a config needs, beside the table, to repeat the constructor's arguments."""

    has_specials: bool = False
    is_bytes: bool = False
    weights: Tensor | None = None  # As float64, unpadded.


class Vocabulary(NamedTuple):
    """Replaced as one, so that a call on another thread sees the old or the new."""

    handle: Tensor
    size: int  # The number of ids.
    weights: Tensor | None
    is_set: bool = True
    is_utf8: bool = False  # Whatever `encoding` says, as the tokens of a file are.
    given_as: GivenAs = GivenAs()


def _append(tokens: Tensor, token: Tensor) -> Tensor:
    if tokens.dtype is not string:
        return to_tensor(np.append(array_view(tokens), array_view(token)))
    offsets, data = elements.split_strings(tokens)
    data = np.append(data, elements.split_strings(token)[1])
    return elements.join_strings(np.append(offsets, len(data)), data, [len(tokens) + 1])


def decoded(token: Any, encoding: str) -> Any:
    """Bytes become text if they can."""
    try:
        return token.decode(encoding) if isinstance(token, bytes) else token
    except UnicodeDecodeError:
        return token


def _equals(tokens: Tensor, token: Tensor) -> NDArray[np.bool_]:
    """By a table of one key, which spares strings a Python object each."""
    handle = tables.new_static(token.dtype, bool_)
    tables.initialize(handle, elements.reshape(token, [1]), constant([True]))
    return array_view(tables.find(handle, tokens, constant(False)))


class Numbering:
    def __init__(self, owner: str, dtype: DType, settings: LookupSettings) -> None:
        self.owner, self.dtype = owner, dtype
        self.settings = settings.checked(owner)
        self.buckets = self.settings.buckets()
        self.mask, self.oov = self._special("mask_token"), self._special("oov_token")

    def refuse_if(self, condition: object, message: str) -> None:
        if condition:
            raise ValueError(f"{self.owner}: {message}")

    def _special(self, argument: str) -> Tensor | None:
        value = getattr(self.settings, argument)
        if value is None:
            return None
        token = keep(self.owner, argument, value, self.dtype)
        self.refuse_if(token.ndim > 0, f"`{argument}` must be one token, but is {value!r}")
        return token

    def from_given(self, vocabulary: Any, idf_weights: TensorLike | None) -> Vocabulary:
        mode = self.settings.output_mode
        self.refuse_if(
            (mode == "tf_idf") != (idf_weights is not None),
            f"`idf_weights` is given exactly when the mode is 'tf_idf', and it is {mode!r}",
        )
        is_file, sees_specials = isinstance(vocabulary, str | os.PathLike), True
        if is_file:
            tokens, specials = self._read_file(vocabulary)
        else:
            tokens = with_elements(convert(self.owner, "vocabulary", vocabulary, self.dtype))
            self.refuse_if(
                tokens.ndim != 1 or not len(tokens),
                f"`vocabulary` must be a vector with tokens, but has shape {tokens.shape}",
            )
            sees_specials = not self._hides_specials(vocabulary)
            specials = self._count_leading_specials(tokens) if sees_specials else 0
            tokens = elements.take(tokens, np.arange(specials, len(tokens))) if specials else tokens
            self._check_tokens(tokens, sees_specials)
        weights = None
        if idf_weights is not None:
            with naming(self.owner, "idf_weights"):
                weights = np.asarray(with_elements(to_tensor(idf_weights, float64)), np.float64)
            count = specials + len(tokens)
            self.refuse_if(
                weights.shape != (count,),
                f"`idf_weights` must have shape ({count},), but has shape {weights.shape}",
            )
        kept_weights = None if weights is None else constant(weights)
        given_as = GivenAs(specials > 0, not sees_specials, kept_weights)
        return self.build(tokens, weights)._replace(is_utf8=is_file, given_as=given_as)

    def as_given(self, vocabulary: Vocabulary) -> tuple[list[Any], list[float] | None]:
        """The tokens and the weights from which `from_given` makes this vocabulary again."""
        has_specials, is_bytes, weights = vocabulary.given_as
        tokens = self.list_tokens(vocabulary._replace(is_utf8=True))
        tokens = tokens if has_specials else tokens[self.settings.first_token_id :]
        if is_bytes:
            tokens = [token.encode() if isinstance(token, str) else token for token in tokens]
        return tokens, None if weights is None else array_view(weights).tolist()

    def _read_file(self, path: "str | os.PathLike[Any]") -> FileTokens:
        self.refuse_if(not os.path.exists(path), f"there is no vocabulary file {path!r}")
        try:
            with naming(self.owner, "vocabulary"):
                return read_tokens(os.fsencode(path), self.dtype, self.settings)
        except OpError as error:
            error._name_op(self.owner)
            raise

    def _hides_specials(self, vocabulary: Any) -> bool:
        """Keras finds no `str` among `bytes`, and models were trained on the ids that follow."""
        specials = self.settings.mask_token, self.settings.oov_token
        is_bytes = isinstance(vocabulary, list | tuple | np.ndarray) and all(
            isinstance(token, bytes) for token in vocabulary
        )
        return is_bytes and any(isinstance(token, str) for token in specials)

    def _count_leading_specials(self, tokens: Tensor) -> int:
        first_oov, count = self.settings.first_oov_id, self.settings.first_token_id
        if count > len(tokens):
            return 0
        leading = array_view(elements.take(tokens, np.arange(count))).tolist()
        mask, oov = (None if each is None else each.numpy() for each in (self.mask, self.oov))
        return count if leading == [mask] * first_oov + [oov] * (count - first_oov) else 0

    def checked_size(self, tokens: Tensor) -> int:
        settings = self.settings
        size = settings.first_token_id + len(tokens)
        self.refuse_if(
            size > (settings.max_tokens or size),
            f"the vocabulary needs {size} ids, but `max_tokens` is {settings.max_tokens}",
        )
        return size

    def _check_tokens(self, tokens: Tensor, sees_specials: bool) -> None:
        settings = self.settings
        self.checked_size(tokens)
        if settings.invert:  # Otherwise the table that `build` makes finds them.
            self._refuse_repeats(tokens)
        reserved = {"mask_token": self.mask, "oov_token": self.oov if settings.invert else None}
        for argument, token in reserved.items():
            self.refuse_if(
                sees_specials and token is not None and _equals(tokens, token).any(),
                f"`vocabulary` holds the `{argument}` {getattr(settings, argument)!r}, but does "
                "not start with all the special tokens",
            )

    def _refuse_repeats(self, tokens: Tensor) -> None:
        counts = tables.new_mutable(self.dtype, int64)
        tables.accumulate(counts, tokens, to_tensor(np.ones(len(tokens), np.int64)))
        if int(tables.size(counts)) < len(tokens):
            repeats = array_view(tables.find(counts, tokens, constant(0, int64))) > 1
            first = tokens[int(np.argmax(repeats))].numpy()
            raise ValueError(f"{self.owner}: `vocabulary` repeats {first!r}") from None

    def build(self, tokens: Tensor, weights: NDArray[Any] | None) -> Vocabulary:
        """Special ids that `weights` leaves out get the mean weight."""
        settings = self.settings
        size = settings.first_token_id + len(tokens)
        ids = np.arange(settings.first_token_id, size)
        if self.mask is not None:
            if not settings.invert:  # A file may hold the mask token, which keeps its own id.
                kept = np.flatnonzero(~_equals(tokens, self.mask))
                if len(kept) < len(tokens) - 1:
                    self._refuse_repeats(tokens)
                tokens, ids = elements.take(tokens, kept), ids[kept]
            tokens = _append(tokens, self.mask)
            ids = np.append(ids, 0 if settings.output_mode == "int" else _MASKED)
        keys, values = (to_tensor(ids), tokens) if settings.invert else (tokens, to_tensor(ids))
        handle = tables.new_static(keys.dtype, values.dtype)
        try:
            tables.initialize(handle, keys, values)
        except FailedPreconditionError:
            self._refuse_repeats(tokens)
            raise
        if weights is None:
            return Vocabulary(handle, size, None)
        padding = size - len(weights), max(settings.depth(size) - size, 0)
        mean = weights.mean() if len(weights) else 0
        padded = np.pad(weights, padding, constant_values=(mean, 0))
        return Vocabulary(handle, size, constant(padded, float32))

    def list_tokens(self, vocabulary: Vocabulary) -> list[Any]:
        """The token of each id."""
        settings = self.settings
        tokens, ids = map(array_view, tables.export(vocabulary.handle))
        if settings.invert:
            tokens, ids = ids, tokens
        listed = np.full(vocabulary.size, settings.mask_token, object)
        listed[settings.first_oov_id : settings.first_token_id] = settings.oov_token
        kept = (ids >= settings.first_token_id) & (ids < vocabulary.size)
        listed[ids[kept]] = tokens[kept].tolist()
        encoding = "utf-8" if vocabulary.is_utf8 else settings.encoding
        return [decoded(token, encoding) for token in listed]
