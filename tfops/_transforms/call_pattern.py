"""The kinds of call for which `function` makes separate traces."""

import reprlib
from typing import Any, NamedTuple

import numpy as np

from tfops._native.plan import layout_key
from tfops._native.tensor import Tensor
from tfops._tensors.composite import Composite
from tfops._values import nest
from tfops._values.conversion import convert_to_tensor
from tfops._values.spec import TensorSpec, describe, spec_of, with_shape

_TENSOR_TYPES = Tensor, np.ndarray, np.generic
_PLAIN_TYPES = int, bool, str, type(None)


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


class CallPattern(NamedTuple):
    """A kind of call: the structure of (args, kwargs), and what stands at each leaf."""

    structure: nest.Structure
    leaves: tuple[TensorSpec | Constant, ...]

    def __str__(self) -> str:
        return ", ".join(
            describe(each) if isinstance(each, TensorSpec) else reprlib.repr(each.value)
            for each in self.leaves
        )


def pattern_of(call: Any, takes_specs: bool = False) -> tuple[CallPattern, list[Tensor]]:
    leaves: list[TensorSpec | Constant] = []
    tensors: list[Tensor] = []
    for value in nest.flatten(call, opens_composites=False)[0]:
        if isinstance(value, Composite):
            tensors += value._components()
            leaves += value._argument_specs()
        elif nest.is_composite(value):
            tensors += value._components()
            leaves += map(spec_of, value._components())
        elif isinstance(value, _TENSOR_TYPES):
            tensors.append(convert_to_tensor(value))
            leaves.append(with_shape(spec_of(tensors[-1]), tensors[-1].shape))
        elif takes_specs and isinstance(value, TensorSpec):
            leaves.append(with_shape(value, value.shape))
        else:
            leaves.append(Constant(value))
    return CallPattern(nest.flatten(call)[1], tuple(leaves)), tensors


def fingerprint(value: Any, parts: list[Any], tensors: list[Tensor]) -> None:
    """Values with equal parts have equal patterns. This is several times quicker to work out."""
    if isinstance(value, _TENSOR_TYPES):
        tensor = value if type(value) is Tensor else convert_to_tensor(value)
        tensors.append(tensor)
        parts.append(layout_key((tensor,)) or spec_of(tensor))
    elif isinstance(value, Composite):
        tensors += value._components()
        parts.append((type(value), *value._argument_specs()))
    elif (children := nest.children(value)) is None:
        parts.append((type(value), value) if type(value) in _PLAIN_TYPES else Constant(value))
    else:
        keys = [(type(key), key) for key in nest.keys_of(value) or ()]
        parts.append((len(children), type(value), *keys))
        for child in children:
            fingerprint(child, parts, tensors)
