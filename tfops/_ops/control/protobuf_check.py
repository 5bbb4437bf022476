"""Just enough of the protobuf wire format to tell a serialised message from other bytes."""

import re

_VARINT = re.compile(rb"[\x80-\xff]{0,9}[\x00-\x7f]")
_VARINT_FIELD, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5


def _read_varint(data: bytes, start: int) -> tuple[int, int]:
    """Returns the number and where it ends, which is past the data if there is none."""
    found = _VARINT.match(data, start)
    if found is None:
        return 0, len(data) + 1
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[0])), found.end()


def is_message(data: bytes) -> bool:
    position = 0
    while position < len(data):
        tag, position = _read_varint(data, position)
        field, wire_type = divmod(tag, 8)
        if field == 0 or wire_type not in (_VARINT_FIELD, _FIXED64, _DELIMITED, _FIXED32):
            return False
        if wire_type in (_FIXED64, _FIXED32):
            position += 8 if wire_type == _FIXED64 else 4
        else:
            number, position = _read_varint(data, position)
            position += number if wire_type == _DELIMITED else 0
    return position == len(data)
