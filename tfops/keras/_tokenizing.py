"""The steps by which TextVectorization turns text into tokens."""

import string as characters
from collections.abc import Callable
from typing import Any, NamedTuple

from tfops import strings
from tfops._base.dtype import string
from tfops._tensors.arrays import squeeze
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._tensors.table_arguments import convert

OWNER = "TextVectorization"
STANDARDIZATIONS = ("lower_and_strip_punctuation", "lower", "strip_punctuation")
SPLITS = ("whitespace", "character")
_PUNCTUATION = "[" + "".join("\\" + each for each in characters.punctuation) + "]"


def read_text(argument: str, value: Any) -> Any:
    if not isinstance(value, RaggedTensor):
        return convert(OWNER, argument, value, string, may_be_ragged=True)
    if value.dtype is not string:
        raise ValueError(f"{OWNER}: `{argument}` must hold strings, but is {value.dtype.name}")
    return value


def without_last_axis(texts: Any) -> Any:
    """A column of texts counts as a vector."""
    if (texts.shape.rank or 0) <= 1:
        return texts
    if texts.shape[-1] != 1:
        raise ValueError(
            f"{OWNER}: to be split, `inputs` must be a vector or have a last axis of length 1, "
            f"but has shape {texts.shape}"
        )
    if isinstance(texts, RaggedTensor):
        return texts._map_values(lambda values: squeeze(values, -1))
    return squeeze(texts, -1)


class Tokenizer(NamedTuple):
    standardize: str | Callable[[Any], Any] | None
    split: str | Callable[[Any], Any] | None
    widths: tuple[int, ...] | None  # Of the n-grams.

    @property
    def lowers(self) -> bool:
        return self.standardize in ("lower_and_strip_punctuation", "lower")

    @property
    def strips(self) -> bool:
        return self.standardize in ("lower_and_strip_punctuation", "strip_punctuation")

    def as_attributes(self) -> tuple[bool, bool, tuple[int, ...]] | None:
        """Those of the ops that take all the steps at once, if they can take these."""
        if callable(self.standardize) or self.split != "whitespace":
            return None
        return self.lowers, self.strips, self.widths or (1,)

    def standardized(self, texts: Any) -> Any:
        if callable(self.standardize):
            return read_text("standardize(inputs)", self.standardize(texts))
        if self.lowers:
            texts = strings.lower(texts)
        return strings.regex_replace(texts, _PUNCTUATION, "") if self.strips else texts

    def words(self, texts: Any) -> Any:
        if self.split is None:
            return texts
        texts = without_last_axis(texts)
        if callable(self.split):
            return read_text("split(inputs)", self.split(texts))
        if self.split == "whitespace":
            return strings.split(texts)
        return strings.unicode_split(texts, "UTF-8")

    def tokens(self, texts: Any) -> Any:
        words = self.words(self.standardized(texts))
        return words if self.widths is None else strings.ngrams(words, list(self.widths))
