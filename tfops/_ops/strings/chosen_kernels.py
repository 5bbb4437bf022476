"""The kernels of csrc/text as ops, for the nodes of a graph whose attributes have chosen one."""

from collections.abc import Sequence
from typing import Annotated

from tfops._dispatch.arguments import AtLeast, Bool, Bytes, Input, Int, Ints, ListOf
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import op
from tfops._native.tensor import Tensor

_Classes = Annotated[Sequence[Sequence[int]], ListOf(ListOf(AtLeast(0)))]

_chosen = op(kernel=Native(), eager=False)


@_chosen
def _AsciiCase(input: Input, upper: Bool) -> Tensor:
    """Changes the case of the letters of ASCII."""


@_chosen
def _UnicodeCase(input: Input, upper: Bool, changes: Ints, cased: Ints, ignorable: Ints) -> Tensor:
    """Changes the case of all letters, by the tables of case.py."""


@_chosen
def _MatchLiteral(input: Input, literal: Bytes) -> Tensor:
    """Says which strings equal `literal`."""


@_chosen
def _MatchSequence(input: Input, members: _Classes, optional: Int, repeated: Int) -> Tensor:
    """Says which strings are a character of each class in turn. The masks have a bit for each."""


@_chosen
def _ReplaceLiteral(
    input: Input, literal: Bytes, before: Bytes, keeps_match: Bool, after: Bytes, everywhere: Bool
) -> Tensor:
    """Replaces `literal` by `before`, and if `keeps_match` by itself and `after` too."""


@_chosen
def _ReplaceClass(
    input: Input,
    members: Ints,
    repeats: Bool,
    before: Bytes,
    keeps_match: Bool,
    after: Bytes,
    everywhere: Bool,
) -> Tensor:
    """The same for a character of a class, or if it `repeats` for a run of them."""
