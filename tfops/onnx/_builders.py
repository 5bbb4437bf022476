"""Builders that put right what onnx's own accept or refuse, and then leave the work to them."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import Message
from onnx import (
    AttributeProto,
    GraphProto,
    MapProto,
    NodeProto,
    SequenceProto,
    TypeProto,
    ValueInfoProto,
)
from onnx import helper as onnx_helper

from tfops.onnx._element_types import ELEMENT_TYPES

_Shape = Sequence[str | int | np.integer[Any] | None] | None
_LIST_TYPES = {number for name, number in AttributeProto.AttributeType.items() if name[-1] == "S"}


def _attr_type_to_str(attr_type: int) -> str:
    known = attr_type in AttributeProto.AttributeType.values()
    return AttributeProto.AttributeType.Name(attr_type) if known else "UNDEFINED"


def _plain(value: Any) -> Any:
    """Protobuf takes no booleans for integers, and onnx no NumPy types but the built-in numbers."""
    if isinstance(value, str | bytes):
        return value
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item()
    return int(value) if isinstance(value, bool) else value


def make_attribute(
    key: str, value: Any, doc_string: str | None = None, attr_type: int | None = None
) -> AttributeProto:
    """Returns an attribute of the type that `value` has. An empty list needs `attr_type`."""
    value = _plain(value)
    if isinstance(value, Mapping):
        raise TypeError(f"make_attribute: {key!r} cannot be a mapping, but it is {value!r}")
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        if attr_type is not None and attr_type not in _LIST_TYPES:
            raise TypeError(
                f"make_attribute: {key!r} is a list, but `attr_type` is "
                f"{_attr_type_to_str(attr_type)}"
            )
        value = [item if type(item) in (int, float) else _plain(item) for item in value]
    return onnx_helper.make_attribute(key, value, doc_string, attr_type)


def make_attribute_ref(
    name: str, attr_type: AttributeProto.AttributeType, doc_string: str | None = None
) -> AttributeProto:
    """Returns a reference to the enclosing function's attribute of the same name."""
    return AttributeProto(
        name=name, ref_attr_name=name, type=attr_type, doc_string=doc_string or None
    )


def make_node(
    op_type: str,
    inputs: Sequence[str],
    outputs: Sequence[str],
    name: str | None = None,
    doc_string: str | None = None,
    domain: str | None = None,
    overload: str | None = None,
    **kwargs: Any,
) -> NodeProto:
    """Returns a node. Other keywords become attributes, in order of name, unless they are None."""
    for argument, names in (("inputs", inputs), ("outputs", outputs)):
        if isinstance(names, str) and len(names) > 1:
            raise TypeError(
                f"make_node: `{argument}` must be a list of names, but it is the string {names!r}"
            )
    node = onnx_helper.make_node(op_type, inputs, outputs, name, doc_string, domain, overload)
    for key in sorted(kwargs):
        if kwargs[key] is not None:
            node.attribute.append(make_attribute(key, kwargs[key]))
    return node


def make_map(name: str, key_type: int, keys: list[Any], values: SequenceProto) -> MapProto:
    """Returns a map from integer or string keys to as many values."""
    keys = [key.encode() if isinstance(key, str) else key for key in keys]
    element = ELEMENT_TYPES.get(key_type)
    if element is None or element.dtype.kind not in "iuO":
        raise TypeError(
            "make_map: `key_type` must be STRING or an integer type of 8 to 64 bits, "
            f"but it is {element.name if element else key_type}"
        )
    lists = (items for field, items in values.ListFields() if field.name.endswith("_values"))
    value_count = sum(map(len, lists))
    if len(keys) != value_count:
        raise ValueError(f"make_map: there are {len(keys)} `keys` but {value_count} `values`")
    return onnx_helper.make_map(name, key_type, keys, values)


def _plain_shape(shape: _Shape) -> list[Any] | None:
    if shape is None:
        return None
    return [int(length) if isinstance(length, np.integer) else length for length in shape]


def make_tensor_type_proto(
    elem_type: int, shape: _Shape, shape_denotation: list[str] | None = None
) -> TypeProto:
    """Returns a tensor type. A `shape` of None is an unknown rank, and [] a scalar."""
    return onnx_helper.make_tensor_type_proto(elem_type, _plain_shape(shape), shape_denotation)


def make_sparse_tensor_type_proto(
    elem_type: int, shape: _Shape, shape_denotation: list[str] | None = None
) -> TypeProto:
    """Returns a sparse tensor type."""
    lengths = _plain_shape(shape)
    return onnx_helper.make_sparse_tensor_type_proto(elem_type, lengths, shape_denotation)


def make_tensor_value_info(
    name: str,
    elem_type: int,
    shape: _Shape,
    doc_string: str = "",
    shape_denotation: list[str] | None = None,
) -> ValueInfoProto:
    """Returns the name and type of a tensor."""
    value_type = make_tensor_type_proto(elem_type, shape, shape_denotation)
    return onnx_helper.make_value_info(name, value_type, doc_string)


def make_sparse_tensor_value_info(
    name: str,
    elem_type: int,
    shape: _Shape,
    doc_string: str = "",
    shape_denotation: list[str] | None = None,
) -> ValueInfoProto:
    """Returns the name and type of a sparse tensor."""
    value_type = make_sparse_tensor_type_proto(elem_type, shape, shape_denotation)
    return onnx_helper.make_value_info(name, value_type, doc_string)


def make_tensor_sequence_value_info(
    name: str,
    elem_type: int,
    shape: _Shape,
    doc_string: str = "",
    elem_shape_denotation: list[str] | None = None,
) -> ValueInfoProto:
    """Returns the name and type of a sequence of tensors."""
    return onnx_helper.make_tensor_sequence_value_info(
        name, elem_type, _plain_shape(shape), doc_string, elem_shape_denotation
    )


def printable_graph(graph: GraphProto, prefix: str = "") -> str:
    """Returns the graph as text, with `prefix` before each line."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*Deprecated since")
        text: str = onnx_helper.printable_graph(graph, prefix)
    return text


def strip_doc_string(proto: Message) -> None:
    """Clears `doc_string` in a message and in all those inside it."""
    # onnx 1.17's own reads a descriptor attribute that protobuf 7 no longer has.
    if not isinstance(proto, Message):
        raise TypeError(
            f"strip_doc_string: `proto` must be a protobuf message, but it is {proto!r}"
        )
    for field in proto.DESCRIPTOR.fields:
        if field.name == "doc_string":
            proto.ClearField(field.name)
        elif field.message_type is not None:
            inner = getattr(proto, field.name)
            if not isinstance(inner, Message):
                for item in inner:
                    strip_doc_string(item)
            elif proto.HasField(field.name):
                strip_doc_string(inner)
