"""Fits a node's inputs and attributes to the parameters of our op."""

from collections.abc import Sequence
from typing import Any

from tfops._dispatch.arguments import ListOf
from tfops._dispatch.declaration import Declaration
from tfops._native.dispatch import REQUIRED
from tfops._native.tensor import Tensor
from tfops._saved_model.decoding import attribute_of, damaged
from tfops._saved_model.nodes import Node

# A node's inputs are one flat list. Where an op takes lists of different lengths, these attributes
# tell them, as a number or as a list of dtypes. Any other op's lists share the inputs evenly.
_CROSS = "N", "sparse_types", "N", "dense_types"
_LIST_LENGTHS = {
    "ParseExample": ("Nsparse", "Ndense", "Tdense"),
    "SparseCross": _CROSS,
    "SparseCrossV2": _CROSS,
    "SparseCrossHashed": _CROSS,
    "RaggedCross": (
        *("ragged_values_types", "ragged_splits_types"),
        *("Nsparse", "sparse_values_types", "Nsparse", "dense_types"),
    ),
}

# By op and parameter, the attributes that have another name in Python.
_RENAMED = {("Squeeze", "axis"): "squeeze_dims"}


def _list_lengths(node: Node, lists: int, spare: int) -> list[int]:
    if node.op in _LIST_LENGTHS:
        found = [node.attribute(name) for name in _LIST_LENGTHS[node.op]]
        lengths = [len(each) if isinstance(each, list) else each for each in found]
    else:
        lengths = [spare // lists for _ in range(lists)]
    if any(type(each) is not int or each < 0 for each in lengths) or sum(lengths) != spare:
        raise damaged(f"{node} has the wrong number of inputs for {node.op}")
    return lengths


def arguments_of(node: Node, declaration: Declaration, inputs: Sequence[Tensor]) -> dict[str, Any]:
    """An attribute that the file leaves out gets the declaration's default."""
    takers = [each for each in declaration.parameters if each.converter.is_input]
    lists = sum(isinstance(each.converter, ListOf) for each in takers)
    lengths = iter(_list_lengths(node, lists, len(inputs) - (len(takers) - lists)))
    arguments: dict[str, Any] = {}
    attributes, remaining = node.definition.attr, iter(inputs)
    for name, converter, default in declaration.parameters:
        if converter.is_input and isinstance(converter, ListOf):
            arguments[name] = [next(remaining) for _ in range(next(lengths))]
        elif converter.is_input:
            arguments[name] = next(remaining)
        elif (key := _RENAMED.get((declaration.name, name), name)) in attributes:
            arguments[name] = attribute_of(attributes[key])
        elif default is REQUIRED:
            raise damaged(f"{node} has no attribute `{name}`")
        else:
            arguments[name] = default
    return arguments
