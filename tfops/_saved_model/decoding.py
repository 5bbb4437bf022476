"""The dtypes, shapes, tensors and attributes in a SavedModel's messages."""

import math
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from tfops._base.dtype import BY_ENUM, DType, string
from tfops._base.errors import DataLossError, UnimplementedError
from tfops._base.shape import TensorShape
from tfops._native.readers import adopt_array, read_texts
from tfops._native.tensor import Tensor, kept
from tfops._saved_model.schema import CLASSES, Message
from tfops._values.nesting import MAX_RANK

_REFERENCE_OFFSET = 100  # Between the numbers of `float_ref` and `float`, and so on.
_LARGEST_CONSTANT = 2**31  # Bytes. No protobuf message is larger.

# Where a tensor's elements are, if not in `tensor_content`. Small integers are in `int_val`.
_FIELD_OF_DTYPE = {
    "float32": "float_val",
    "float64": "double_val",
    "int64": "int64_val",
    "uint32": "uint32_val",
    "uint64": "uint64_val",
    "bool": "bool_val",
    "complex64": "scomplex_val",
    "complex128": "dcomplex_val",
}


def damaged(problem: str) -> DataLossError:
    return DataLossError(None, None, f"the graph is damaged: {problem}")


def parsed(kind: str, data: bytes) -> Message:
    try:
        return CLASSES[kind].FromString(data)
    except DecodeError:
        raise damaged(f"a message of the kind {kind} does not parse") from None


def dtype_of(number: int) -> DType:
    dtype = BY_ENUM.get(number) or BY_ENUM.get(number - _REFERENCE_OFFSET)
    if dtype is None:
        raise UnimplementedError(None, None, f"tfops has no dtype with the number {number}")
    return dtype


def shape_of(shape: Message) -> TensorShape:
    if len(shape.dim) > MAX_RANK:
        raise damaged(f"a shape has {len(shape.dim)} axes, over the limit of {MAX_RANK}")
    lengths = [None if each.size < 0 else each.size for each in shape.dim]
    return TensorShape(None if shape.unknown_rank else lengths)


def _stored_bytes(tensor: Message, dtype: DType) -> bytes:
    if dtype.is_floating and dtype.size == 1:
        return bytes(tensor.float8_val)
    if dtype.is_floating and dtype.size == 2:  # Each number holds the bits of one.
        return np.array(tensor.half_val, np.int32).astype(np.uint16).tobytes()
    if dtype.name in _FIELD_OF_DTYPE:
        numbers = getattr(tensor, _FIELD_OF_DTYPE[dtype.name])
        return np.array(numbers, dtype.real_dtype._array_dtype).tobytes()
    return np.array(tensor.int_val, np.int32).astype(f"u{dtype.size}").tobytes()


def tensor_of(tensor: Message, content: bytes | None = None) -> Tensor:
    """A tensor may list fewer elements than it has. The last one, or zero, stands for the rest.

    A caller that has read its `tensor_content` passes that on, since each read makes a copy.
    """
    dtype, shape = dtype_of(tensor.dtype), shape_of(tensor.tensor_shape)
    if not dtype.is_numpy_compatible:
        raise UnimplementedError(None, None, f"tfops reads no constants of {dtype.name}")
    lengths = shape.as_list() if shape.is_fully_defined() else None
    size = 8 if dtype is string else dtype.size
    if lengths is None or math.prod(filter(None, lengths)) * size > _LARGEST_CONSTANT:
        raise damaged(f"a constant has the shape {shape}, which is unknown or over 2 GiB")
    count = math.prod(lengths)
    if content is None:
        content = tensor.tensor_content
    if dtype is string:
        if content:
            raise UnimplementedError(None, None, "tfops reads no strings from `tensor_content`")
        texts = list(tensor.string_val)[:count]
        return kept(read_texts(texts + (texts[-1:] or [b""]) * (count - len(texts)), lengths))
    data = content or _stored_bytes(tensor, dtype) or bytes(size)
    if len(data) % size or (content and len(data) != count * size):
        raise damaged(f"a constant of {dtype.name} and shape {shape} has {len(data)} bytes")
    elements = np.frombuffer(data, dtype._array_dtype)[:count]
    if dtype.is_bool:
        elements = elements.view(np.uint8) != 0
    if len(elements) < count:
        elements = np.concatenate([elements, elements[-1:].repeat(count - len(elements))])
    return kept(adopt_array(elements.reshape(lengths), dtype))


def _one_value(kind: str, value: Any) -> Any:
    if kind == "type":
        return dtype_of(value)
    if kind == "shape":
        return shape_of(value)
    if kind == "tensor":
        return tensor_of(value)
    return value.name if kind == "func" else value


def attribute_of(attribute: Message) -> Any:
    """A function is given by its name. An attribute with no value is an empty list."""
    kind = attribute.WhichOneof("kind")
    if kind not in ("list", None):
        return _one_value(kind, getattr(attribute, kind))
    lists = attribute.list.ListFields()
    return [_one_value(field.name, each) for field, values in lists for each in values]
