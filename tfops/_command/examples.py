"""For a signature that parses serialized tf.Examples: which features it reads, and making them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tfops._base.dtype import float32, int64, string
from tfops._command.batches import Column, as_list
from tfops._native.tensor import Tensor
from tfops._saved_model.nodes import Node, source_of
from tfops._saved_model.programs import Program
from tfops._storage.example_messages import Example

_PARSERS = "ParseExample", "ParseExampleV2", "ParseSingleExample"
_LIST_OF_DTYPE = {string: "bytes_list", float32: "float_list", int64: "int64_list"}


def _constant_keys(node: Node, positions: range) -> list[bytes]:
    """Is empty if the graph computes any of them."""
    sources = [source_of(node.input(each)).node for each in positions]
    if any(each.op != "Const" for each in sources):
        return []
    return [key for each in sources for key in each.attribute("value").__array__().flat]


def _features_of(node: Node) -> Iterator[Column]:
    sparse, dense = node.attribute("sparse_types", []), node.attribute("Tdense", [])
    ragged = node.attribute("ragged_value_types", [])
    if node.op == "ParseSingleExample":
        keys = [*node.attribute("sparse_keys", []), *node.attribute("dense_keys", [])]
    else:
        count = 3 if node.op == "ParseExampleV2" else len(sparse) + len(dense)
        keys = _constant_keys(node, range(2, 2 + count))
    dense_shapes = [tuple(each) for each in node.attribute("dense_shapes", [])]
    shapes: list[Any] = [*[(None,)] * len(sparse), *dense_shapes, *[(None,)] * len(ragged)]
    for key, dtype, shape in zip(keys, [*sparse, *dense, *ragged], shapes, strict=False):
        yield Column(key.decode(errors="replace"), dtype, shape, is_optional=True)


def parsed_features(program: Program) -> dict[str, Column] | None:
    """Returns None if the program parses no Examples."""
    parsers = [node for node in program.all_nodes() if node.op in _PARSERS]
    return {e.name: e for node in parsers for e in _features_of(node)} if parsers else None


def serialized(features: Mapping[str, tuple[Tensor, Sequence[int]]], count: int) -> list[bytes]:
    """Each feature has its values end to end, and their number in each row."""
    examples = [Example() for _ in range(count)]
    maps = [each.features.feature for each in examples]
    for name, (values, lengths) in features.items():
        kind, remaining = _LIST_OF_DTYPE[values.dtype], iter(as_list(values))
        for feature_map, length in zip(maps, lengths, strict=True):
            if length:
                getattr(feature_map[name], kind).value.extend(itertools.islice(remaining, length))
    return [each.SerializeToString() for each in examples]
