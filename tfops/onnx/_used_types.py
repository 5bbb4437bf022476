"""Finds the element types that a model holds or declares, at any depth."""

from collections.abc import Iterable, Iterator

from onnx import AttributeProto, GraphProto, ModelProto, TypeProto, ValueInfoProto


def element_types_in(model: ModelProto) -> Iterator[int]:
    yield from _in_graph(model.graph)
    for function in model.functions:
        yield from _in_values(function.value_info)
        yield from _in_attributes(function.attribute_proto)
        yield from _in_attributes(each for node in function.node for each in node.attribute)


def _in_graph(graph: GraphProto) -> Iterator[int]:
    yield from (tensor.data_type for tensor in graph.initializer)
    yield from (sparse.values.data_type for sparse in graph.sparse_initializer)
    yield from _in_values([*graph.input, *graph.output, *graph.value_info])
    yield from _in_attributes(each for node in graph.node for each in node.attribute)


def _in_values(values: Iterable[ValueInfoProto]) -> Iterator[int]:
    return (_innermost(value.type) for value in values)


def _in_attributes(attributes: Iterable[AttributeProto]) -> Iterator[int]:
    for attribute in attributes:
        match attribute.type:
            case AttributeProto.TENSOR | AttributeProto.TENSORS:
                yield from (tensor.data_type for tensor in (attribute.t, *attribute.tensors))
            case AttributeProto.SPARSE_TENSOR | AttributeProto.SPARSE_TENSORS:
                for sparse in (attribute.sparse_tensor, *attribute.sparse_tensors):
                    yield sparse.values.data_type
            case AttributeProto.TYPE_PROTO | AttributeProto.TYPE_PROTOS:
                yield from map(_innermost, (attribute.tp, *attribute.type_protos))
            case AttributeProto.GRAPH | AttributeProto.GRAPHS:
                for graph in (attribute.g, *attribute.graphs):
                    yield from _in_graph(graph)


def _innermost(declared: TypeProto) -> int:
    """The element type within any sequences, optionals and maps. 0 if there is none."""
    match declared.WhichOneof("value"):
        case "sequence_type":
            return _innermost(declared.sequence_type.elem_type)
        case "optional_type":
            return _innermost(declared.optional_type.elem_type)
        case "map_type":
            return _innermost(declared.map_type.value_type)
        case "sparse_tensor_type":
            return int(declared.sparse_tensor_type.elem_type)
    return int(declared.tensor_type.elem_type)
