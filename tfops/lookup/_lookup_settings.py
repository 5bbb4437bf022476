"""The arguments of StringLookup and IntegerLookup, checked, and the numbering that follows."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from tfops._values.conversion import naming
from tfops.lookup._buckets import REMAINDER, SIPHASH, Buckets
from tfops.lookup._layer import current_mode, read_salt

OOV_METHODS = ("floormod", "farmhash")
_MODES = ("int", "one_hot", "multi_hot", "count", "tf_idf")


def read_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError as error:
        raise ValueError(error) from None
    return encoding


class LookupSettings(NamedTuple):
    """Saved files hold these by name."""

    max_tokens: int | None
    num_oov_indices: int
    mask_token: Any
    oov_token: Any
    invert: bool
    output_mode: str
    sparse: bool
    pad_to_max_tokens: bool
    oov_method: str
    salt: Any
    encoding: str
    name: str

    @property
    def first_oov_id(self) -> int:
        return int(self.mask_token is not None and self.output_mode == "int")

    @property
    def first_token_id(self) -> int:
        return self.first_oov_id + self.num_oov_indices

    def depth(self, id_count: int) -> int:
        """The length of an encoding."""
        return (self.pad_to_max_tokens and self.max_tokens) or id_count

    def buckets(self) -> Buckets:
        buckets = Buckets(first_bucket=self.first_oov_id, num_buckets=self.num_oov_indices)
        if self.oov_method == "floormod":
            return buckets._replace(rule=REMAINDER)
        if self.salt is not None:
            return buckets._replace(rule=SIPHASH, key0=self.salt[0], key1=self.salt[1])
        return buckets

    def checked(self, owner: str) -> "LookupSettings":
        """In plain types, which JSON can hold."""
        readers: dict[str, Callable[[Any], Any]] = {
            "max_tokens": lambda count: None if count is None else operator.index(count),
            "num_oov_indices": operator.index,
            "invert": bool,
            "output_mode": current_mode,
            "sparse": bool,
            "pad_to_max_tokens": bool,
            "salt": read_salt,
            "encoding": read_encoding,
        }
        plain = self
        for argument, read in readers.items():
            with naming(owner, argument):
                plain = plain._replace(**{argument: read(getattr(self, argument))})
        plain._refuse_conflicts(owner)
        return plain

    def _refuse_conflicts(self, owner: str) -> None:
        mode, salt = self.output_mode, self.salt
        rules = [
            ("max_tokens", self.max_tokens is None or 1 < self.max_tokens < 2**62, "more than 1"),
            ("max_tokens", not self.pad_to_max_tokens or self.max_tokens, "set, to pad to it"),
            ("num_oov_indices", 0 <= self.num_oov_indices < 2**62, "0 or more"),
            ("output_mode", mode in _MODES, f"one of {_MODES}"),
            ("output_mode", mode == "int" or not self.invert, "'int' with `invert`"),
            ("output_mode", mode != "int" or not self.sparse, "other than 'int' with `sparse`"),
            ("oov_method", self.oov_method in OOV_METHODS, "'floormod' or 'farmhash'"),
            ("oov_method", salt is None or self.oov_method == "farmhash", "'farmhash' with `salt`"),
            ("salt", salt is None or len(salt) == 2, "one integer or two"),
            ("salt", all(-(2**63) <= word < 2**63 for word in salt or ()), "within int64"),
            ("oov_token", self.oov_token is not None or not self.invert, "set, with `invert`"),
            ("name", isinstance(self.name, str), "a string"),
        ]
        for argument, holds, wanted in rules:
            if not holds:
                value = getattr(self, argument)
                raise ValueError(f"{owner}: `{argument}` must be {wanted}, but is {value!r}")
