"""The kinds of call for which `function` makes separate traces."""

import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tfops._base.tensor_spec import TensorSpec
from tfops._native.operand import Operand
from tfops._native.plan import layout_key
from tfops._native.tensor import Tensor
from tfops._tensors.composite import Composite, CompositeSpec
from tfops._values import nest
from tfops._values.conversion import own_argument
from tfops._values.kinds import is_array, is_packed_sequence
from tfops._values.spec import describe, spec_of, widen, with_shape

_TENSOR_TYPES = Tensor, np.ndarray, np.generic
_PLAIN_TYPES = int, bool, str, type(None)

# The arrays of one call by id, each with its tensor. A stream can be read only once.
Converted: TypeAlias = dict[int, tuple[Any, Tensor]]


class Constant:
    """An argument that is no tensor. The graph holds only for an equal one."""

    def __init__(self, value: Any) -> None:
        self.value = value
        # As text, -0.0 differs from 0.0, and NaN equals itself.
        key = repr(value) if isinstance(value, float | complex) else value
        try:
            hash(key)
        except TypeError:
            key = id(value)
        self._key = type(value), key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return repr(self.value)


class _Described(Composite):
    """Stands for the sparse or ragged tensors of a spec, with specs for its components."""

    def __init__(self, spec: CompositeSpec) -> None:
        self._layout = spec

    def _components(self) -> tuple[Any, ...]:
        return self._layout._component_specs()

    _argument_specs = _components


def _with_stand_ins(call: Any) -> Any:
    def stand_in(leaf: Any) -> Any:
        if not isinstance(leaf, CompositeSpec):
            return leaf
        only, *others = leaf._component_specs()
        return _Described(leaf) if others else only

    leaves, structure = nest.flatten(call, opens_composites=False)
    has_specs = any(isinstance(each, CompositeSpec) for each in leaves)
    return nest.pack(structure, map(stand_in, leaves)) if has_specs else call


def _without_shape(leaf: TensorSpec | Constant) -> TensorSpec | Constant:
    return with_shape(leaf, None) if isinstance(leaf, TensorSpec) else leaf


class CallPattern(NamedTuple):
    """A kind of call: the structure of (args, kwargs), and what stands at each leaf."""

    structure: nest.Structure
    leaves: tuple[TensorSpec | Constant, ...]

    def widened(self, other: "CallPattern") -> "CallPattern | None":
        """The narrowest pattern that covers both, or None if they differ in more than shapes."""
        if self.structure != other.structure:
            return None
        pairs = list(zip(self.leaves, other.leaves, strict=True))
        if any(_without_shape(ours) != _without_shape(theirs) for ours, theirs in pairs):
            return None
        leaves = (
            widen(ours, theirs)
            if isinstance(ours, TensorSpec) and isinstance(theirs, TensorSpec)
            else ours
            for ours, theirs in pairs
        )
        return CallPattern(self.structure, tuple(leaves))

    def __str__(self) -> str:
        return ", ".join(
            describe(each) if isinstance(each, TensorSpec) else reprlib.repr(each.value)
            for each in self.leaves
        )


def _is_tensor_argument(leaf: Any) -> bool:
    """Its elements may change between calls, so they cannot be part of a graph."""
    if isinstance(leaf, _TENSOR_TYPES):
        return True
    if type(leaf) is float or isinstance(leaf, Operand):  # A graph reads a variable when it runs.
        return False
    return is_array(leaf) or is_packed_sequence(leaf)


def _convert(name: str, value: Any, converted: Converted) -> Tensor:
    if id(value) not in converted:
        converted[id(value)] = value, own_argument(name, "arguments", value)
    return converted[id(value)][1]


def pattern_of(
    name: str, call: Any, converted: Converted, *, takes_specs: bool = False
) -> tuple[CallPattern, list[Tensor]]:
    leaves: list[TensorSpec | Constant] = []
    tensors: list[Tensor] = []
    call = _with_stand_ins(call) if takes_specs else call
    for value in nest.flatten(call, opens_composites=False)[0]:
        if isinstance(value, Composite):
            tensors += value._components()
            leaves += value._argument_specs()
        elif nest.is_composite(value):
            tensors += value._components()
            leaves += map(spec_of, value._components())
        elif _is_tensor_argument(value):
            tensors.append(_convert(name, value, converted))
            leaves.append(with_shape(spec_of(tensors[-1]), tensors[-1].shape))
        elif takes_specs and isinstance(value, TensorSpec):
            leaves.append(with_shape(value, value.shape))
        else:
            leaves.append(Constant(value))
    return CallPattern(nest.flatten(call)[1], tuple(leaves)), tensors


def fingerprint(
    name: str,
    values: Sequence[Any],
    parts: list[Any],
    tensors: list[Tensor],
    converted: Converted,
    spread: int,
) -> None:
    """Values with equal parts have equal patterns. This is several times quicker to work out.

    See `nest.SAFE_SPREAD` for `spread`.
    """
    spread *= len(values)
    if spread > nest.SAFE_SPREAD:
        raise nest.MayBeHuge
    for value in values:
        if type(value) in _PLAIN_TYPES:
            parts.append((type(value), value))
        elif isinstance(value, _TENSOR_TYPES):
            tensor = value if type(value) is Tensor else _convert(name, value, converted)
            tensors.append(tensor)
            parts.append(layout_key((tensor,)) or spec_of(tensor))
        elif isinstance(value, Composite):
            tensors += value._components()
            parts.append((nest.maker_of(value), *value._argument_specs()))
        elif (children := nest.children(value)) is not None:
            keys = [(type(key), key) for key in nest.keys_of(value) or ()]
            parts.append((len(children), nest.maker_of(value), *keys))
            fingerprint(name, children, parts, tensors, converted, spread)
        elif _is_tensor_argument(value):
            tensors.append(_convert(name, value, converted))
            parts.append(layout_key((tensors[-1],)))
        else:
            parts.append(Constant(value))
