"""Makes protobuf message classes from a description in Python, with no generated code.

Each call has a descriptor pool of its own. So the messages can bear TensorFlow's names in a process
that has TensorFlow too, and work with any recent protobuf. Parsing keeps undescribed fields aside,
so it is enough to describe those that tfops reads.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_FieldProto = descriptor_pb2.FieldDescriptorProto


class Field(NamedTuple):
    """`type` is a scalar type, such as "int64", or another message. Describe an enum as "int32"."""

    name: str
    number: int
    type: str
    repeated: bool = False
    keyed_by: str | None = None  # The scalar type of the keys, for a map.
    oneof: str | None = None


def _add_field(message: Any, field: Field, messages: Mapping[str, Any]) -> None:
    label = _FieldProto.LABEL_REPEATED if field.repeated else _FieldProto.LABEL_OPTIONAL
    added = message.field.add(name=field.name, number=field.number, label=label)
    if field.keyed_by is not None:
        # A map is a list of nested messages, whose name protobuf prescribes.
        name = "".join(word[:1].upper() + word[1:] for word in field.name.split("_")) + "Entry"
        entry = message.nested_type.add(name=name, options={"map_entry": True})
        _add_field(entry, Field("key", 1, field.keyed_by), messages)
        _add_field(entry, Field("value", 2, field.type), messages)
        added.label = _FieldProto.LABEL_REPEATED
        added.type, added.type_name = _FieldProto.TYPE_MESSAGE, name
    elif field.type in messages:
        added.type, added.type_name = _FieldProto.TYPE_MESSAGE, field.type
    else:
        added.type = _FieldProto.Type.Value(f"TYPE_{field.type.upper()}")
    if field.oneof is not None:
        if field.oneof not in [each.name for each in message.oneof_decl]:
            message.oneof_decl.add(name=field.oneof)
        added.oneof_index = [each.name for each in message.oneof_decl].index(field.oneof)


def message_classes(
    package: str, messages: Mapping[str, Sequence[Field]], module: str
) -> dict[str, Any]:
    """The proto3 class of each message. Pickles look for it, by its name, in `module`."""
    file = descriptor_pb2.FileDescriptorProto(
        name=f"{module}.proto", package=package, syntax="proto3"
    )
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for field in fields:
            _add_field(message, field, messages)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    classes = {}
    for name in messages:
        descriptor = pool.FindMessageTypeByName(f"{package}.{name}")
        classes[name] = message_factory.GetMessageClass(descriptor)
        classes[name].__module__ = module
    return classes
