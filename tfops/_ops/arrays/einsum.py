"""Sums of products, written as an equation of labelled axes such as "ij,jk->ik"."""

import functools
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tfops._base.contraction import Contraction
from tfops._base.dtype import float32
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bytes
from tfops._dispatch.registry import op
from tfops._native.numpy_kernels import OnArrays
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import Alike, one, run_kernel
from tfops._ops.arrays.products import _Contract
from tfops._ops.arrays.recipes import filled_like, sum_like
from tfops._ops.shape_rules import Dims, broadcast, dims

_BATCH = "."  # Stands for "...", so that every label is one character.
_MOST_NAIVE_STEPS = 2**14  # Beyond this, looking for a matrix product pays.


class _Equation(NamedTuple):
    inputs: tuple[str, ...]
    output: str

    def __str__(self) -> str:
        return f"{','.join(self.inputs)}->{self.output}".replace(_BATCH, "...")


def _distinct(labels: str) -> str:
    return "".join(dict.fromkeys(labels))


@functools.lru_cache(256)
def _parsed(equation: bytes, count: int) -> _Equation:
    """Any byte may be a label. They become letters, which NumPy needs."""
    text = equation.decode("latin-1")
    left, arrow, right = text.partition("->")
    terms = [*left.split(","), right]
    pieces = [term.split("...") for term in terms]
    labels = _distinct("".join(piece for term in pieces for piece in term))
    if not arrow or len(terms) != count + 1 or count > 2:
        problem = f'needs "->" and labels for each of one or two inputs, of which there are {count}'
    elif any(len(term) > 2 for term in pieces) or set(labels) & set(".,>"):
        problem = 'may have one "..." in each term, and no other punctuation'
    elif not set(right) - set(".") <= set(left):
        problem = "has a label in its output that no input has"
    elif len(labels) > len(string.ascii_letters):
        problem = f"has more than {len(string.ascii_letters)} labels"
    else:
        letters = str.maketrans(labels, string.ascii_letters[: len(labels)])
        *inputs, output = (_BATCH.join(term).translate(letters) for term in pieces)
        return _Equation(tuple(inputs), output)
    raise invalid_argument(f"`equation` {problem}: {text!r}")


@functools.lru_cache(256)
def _lengths(equation: bytes, shapes: tuple[Dims, ...]) -> dict[str, Dims]:
    """The axes that each label stands for, which are one unless it is the batch."""
    parsed = _parsed(equation, len(shapes))
    lengths: dict[str, Dims] = {_BATCH: ()}
    mismatch = f"`equation` {equation.decode('latin-1')!r} does not fit the shapes {shapes}"
    for term, shape in zip(parsed.inputs, shapes, strict=True):
        head, batch, tail = term.partition(_BATCH)
        count = len(head + tail)
        if shape is None:
            named, middle = (None,) * count, None if batch else ()
        elif len(shape) < count or (len(shape) > count and not batch):
            raise invalid_argument(mismatch)
        else:
            end = len(shape) - len(tail)
            named, middle = shape[: len(head)] + shape[end:], shape[len(head) : end]
        lengths[_BATCH] = broadcast(lengths[_BATCH], middle)
        for label, length in zip(head + tail, named, strict=True):
            if lengths.setdefault(label, (None,)) == (None,):
                lengths[label] = (length,)
            elif length is not None and lengths[label] != (length,):
                raise invalid_argument(mismatch)
    if lengths[_BATCH] and _BATCH not in parsed.output:
        raise invalid_argument(f'{mismatch}: its output needs a "..."')
    return lengths


def _dims_of(term: str, lengths: dict[str, Dims]) -> Any:
    parts = [lengths[label] for label in term]
    return None if None in parts else tuple(length for part in parts for length in part or ())


def _einsum_spec(call: Call) -> TensorSpec:
    lengths = _lengths(call.equation, tuple(map(dims, call.inputs)))
    output = _parsed(call.equation, len(call.inputs)).output
    return TensorSpec(_dims_of(output, lengths), call.inputs[0].dtype)


def _contract(operands: Sequence[tuple[Tensor, str]], output: str) -> Any:
    tensors, terms = zip(*operands, strict=True)
    return Einsum(list(tensors), str(_Equation(terms, output)))


def _slope(x: Tensor, term: str, others: list[tuple[Tensor, str]]) -> Any:
    """Works with the batch first and each label once, where `sum_like` undoes broadcasting."""
    plain = _distinct(_BATCH + term)
    elsewhere = "".join(labels for _, labels in others)
    shared = "".join(label for label in plain if label == _BATCH or label in elsewhere)
    like, slope = _contract([(x, term)], plain), _contract(others, shared)
    if shared != plain:  # The other axes were summed over.
        slope = _contract([(slope, shared), (filled_like(one(x.dtype), like), plain)], plain)
    return _contract([(sum_like(slope, like), plain)], term)


def _slopes(call: Call, upstream: Tensor) -> list[Any]:
    equation = _parsed(call.equation, len(call.inputs))
    operands = list(zip(call.inputs, equation.inputs, strict=True))
    return [
        _slope(x, term, [(upstream, equation.output), *operands[:n], *operands[n + 1 :]])
        for n, (x, term) in enumerate(operands)
    ]


@functools.lru_cache(256)
def _plan(equation: bytes, shapes: tuple[Dims, ...]) -> tuple[str, bool, str | None, Any]:
    parsed, lengths = _parsed(equation, len(shapes)), _lengths(equation, shapes)
    steps = np.prod(_dims_of("".join(lengths), lengths), dtype=float)
    plain = _distinct(parsed.output)
    diagonal = None if plain == parsed.output else str(_Equation((parsed.output,), plain))
    is_large = len(shapes) > 1 and steps > _MOST_NAIVE_STEPS
    return str(parsed._replace(output=plain)), is_large, diagonal, _dims_of(parsed.output, lengths)


def _with_numpy(inputs: Sequence[Any], equation: bytes) -> Any:
    dtype = inputs[0].dtype
    if dtype.kind in "Ob":
        raise invalid_argument(
            f"`inputs` must be numbers, but are {'strings' if dtype.kind == 'O' else 'bools'}"
        )
    if dtype.itemsize <= 2 and dtype.kind not in "iu":
        inputs = [each.astype(np.float32) for each in inputs]
    for_numpy, is_large, diagonal, shape = _plan(equation, tuple([each.shape for each in inputs]))
    if any(each.size == 0 for each in inputs):  # NumPy would still walk the other axes.
        return np.zeros(shape, dtype)
    result = np.einsum(for_numpy, *inputs, optimize=bool(is_large))
    if diagonal is None:
        return result
    whole = np.zeros(shape, dtype)
    np.einsum(diagonal, whole)[...] = result
    return whole


def _check_shapes(inputs: Sequence[Tensor], equation: bytes) -> None:
    _lengths(equation, tuple(map(dims, inputs)))


_on_arrays = OnArrays(_with_numpy, 0, _check_shapes)


@functools.lru_cache(256)
def _native_attributes(equation: bytes, shapes: tuple[Any, ...]) -> tuple[Any, ...] | None:
    _lengths(equation, shapes)
    contraction = Contraction.of_equation(equation, [len(each) for each in shapes])
    return None if contraction is None else tuple(contraction.attributes().values())


@op(shape=_einsum_spec, gradients={"inputs": _slopes})
def Einsum(inputs: Alike, equation: Bytes) -> Any:
    """Multiplies one or two tensors, and sums over the labels that the output lacks.

    "..." stands for axes that broadcast. A label that repeats in one term is a diagonal.
    """
    if inputs[0].dtype is float32 and (
        attributes := _native_attributes(equation, tuple(map(dims, inputs)))
    ):
        return run_kernel(_Contract, inputs, *attributes, False)
    return _on_arrays(inputs, equation)
