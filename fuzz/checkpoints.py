"""Fuzzes the reader of checkpoints.

An input is a byte for its form, four for the size of the index, the index, and one data file. Most
changes to a real index would only break a checksum, so three forms have their checksums added.
"""

import contextlib
import importlib
import json
import math
import struct
import sys
import tempfile
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from mutation import MutateBytes, change_json

from tfops import errors, string, variant
from tfops._checkpoint.reader import Checkpoint

sys.path.append(str(Path(__file__).parents[1] / "tests"))
writer = importlib.import_module("checkpoint_writer")

# The index is a whole file, one plain block, one compressed block, or JSON of the entries.
_FORMS = _FILE, _BLOCK, _PACKED_BLOCK, _JSON = range(4)
_REFUSALS = (errors.DataLossError, errors.UnimplementedError, errors.NotFoundError)
_CUBE = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
_WORDS = np.array([[b"ash", b""], [b"\xff" * 130, b"elm"]], object)
_SAMPLES = [
    {"cube": _CUBE, "flag": np.True_, "none": np.zeros((0, 2)), "words": _WORDS},
    {"cube": writer.grid(_CUBE, [1], [], [3]), "wide": np.ones(3, np.complex64)},
    {"words": writer.grid(_WORDS, [1], [1]), "state": np.uint8(0)},
]


def _join(form: int, index: bytes, content: bytes) -> bytes:
    return struct.pack("<BI", form, len(index)) + index + content


def _split(data: bytes) -> tuple[int, bytes, bytes]:
    end = 5 + int.from_bytes(data[1:5], "little")
    return int.from_bytes(data[:1], "little") % len(_FORMS), data[5:end], data[end:]


def _as_json(entries: dict[bytes, Any]) -> bytes:
    """A part goes within its tensor's entry, so that its key follows any change to its place."""
    listed = [
        [key.decode(), each, [entries[writer.part_key(key, at)] for at in each.get("parts", [])]]
        for key, each in entries.items()
        if not key.startswith(b"\0")
    ]
    return json.dumps(listed).encode()


def _from_json(text: bytes, content: bytes) -> bytes:
    entries = {}
    for name, fields, parts in json.loads(text):
        entries[name.encode()] = fields
        for place, part in zip(fields.get("parts", []), parts, strict=False):
            entries[writer.part_key(name.encode(), place)] = part
    for fields in entries.values():
        if fields["dtype"] != string.as_datatype_enum:  # Their checksum is not of the stored bytes.
            stored = content[fields.get("offset", 0) :][: fields.get("size", 0)]
            fields["crc"] = writer.stored(np.frombuffer(stored, np.uint8))[1]
    return bytes(writer.index_file(entries))


def _index_file(form: int, index: bytes, content: bytes) -> bytes:
    if form == _JSON:
        with contextlib.suppress(Exception):  # It has lost its structure.
            return _from_json(index, content)
    if form in (_BLOCK, _PACKED_BLOCK):
        kind = writer.PLAIN if form == _BLOCK else writer.SNAPPY
        return bytes(writer.table([(b"z", index + kind)]))
    return index


def seeds() -> list[bytes]:
    found = []
    for tensors in _SAMPLES:
        entries, (content,) = writer.lay_out(tensors)
        if b"state" in entries:
            entries[b"state"]["dtype"] = variant.as_datatype_enum  # Listed, but never read.
        block = writer.block(writer.index_items(entries))
        forms = [writer.index_file(entries, True), block, writer.snappy(block), _as_json(entries)]
        found += [_join(form, index, bytes(content)) for form, index in enumerate(forms)]
    return found


def mutate(data: bytes, random: Random, mutate_bytes: MutateBytes) -> bytes:
    form, index, content = _split(data)
    if random.randrange(5) == 0:
        return _join(form, index, mutate_bytes(content or b"\0"))
    if form == _JSON:
        with contextlib.suppress(ValueError, TypeError, LookupError):
            listed = json.loads(index)
            change_json(listed, random, ["", "\0", "cube", "words"])
            return _join(form, json.dumps(listed).encode(), content)
    return _join(form, mutate_bytes(index or b"\0"), content)


def _read(checkpoint: Checkpoint, key: str) -> None:
    """A slice must agree with the whole, so no element of either was left unwritten."""
    spec = checkpoint.specs[key]
    shape = spec.shape.as_list()
    whole = checkpoint.read(key)
    assert spec.is_compatible_with(whole)
    array = whole.numpy()
    if shape and math.prod(shape):
        part = [(length // 3, length - length // 3) for length in shape]
        piece = checkpoint.read(key, writer.shape_and_slice(shape, part))
        assert writer.same_bits(piece, array[writer.index_of(part)])


def check(data: bytes) -> int:
    """Returns 0 if the index is refused, 1 if some tensor is, and 2 if all were read."""
    form, index, content = _split(data)
    with tempfile.TemporaryDirectory() as folder:
        prefix = writer.write_files(f"{folder}/ckpt", _index_file(form, index, content), [content])
        try:
            checkpoint = Checkpoint(prefix, mmap=len(data) % 4 == 0)
        except _REFUSALS:
            return 0
        outcome = 2
        for key in checkpoint.specs:
            try:
                _read(checkpoint, key)
            except _REFUSALS:
                outcome = 1
            except errors.InvalidArgumentError as error:
                if "Read a slice that was saved" not in error.message:
                    raise
                outcome = 1
        return outcome
