"""The folder of a saved ShardedTable: one table file per shard, and a manifest that names them.

Replacing the manifest is the commit. Each save has its own file names, so it overwrites nothing.
"""

import contextlib
import json
import os
import re
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from tfops._base import errors
from tfops._base.checks import checked_integer
from tfops._base.files import file_errors
from tfops._embedding.settings import EmbeddingSettings
from tfops._storage.atomic_files import Path, replace_file
from tfops._storage.storable import as_data_loss

FORMAT = "tfops.sharded_table"
VERSION = 2  # The newest that is read.
MOST_SHARDS = 2**16
_MANIFEST = "sharded_table.json"


def absolute(folder: Path) -> str:
    """Shards have their own working directories."""
    with file_errors("use the folder", os.fspath(folder)):
        return os.path.abspath(os.fsdecode(folder))


def _checksum(fields: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(fields, sort_keys=True).encode())


class Checkpoint(NamedTuple):
    folder: str
    save_id: str
    num_shards: int
    settings: EmbeddingSettings
    steps: int

    @classmethod
    def begin(cls, folder: str, num_shards: int, settings: EmbeddingSettings) -> "Checkpoint":
        with file_errors("write", folder):
            os.makedirs(folder, exist_ok=True)
        return cls(folder, os.urandom(8).hex(), num_shards, settings, 0)

    @classmethod
    def read(cls, folder: str) -> "Checkpoint":
        path = os.path.join(folder, _MANIFEST)
        with as_data_loss(repr(path)):
            with file_errors("read", path), open(path, encoding="utf-8") as file:
                fields = json.load(file)
            if fields["format"] != FORMAT:
                raise ValueError("it is not the manifest of a sharded table")
            if fields["version"] > VERSION:
                newer = f"has format version {fields['version']}, newer than this tfops reads"
                raise errors.UnimplementedError(None, None, f"{path!r} {newer}; upgrade tfops")
            if fields.pop("checksum") != _checksum(fields):
                raise ValueError("wrong checksum")
            if not re.fullmatch("[0-9a-f]{16}", fields["save_id"]):
                raise ValueError(f"{fields['save_id']!r} is not the id of a save")
            count = checked_integer(FORMAT, "num_shards", fields["num_shards"], 1, MOST_SHARDS)
            steps = checked_integer(FORMAT, "steps", fields["steps"], 0, 2**62)
            settings = EmbeddingSettings.from_json(fields["settings"])
            return cls(folder, fields["save_id"], count, settings, steps)

    def path(self, shard: int) -> str:
        name = f"shard-{shard}-of-{self.num_shards}.{self.save_id}.safetensors"
        return os.path.join(self.folder, name)

    def paths_for(self, shard: int, num_shards: int) -> Iterator[str]:
        """The files that may hold keys of a shard. Shards own ranges, so these are few."""
        first = shard * self.num_shards // num_shards
        last = ((shard + 1) * self.num_shards - 1) // num_shards
        return map(self.path, range(first, last + 1))

    def missing_path(self) -> str | None:
        paths = map(self.path, range(self.num_shards))
        return next((path for path in paths if not os.path.isfile(path)), None)

    def commit(self) -> None:
        if missing := self.missing_path():
            message = f"a shard wrote {missing!r}, but it is not here; all nodes must share it"
            raise errors.FailedPreconditionError(None, None, message)
        path, replaced = os.path.join(self.folder, _MANIFEST), self._committed()
        fields = {
            "format": FORMAT,
            "version": self.settings.format_version,
            "save_id": self.save_id,
            "num_shards": self.num_shards,
            "settings": self.settings.to_json(),
            "steps": self.steps,
        }
        text = json.dumps({**fields, "checksum": _checksum(fields)}, indent=2) + "\n"
        replace_file(path, [text.encode()])
        if replaced is not None:
            replaced.discard()

    def _committed(self) -> "Checkpoint | None":
        try:
            return Checkpoint.read(self.folder)
        except errors.OpError:
            return None

    def discard(self) -> None:
        """Removes the files, unless the manifest names them."""
        committed = self._committed()
        if committed is None or committed.save_id != self.save_id:
            for shard in range(self.num_shards):
                with contextlib.suppress(OSError):
                    os.unlink(self.path(shard))
