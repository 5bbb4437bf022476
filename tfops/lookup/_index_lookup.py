"""Keras's StringLookup and IntegerLookup, which `tfops.keras.layers` offers too."""

from collections.abc import Iterable
from typing import Any, ClassVar

from tfops import ops
from tfops._base.dtype import DType, as_dtype, float32, float64, int64, string
from tfops._base.errors import FailedPreconditionError
from tfops._dispatch.context import with_elements
from tfops._graph.tracing import at_once
from tfops._native import elements, tables
from tfops._native.tensor import Tensor, array_view
from tfops._ops.strings.hashing import _LookupTableFindOrBucket
from tfops._storage.stored_table import StoredTable
from tfops._tensors.casting import cast
from tfops._tensors.composite import Composite, elementwise
from tfops._tensors.table_arguments import convert, one_key
from tfops._values.conversion import TensorLike, constant, naming, to_tensor
from tfops.lookup import _batches, _encoding
from tfops.lookup._layer import Layer, Setting, plain
from tfops.lookup._lookup_settings import OOV_METHODS, LookupSettings
from tfops.lookup._numbering import GivenAs, Numbering, Vocabulary, decoded
from tfops.lookup._token_counts import TokenCounts, is_narrow_integer


class _IndexLookup(Layer):
    __slots__ = ("_counts", "_declared_size", "_is_given", "_numbering", "_vocabulary")
    _token_dtype: ClassVar[DType]

    @at_once
    def _set_up(
        self,
        settings: LookupSettings,
        vocabulary: Any,
        idf_weights: TensorLike | None,
        *,
        vocabulary_size: int | None = None,
        has_input_vocabulary: bool = False,
        dtype: Any = None,  # Keras's lookups ignore these two.
        trainable: bool = True,
        **keywords: Any,
    ) -> None:
        numbering = self._start(settings, vocabulary_size, keywords)
        self._is_given = vocabulary is not None or bool(has_input_vocabulary)
        if vocabulary is not None:
            self._vocabulary = numbering.from_given(vocabulary, idf_weights)
        else:
            numbering.refuse_if(idf_weights is not None, "`idf_weights` needs a `vocabulary`")
            empty = numbering.build(constant([], self._token_dtype), None)
            self._vocabulary = empty._replace(is_set=False)

    def _start(
        self, settings: LookupSettings, declared_size: int | None, keywords: dict[str, Any]
    ) -> Numbering:
        self._numbering = Numbering(self._kind, self._token_dtype, settings)
        Layer.__init__(self, name=settings.name, **keywords)
        if declared_size is not None:
            declared_size = self._integer("vocabulary_size", declared_size, 0)
        self._declared_size = declared_size  # It only passes from one config to the next.
        self._counts: TokenCounts | None = None
        return self._numbering

    @property
    def _settings(self) -> LookupSettings:
        return self._numbering.settings

    @property
    def dtype(self) -> str:
        return self._token_dtype.name

    compute_dtype = dtype
    max_tokens = Setting()
    num_oov_indices = Setting()
    mask_token = Setting()
    oov_token = Setting()
    invert = Setting()
    output_mode = Setting()
    sparse = Setting()
    pad_to_max_tokens = Setting()
    salt = Setting()

    @property
    def idf_weights(self) -> Tensor | None:
        return self._vocabulary.weights

    def _convert(self, argument: str, value: TensorLike, dtype: DType) -> Tensor:
        """Unlike the tables, and like Keras, takes a tensor of any integer dtype for int64."""
        if dtype is int64 and isinstance(value, Tensor) and value.dtype.is_integer:
            value = array_view(value) if type(value) is Tensor else cast(value, int64)
        return convert(self._kind, argument, value, dtype, may_be_ragged=True)

    def _find(self, vocabulary: Vocabulary, inputs: TensorLike) -> Any:
        if isinstance(inputs, Composite):
            return inputs._map_values(lambda values: self._find(vocabulary, values))
        numbering = self._numbering
        if numbering.settings.invert:
            ids = self._convert("inputs", inputs, int64)
            assert numbering.oov is not None  # The settings require it with `invert`.
            return ops.lookup_table_find_v2(vocabulary.handle, ids, numbering.oov)
        tokens = self._convert("inputs", inputs, self._token_dtype)
        return _LookupTableFindOrBucket(vocabulary.handle, tokens, *numbering.buckets)

    def _ready_vocabulary(self) -> Vocabulary:
        vocabulary = self._vocabulary
        if not vocabulary.is_set:
            owner = self._numbering.owner
            message = f"{owner} has no vocabulary; call `adapt` or `set_vocabulary` first"
            if self.output_mode == "int" or self.pad_to_max_tokens:  # The classes are Keras's.
                raise FailedPreconditionError(None, None, message)
            raise RuntimeError(message)
        return vocabulary

    def _encode_ids(self, vocabulary: Vocabulary, ids: Any) -> Any:
        settings = self._numbering.settings
        mode, depth = settings.output_mode, settings.depth(vocabulary.size)
        return _encoding.encode(
            ids, mode, depth, as_sparse=settings.sparse, idf_weights=vocabulary.weights
        )

    def call(self, inputs: TensorLike) -> Any:
        """The ids of tokens, or their encoding. With `invert`, the tokens of ids."""
        vocabulary = self._ready_vocabulary()
        ids = self._find(vocabulary, inputs)
        is_plain = self._numbering.settings.output_mode == "int"
        return ids if is_plain else self._encode_ids(vocabulary, ids)

    def __contains__(self, key: TensorLike) -> bool:
        """Whether the vocabulary, special tokens aside, has a token or, with `invert`, an id."""
        settings, vocabulary = self._numbering.settings, self._vocabulary
        found = one_key(key, int64 if settings.invert else self._token_dtype)
        if found is None:
            return False
        if not settings.invert:
            found = ops.lookup_table_find_v2(vocabulary.handle, found, -1)
        return settings.first_token_id <= int(found) < vocabulary.size

    def vocabulary_size(self) -> int:
        """The number of ids, those of the mask and of unknown tokens included."""
        return self._vocabulary.size

    def get_vocabulary(self, include_special_tokens: bool = True) -> list[Any]:
        """The token of each id. A string that `encoding` cannot decode stays `bytes`."""
        first = 0 if include_special_tokens else self._numbering.settings.first_token_id
        return self._numbering.list_tokens(self._vocabulary)[first:]

    @at_once
    def set_vocabulary(self, vocabulary: Any, idf_weights: TensorLike | None = None) -> None:
        """Takes tokens, with or without the special ones in front, or a file of one per line."""
        self._vocabulary = self._numbering.from_given(vocabulary, idf_weights)

    def _take_saved(self, tokens: Tensor, weights: Any) -> None:
        """The tokens after the special ones, whatever they are, and the weight of every id."""
        numbering = self._numbering
        size = numbering.checked_size(tokens)
        self._vocabulary = numbering.build(tokens, None if weights is None else weights[:size])

    def _read_data(self, data: TensorLike) -> Any:
        if not (self._token_dtype is int64 and is_narrow_integer(data)):
            data = self._convert("data", data, self._token_dtype)
        with naming(self._kind, "data"):
            return elementwise(lambda values: with_elements(to_tensor(values)), data)

    def _documents(self, batch: Any, *, is_whole: bool) -> Any:
        """The batch with a row for each document."""
        tokens = elementwise(self._read_data, batch)
        if not isinstance(tokens, Tensor):
            self._numbering.refuse_if(
                self.output_mode == "tf_idf" and tokens.shape.rank != 2,
                f"sparse or ragged `data` must have rank 2, but has shape {tokens.shape}",
            )
        elif tokens.ndim != 2:
            rows = len(tokens) if tokens.ndim > (0 if is_whole else 1) else 1
            length = (tokens.shape.num_elements() or 0) // max(rows, 1)
            tokens = elements.reshape(tokens, [rows, length])
        return tokens

    def _new_counts(self) -> TokenCounts:
        self._numbering.refuse_if(
            self._is_given, "a lookup that was given a `vocabulary` cannot adapt"
        )
        return TokenCounts(self._token_dtype, with_documents=self.output_mode == "tf_idf")

    def _learn(self, counts: TokenCounts) -> None:
        numbering, settings = self._numbering, self._numbering.settings
        specials = [token for token in (numbering.mask, numbering.oov) if token is not None]
        room = None
        if settings.max_tokens is not None:
            room = max(settings.max_tokens - settings.first_token_id, 0)
        tokens = counts.commonest(specials, room)
        weighs = settings.output_mode == "tf_idf"
        weights = counts.inverse_document_frequencies(tokens) if weighs else None
        self._vocabulary, self._counts = numbering.build(tokens, weights), None

    def _adapt_to(self, batches: Iterable[Any], *, is_whole: bool) -> None:
        """If a batch fails, the layer stays as it was."""
        counts = self._new_counts()
        for batch in batches:
            counts.add(self._documents(batch, is_whole=is_whole))
        self._learn(counts)

    @at_once
    def adapt(self, data: Any, steps: int | None = None) -> None:
        """Learns the commonest tokens of a tensor, or of the first `steps` batches of an iterable.

        A batch that is a tuple, or a list of arrays or tensors, is (features, labels), and only the
        features count. For "tf_idf", a document is a row of the tensor, or a batch of rank 1.
        """
        is_whole = _batches.is_one_value(data)
        batches = [data] if is_whole else _batches.features_of(self._kind, data, steps)
        self._adapt_to(batches, is_whole=is_whole)

    @at_once
    def update_state(self, data: TensorLike) -> None:
        """Counts the tokens of one batch, for `finalize_state`."""
        if self._counts is None:
            self._counts = self._new_counts()
        self._counts.add(self._documents(data, is_whole=False))

    @at_once
    def finalize_state(self) -> None:
        """Makes the vocabulary from what `update_state` has counted, and forgets the counts."""
        if self._counts is not None:
            self._learn(self._counts)

    def reset_state(self) -> None:
        """Forgets what `update_state` has counted."""
        self._counts = None

    def _arguments(self) -> dict[str, Any]:
        """As in Keras, only a vocabulary that the constructor got as a list is part of it."""
        vocabulary, arguments = self._vocabulary, self._settings._asdict()
        is_listed = self._is_given and vocabulary.is_set and not vocabulary.is_utf8
        tokens, weights = self._numbering.as_given(vocabulary) if is_listed else (None, None)
        for argument in ("mask_token", "oov_token"):
            arguments[argument] = plain(arguments[argument])
        size = vocabulary.size if vocabulary.is_set else self._declared_size
        arguments.update(vocabulary=tokens, idf_weights=weights, vocabulary_size=size)
        if self._token_dtype is string:
            return {**arguments, "oov_method": "floormod"}  # Keras says so, but hashes strings.
        del arguments["encoding"]
        return {**arguments, "vocabulary_dtype": "int64"}

    def _static_handle(self) -> Tensor:
        return self._vocabulary.handle

    def _store(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        numbering, vocabulary = self._numbering, self._vocabulary
        tensors = dict(zip(("keys", "values"), tables.export(vocabulary.handle), strict=True))
        optional = {
            "mask_token": numbering.mask,
            "oov_token": numbering.oov,
            "idf_weights": vocabulary.weights,
            "given_weights": vocabulary.given_as.weights,
        }
        tensors.update((name, tensor) for name, tensor in optional.items() if tensor is not None)
        arguments = numbering.settings._asdict()
        del arguments["mask_token"], arguments["oov_token"]
        state = {"size": vocabulary.size, "is_set": vocabulary.is_set, "is_given": self._is_given}
        state.update(is_utf8=vocabulary.is_utf8, is_bytes=vocabulary.given_as.is_bytes)
        state.update(has_specials=vocabulary.given_as.has_specials)
        return {"arguments": arguments, **state}, tensors

    def _restore(self, contents: StoredTable) -> None:
        state = contents.settings
        specials = {name: _read_token(contents, name) for name in ("mask_token", "oov_token")}
        settings = LookupSettings(**state["arguments"], **specials)
        self._start(settings, None, {})
        handle, size = contents.static_table(), state["size"]
        weights = contents.copy("idf_weights") if contents.has("idf_weights") else None
        self._is_given = bool(state["is_given"])
        is_set, is_utf8 = bool(state["is_set"]), bool(state.get("is_utf8"))
        self._vocabulary = Vocabulary(handle, int(size), weights, is_set, is_utf8)
        self._check_restored()
        self._vocabulary = self._vocabulary._replace(given_as=self._restore_given(contents))

    def _restore_given(self, contents: StoredTable) -> GivenAs:
        state, weights = contents.settings, self._vocabulary.weights
        has_specials, is_bytes = bool(state.get("has_specials")), bool(state.get("is_bytes"))
        if contents.has("given_weights"):
            return GivenAs(has_specials, is_bytes, contents.copy("given_weights"))
        if weights is None or not self._is_given:
            return GivenAs(has_specials, is_bytes)
        # An older file has only the weight of each id.
        return GivenAs(True, is_bytes, cast(weights[: self._vocabulary.size], float64))

    def _check_restored(self) -> None:
        """A file states the settings, the entries and the weights apart, so they may disagree."""
        settings, vocabulary = self._numbering.settings, self._vocabulary
        handle, size, weights = vocabulary.handle, vocabulary.size, vocabulary.weights
        table, token_count = tables.table_of(handle), size - settings.first_token_id
        dtypes = (int64, self._token_dtype) if settings.invert else (self._token_dtype, int64)
        if (table.key_dtype, table.value_dtype) != dtypes:
            raise ValueError(f"its entries map {table.key_dtype.name} to {table.value_dtype.name}")
        if token_count < 0 or int(tables.size(handle)) - token_count not in (0, 1):
            raise ValueError(f"its entries do not make {size} ids")
        has_weights = vocabulary.is_set and settings.output_mode == "tf_idf"
        wanted = (float32, [max(size, settings.depth(size))]) if has_weights else None
        found = None if weights is None else (weights.dtype, weights.shape.as_list())
        if found != wanted:
            raise ValueError(f"its weights do not suit {size} ids in mode {settings.output_mode!r}")

    def _summary(self) -> str:
        mode = "inverted" if self.invert else f"mode {self.output_mode!r}"
        return f"{self._vocabulary.size:,} ids, {mode}"


def _read_token(contents: StoredTable, name: str) -> Any:
    token = array_view(contents.borrow(name)).item() if contents.has(name) else None
    return decoded(token, "utf-8")


class StringLookup(_IndexLookup, is_public=True):
    """Numbers strings as `keras.layers.StringLookup` does, with the same arguments."""

    __slots__ = ()
    _token_dtype = string
    encoding = Setting()

    def __init__(
        self,
        max_tokens: int | None = None,
        num_oov_indices: int = 1,
        mask_token: str | None = None,
        oov_token: str | None = "[UNK]",
        vocabulary: Any = None,
        idf_weights: TensorLike | None = None,
        invert: bool = False,
        output_mode: str = "int",
        pad_to_max_tokens: bool = False,
        sparse: bool = False,
        encoding: str = "utf-8",
        name: str | None = None,
        salt: int | Iterable[int] | None = None,
        **kwargs: Any,
    ) -> None:
        method = kwargs.pop("oov_method", "farmhash")  # Either way, strings are hashed.
        self._require("oov_method", method, method in OOV_METHODS, f"one of {OOV_METHODS}")
        settings = LookupSettings(
            max_tokens=max_tokens,
            num_oov_indices=num_oov_indices,
            mask_token=mask_token,
            oov_token=oov_token,
            invert=invert,
            output_mode=output_mode,
            sparse=sparse,
            pad_to_max_tokens=pad_to_max_tokens,
            oov_method="farmhash",
            salt=salt,
            encoding=encoding,
            name=name or "string_lookup",
        )
        self._set_up(settings, vocabulary, idf_weights, **kwargs)


class IntegerLookup(_IndexLookup, is_public=True):
    """Numbers integers as `keras.layers.IntegerLookup` does, with the same arguments."""

    __slots__ = ()
    _token_dtype = int64
    oov_method = Setting()

    def __init__(
        self,
        max_tokens: int | None = None,
        num_oov_indices: int = 1,
        mask_token: int | None = None,
        oov_token: int | None = -1,
        vocabulary: Any = None,
        vocabulary_dtype: str = "int64",
        idf_weights: TensorLike | None = None,
        invert: bool = False,
        output_mode: str = "int",
        sparse: bool = False,
        pad_to_max_tokens: bool = False,
        oov_method: str = "floormod",
        salt: int | Iterable[int] | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        if as_dtype(vocabulary_dtype) is not int64:
            raise ValueError(f"IntegerLookup: `vocabulary_dtype` {vocabulary_dtype!r} is not int64")
        settings = LookupSettings(
            max_tokens=max_tokens,
            num_oov_indices=num_oov_indices,
            mask_token=mask_token,
            oov_token=oov_token,
            invert=invert,
            output_mode=output_mode,
            sparse=sparse,
            pad_to_max_tokens=pad_to_max_tokens,
            oov_method=oov_method,
            salt=salt,
            encoding="utf-8",
            name=name or "integer_lookup",
        )
        self._set_up(settings, vocabulary, idf_weights, **kwargs)
