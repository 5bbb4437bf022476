"""Fuses what Keras's TextVectorization does: lower, strip, split, join n-grams, look up and pad."""

from tfops._base.dtype import int64, string
from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node, Value
from tfops._graph.passes.idioms import compared
from tfops._graph.patterns import (
    Found,
    Pattern,
    PatternLike,
    anything,
    either,
    elements_of,
    integer,
    made,
    match,
    matches,
    maybe,
    named,
    where,
)

_PUNCTUATION = tuple(b"!0:A[a{\x7f")  # Where each run of it starts and stops in ASCII.
_WIDEST_NGRAM = 1024


def _lowered(texts: PatternLike) -> Pattern:
    return named("lowered", made("_AsciiCase", input=texts, upper=False))


def _stripped(texts: PatternLike) -> Pattern:
    deleted = made(
        "_ReplaceClass",
        input=texts,
        members=_PUNCTUATION,
        before=b"",
        keeps_match=False,
        everywhere=True,
    )
    return named("stripped", deleted)


def _squeezed(texts: PatternLike) -> Pattern:
    column = where(lambda each: each.shape.rank == 2 and each.shape[1] == 1, texts)
    return made("Squeeze", input=column, axis=either((-1,), (1,)))


def _token_pattern() -> Pattern:
    texts = named("texts", where(lambda each: each.dtype is string))
    clean = maybe(_squeezed, maybe(_stripped, maybe(_lowered, maybe(_squeezed, texts))))
    words = named("words", made("_SplitToRows", input=clean, sep=b"", maxsplit=-1))
    ngrams = made(
        "StringNGrams",
        data=words,
        data_splits=made("_SplitToRows", 1, input=anything),
        ngram_widths=named("widths", where(lambda e: e and 0 < min(e) <= max(e) <= _WIDEST_NGRAM)),
        separator=b" ",
        pad_width=0,
        preserve_short_sequences=False,
    )
    return named("tokens", either(ngrams, words))


def _masked(ids: PatternLike) -> Pattern:
    """No token is empty, so this mask changes nothing."""
    is_mask = compared("Equal", named("tokens"), b"")
    return made("SelectV2", e=ids, condition=is_mask, t=integer("mask_id"))


_LOOKUP = made(
    "LookupTableFindV2",
    table_handle=named("table"),
    keys=_token_pattern(),
    default_value=integer("unknown_id"),
)
_IDS = where(lambda ids: ids.dtype is int64, maybe(_masked, _LOOKUP))


def _splits_of(found: Found) -> Value | None:
    """The row splits of the tokens. None if n-grams are made from other rows than the split's."""
    words, tokens = found["words"].producer, found["tokens"].producer
    is_own = tokens is words or tokens.data_splits is words.outputs[1]
    return tokens.outputs[1] if is_own else None


def _fuse(draft: Draft, found: Found, op: str, outputs: list[Value], length: int) -> Node | None:
    return draft.fuse(
        found.nodes,
        op,
        outputs,
        table_handle=found["table"],
        texts=found["texts"],
        lower="lowered" in found,
        strip_punctuation="stripped" in found,
        ngram_widths=found.get("widths", (1,)),
        unknown_id=found["unknown_id"],
        length=length,
    )


def _padded_length(shape: Value, texts: Value) -> int | None:
    lengths = elements_of(shape)
    if lengths == -1:
        return -1
    if not isinstance(lengths, list) or shape.shape != [2]:
        return None
    keeps_rows = lengths[0] in (-1, texts.shape.num_elements())
    return lengths[1] if keeps_rows and lengths[1] >= -1 else None


_PADDED = made(
    "RaggedTensorToTensor",
    values=_IDS,
    default_value=0,
    row_partition_tensors=(named("splits"),),
    row_partition_types=b"ROW_SPLITS",
)


def fuse_text_to_ids(draft: Draft) -> None:
    for node, found in matches(draft, "RaggedTensorToTensor", _PADDED):
        length = _padded_length(node.shape, found["texts"])
        if length is not None and found["splits"] is _splits_of(found):
            _fuse(draft, found, "_TextToPaddedIds", node.outputs, length)
    for node in [*draft.nodes("SelectV2"), *draft.nodes("LookupTableFindV2")]:
        ragged = match(_IDS, node.result) if node.is_present else None
        if ragged and (splits := _splits_of(ragged)):
            _fuse(draft, ragged, "_TextToRaggedIds", [node.result, splits], -1)
