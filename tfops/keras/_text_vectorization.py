"""TextVectorization: raw text to ids, or to a vector of counts for each text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tfops._base.dtype import int64, string
from tfops._graph.tracing import at_once
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._storage.stored_table import StoredTable
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._values.conversion import TensorLike
from tfops.keras._tokenizing import OWNER, SPLITS, STANDARDIZATIONS, Tokenizer, read_text
from tfops.lookup import StringLookup, _batches
from tfops.lookup._configs import CustomObjects, find_function, serialized
from tfops.lookup._layer import Layer, current_mode

_WIDEST_NGRAM = 1024
_STEPS = ("standardize", "split")
_LOOKUP_ARGUMENTS = (
    *("max_tokens", "output_mode", "pad_to_max_tokens", "sparse"),
    *("vocabulary", "idf_weights", "encoding"),
)
_Step = str | Callable[[Any], Any] | None


class _Settings(NamedTuple):
    standardize: Any
    split: Any
    ngrams: int | tuple[int, ...] | None
    output_sequence_length: int | None
    ragged: bool


class _Lookup(StringLookup):
    """Its errors name the layer that the user made."""

    __slots__ = ()
    _kind = OWNER


def _padded(ids: Tensor, length: int) -> Tensor:
    """Along the last axis, which is no longer than that."""
    lacking = length - ops.Shape(ids)[-1]
    zeros = ops.Fill(ops.ConcatV2([ops.Shape(ids)[:-1], lacking[None]], 0), ops.Cast(0, int64))
    return ops.EnsureShape(ops.ConcatV2([ids, zeros], -1), ids.shape[:-1].concatenate([length]))


class TextVectorization(Layer, is_public=True):
    """Standardizes each text, splits it, forms n-grams, and looks those up in a vocabulary.

    Args:
        max_tokens: The most ids that `adapt` gives out, with those for padding and unknown tokens.
        standardize: "lower", "strip_punctuation" or "lower_and_strip_punctuation", which touch
            only ASCII; or a function of a string tensor; or None.
        split: "whitespace" or "character"; or a function from a string tensor to a ragged one; or
            None, for inputs that are tokens already.
        ngrams: The greatest width of n-gram, or a tuple of widths.
        output_mode: "int" for ids, where 0 is padding and 1 an unknown token; or "multi_hot",
            "count" or "tf_idf" for one vector a text; or "one_hot".
        output_sequence_length: In the mode "int", the length to which ids are cut or padded.
        pad_to_max_tokens: Makes vectors `max_tokens` long, even if the vocabulary is smaller.
        vocabulary: Tokens, or a file of one a line, in place of `adapt`.
        idf_weights: With `vocabulary` and "tf_idf", the weight of each token.
        sparse: Gives vectors as a SparseTensor.
        ragged: Gives ids as a RaggedTensor, unpadded.
        encoding: That in which `get_vocabulary` decodes tokens.
        name: The layer's name.

    >>> layer = TextVectorization()
    >>> layer.adapt(["Up, up!", "down"])
    >>> layer(["down and up"]).numpy().tolist()
    [[3, 1, 2]]
    """

    __slots__ = ("_fused_steps", "_lookup", "_settings", "_tokenizer")

    def __init__(
        self,
        max_tokens: int | None = None,
        standardize: _Step = "lower_and_strip_punctuation",
        split: _Step = "whitespace",
        ngrams: int | Sequence[int] | None = None,
        output_mode: str = "int",
        output_sequence_length: int | None = None,
        pad_to_max_tokens: bool = False,
        vocabulary: Any = None,
        idf_weights: TensorLike | None = None,
        sparse: bool = False,
        ragged: bool = False,
        encoding: str = "utf-8",
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        state = {
            k: kwargs.pop(k) for k in ("has_input_vocabulary", "vocabulary_size") if k in kwargs
        }
        super().__init__(name=name, **kwargs)
        settings = _Settings(standardize, split, ngrams, output_sequence_length, ragged)  # type: ignore[arg-type]
        self._configure(settings, current_mode(output_mode))
        self._lookup = _Lookup(
            max_tokens=max_tokens,
            mask_token="",
            vocabulary=vocabulary,
            idf_weights=idf_weights,
            output_mode=output_mode,
            pad_to_max_tokens=pad_to_max_tokens,
            sparse=sparse,
            encoding=encoding,
            **state,
        )

    def _configure(self, settings: _Settings, mode: str) -> None:
        standardize, split, ngrams, length, ragged = settings
        for argument, choices in zip(_STEPS, (STANDARDIZATIONS, SPLITS), strict=True):
            step = getattr(settings, argument)
            is_known = step is None or callable(step) or step in choices
            self._require(argument, step, is_known, f"one of {choices}, a function or None")
        widths = None
        if isinstance(ngrams, list | tuple):
            ngrams = widths = tuple(self._integer("ngrams", n, 1, _WIDEST_NGRAM) for n in ngrams)
            self._require("ngrams", ngrams, 0 < len(widths) <= _WIDEST_NGRAM, "some widths")
        elif ngrams is not None:
            ngrams = self._integer("ngrams", ngrams, 1, _WIDEST_NGRAM)
            widths = tuple(range(1, ngrams + 1))
        if length is not None:
            length = self._integer("output_sequence_length", length, 0)
            self._require("output_mode", mode, mode == "int", "'int' with `output_sequence_length`")
        self._require("output_mode", mode, mode == "int" or not ragged, "'int' with `ragged`")
        self._settings = _Settings(standardize, split, ngrams, length, bool(ragged))
        self._tokenizer = Tokenizer(standardize, split, widths)
        self._fused_steps = self._tokenizer.as_attributes()

    @property
    def dtype(self) -> str:
        return string.name

    compute_dtype = dtype

    @property
    def idf_weights(self) -> Tensor | None:
        return self._lookup.idf_weights

    def vocabulary_size(self) -> int:
        """The number of ids, those of padding and of unknown tokens included."""
        return self._lookup.vocabulary_size()

    def get_vocabulary(self, include_special_tokens: bool = True) -> list[Any]:
        """The token of each id. A string that `encoding` cannot decode stays `bytes`."""
        return self._lookup.get_vocabulary(include_special_tokens)

    def set_vocabulary(self, vocabulary: Any, idf_weights: TensorLike | None = None) -> None:
        """Takes tokens, with or without the special ones in front, or a file of one per line."""
        self._lookup.set_vocabulary(vocabulary, idf_weights)

    def _tokens_to_learn(self, batch: Any, *, is_whole: bool = False) -> Any:
        texts = read_text("data", batch)
        if is_whole and texts.shape.rank == 1:  # Each is a document, also if it is not split.
            texts = texts[:, None]
        return self._tokenizer.tokens(texts)

    @at_once
    def adapt(self, data: Any, batch_size: int | None = None, steps: int | None = None) -> None:
        """Learns the commonest tokens of texts, or of the first `steps` batches of an iterable.

        A batch that is a tuple, or a list of arrays or tensors, is (texts, labels), and only the
        texts count. As in Keras, `batch_size` has no effect.
        """
        is_whole = _batches.is_one_value(data)
        batches = [data] if is_whole else _batches.features_of(OWNER, data, steps)
        tokens = (self._tokens_to_learn(batch, is_whole=is_whole) for batch in batches)
        self._lookup._adapt_to(tokens, is_whole=False)

    @at_once
    def update_state(self, data: TensorLike) -> None:
        """Counts the tokens of one batch, for `finalize_state`."""
        self._lookup.update_state(self._tokens_to_learn(data))

    def finalize_state(self) -> None:
        """Makes the vocabulary from what `update_state` has counted, and forgets the counts."""
        self._lookup.finalize_state()

    def reset_state(self) -> None:
        """Forgets what `update_state` has counted."""
        self._lookup.reset_state()

    def _to_length(self, ids: Any) -> Any:
        length, ragged = self._settings.output_sequence_length, self._settings.ragged
        if isinstance(ids, RaggedTensor) and not ragged:
            return ids.to_tensor(shape=[*ids.shape.as_list()[:-1], length])
        if length is None:
            return ids
        has_axis = ids.shape.rank != 0
        self._require("inputs", ids.shape, has_axis, "more than a scalar, to be cut to a length")
        ids = ids[..., :length]
        return ids if ragged else _padded(ids, length)

    def _in_one_op(self, texts: Tensor, steps: tuple[Any, ...]) -> Any:
        """For one text, a vector of them or a column."""
        lookup, settings = self._lookup, self._settings
        vocabulary, of_lookup = lookup._ready_vocabulary(), lookup._numbering.settings
        length = -1 if settings.output_sequence_length is None else settings.output_sequence_length
        arguments: Any = vocabulary.handle, texts, *steps, of_lookup.first_oov_id, length
        gives_ids = of_lookup.output_mode == "int"
        if gives_ids and not settings.ragged:
            padded = ops._TextToPaddedIds(*arguments)
            return padded if texts.ndim else ops.Squeeze(padded, [0])
        rows = ops._TextToRaggedIds(*arguments)
        ids = RaggedTensor._from_components(rows) if texts.ndim else rows[0]
        return ids if gives_ids else lookup._encode_ids(vocabulary, ids)

    def call(self, inputs: TensorLike) -> Any:
        texts = read_text("inputs", inputs)
        if self._fused_steps is not None and isinstance(texts, Tensor):
            rank = texts.ndim
            if rank in (0, 1) or (rank == 2 and texts.shape[1] == 1):
                return self._in_one_op(texts, self._fused_steps)
        found = self._lookup.call(self._tokenizer.tokens(texts))
        return self._to_length(found) if self._lookup.output_mode == "int" else found

    def _arguments(self) -> dict[str, Any]:
        of_lookup = self._lookup._arguments()
        return {
            **self._settings._asdict(),
            **{argument: of_lookup[argument] for argument in _LOOKUP_ARGUMENTS},
            "vocabulary_size": self.vocabulary_size(),
        }

    @classmethod
    def _from_arguments(
        cls, arguments: dict[str, Any], custom_objects: CustomObjects
    ) -> "TextVectorization":
        for step in _STEPS:
            if isinstance(described := arguments.get(step), Mapping):
                name = arguments.get("name") or "text_vectorization"
                arguments[step] = find_function(name, step, described, custom_objects)
        return cls(**arguments)

    def _static_handle(self) -> Tensor:
        return self._lookup._static_handle()

    def _store(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        state, tensors = self._lookup._store()
        text = serialized(self._settings._asdict())
        return {**state, "config": self._common_stored(), "text": text}, tensors

    def _restore(self, contents: StoredTable) -> None:
        Layer.__init__(self, **contents.settings["config"])
        self._lookup = object.__new__(_Lookup)
        self._lookup._restore(contents)
        lookup, stored = self._lookup, _Settings(**contents.settings["text"])
        if (lookup.mask_token, lookup.num_oov_indices, lookup.invert) != ("", 1, False):
            raise ValueError("its lookup is not that of a TextVectorization")
        steps = {step: getattr(stored, step) for step in _STEPS}
        named: Any = {
            k: _NamedFunction(str(v["config"])) for k, v in steps.items() if type(v) is dict
        }
        self._configure(stored._replace(**named), lookup.output_mode)

    def _use_functions(self, functions: Mapping[str, Any]) -> None:
        self._configure(self._settings._replace(**functions), self._lookup.output_mode)

    def _functions(self) -> dict[str, Any]:
        steps = {step: getattr(self._settings, step) for step in _STEPS}
        return {step: function for step, function in steps.items() if callable(function)}

    def _find_functions(self, custom_objects: CustomObjects) -> None:
        self._use_functions(
            {
                step: find_function(self._name, step, serialized(named), custom_objects)
                for step, named in self._functions().items()
            }
        )

    def __getstate__(self) -> Any:
        return super().__getstate__(), self._functions()

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state[0])
        self._use_functions(state[1])

    def _summary(self) -> str:
        return self._lookup._summary()


class _NamedFunction:
    """Holds a function's place between the reading of its name and the finding of it."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, texts: Any) -> Any:
        raise ValueError(f"{OWNER}: the function {self.__name__!r} was never supplied")
