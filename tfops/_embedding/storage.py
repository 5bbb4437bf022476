"""An embedding table's rows on their way to and from storage. See docs/embeddings.md."""

import os
from collections.abc import Iterable, Sequence
from typing import IO, NamedTuple

from tfops._base.dtype import string
from tfops._embedding.settings import EmbeddingSettings
from tfops._native.embedding import LocalEngine
from tfops._native.tensor import Tensor
from tfops._ops.tables.embedding_rows import Evicted
from tfops._storage import safetensors_file, stored_table


def row_parts(settings: EmbeddingSettings) -> list[str]:
    """The tensors that have an entry for each key, in the order in which `insert` takes them."""
    ages = [] if settings.steps_to_live is None else ["last_steps"]
    return ["keys", "values", "state", *ages]


class Contents(NamedTuple):
    """A copy of all that a table holds."""

    steps: int
    rows: tuple[Tensor, ...]  # As `row_parts` names them.
    waiting: Tensor | None

    @classmethod
    def of(cls, engine: LocalEngine, settings: EmbeddingSettings) -> "Contents":
        steps, *rows, waiting = engine.contents()
        used = tuple(rows[: len(row_parts(settings))])
        return cls(steps, used, None if settings.admit_after is None else waiting)

    def put_into(self, engine: LocalEngine) -> list[Evicted]:
        return fill(engine, [self.rows], [] if self.waiting is None else [self.waiting])


def fill(
    engine: LocalEngine, rows: Iterable[Sequence[Tensor]], waiting: Iterable[Tensor]
) -> list[Evicted]:
    """Inserts pieces of a table's contents. Returns what each piece of rows pushed out."""
    evicted = [engine.insert(*piece) for piece in rows]
    for entries in waiting:  # These come last, since an insert takes away its keys' counts.
        engine.insert_waiting(entries)
    return evicted


def _header(
    settings: EmbeddingSettings, state_width: int, extent: Sequence[int], least_size: int = 0
) -> bytes:
    """`extent` is what the engine's `write` returns."""
    steps, rows, waiting, key_bytes = extent
    tensors = {}  # In the order of csrc/embedding/table_file.h.
    if settings.admit_after is not None:
        tensors["waiting"] = "int64", [waiting]
    if settings.steps_to_live is not None:
        tensors["last_steps"] = "int64", [rows]
    tensors["keys"] = settings.key_dtype.name, [rows]
    tensors["values"] = "float32", [rows, settings.dim]
    tensors["state"] = "float32", [rows, state_width]

    arrays = {}
    for name, (dtype, shape) in tensors.items():
        if dtype == "string":
            arrays[f"{name}.offsets"] = "int64", [rows + 1]
        else:
            arrays[name] = dtype, shape
    if settings.key_dtype is string:
        arrays["keys.bytes"] = "uint8", [key_bytes]
    stored = {**settings.to_json(), "steps": steps}
    metadata = stored_table.metadata_of("EmbeddingTable", stored, tensors, settings.format_version)
    return safetensors_file.encode_header(metadata, arrays, least_size)


def write_file(file: IO[bytes], engine: LocalEngine, settings: EmbeddingSettings) -> None:
    """Fills an empty file, which is open for reading too.

    The arrays are written by one native call under the table's lock, so they are of one moment.
    Only then are their sizes known, so the header goes last, into room for the longest possible.
    """
    room = len(_header(settings, engine.state_width, [2**63] * 4))
    extent = engine.write(file.fileno(), room)
    file.write(_header(settings, engine.state_width, extent, room))
    size = file.seek(0, os.SEEK_END)
    file.write(safetensors_file.checksum_of(file, size))
