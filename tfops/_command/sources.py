"""Opens the input with the reader that its name calls for."""

import contextlib
import os
import re
import stat
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from tfops._command.batches import Reader
from tfops._command.csv_files import CsvReader
from tfops._command.failures import Refusal
from tfops._command.json_files import JsonReader
from tfops._command.parquet_files import ParquetReader
from tfops._command.text_files import TextFile

_KINDS = {
    **dict.fromkeys(["jsonl", "ndjson", "json"], "jsonl"),
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    **dict.fromkeys(["tfrecord", "tfrecords", "tfrec"], "tfrecord"),
    "csv": "csv",
    "tsv": "tsv",
}
_COMPRESSIONS = {"gz": "GZIP", "gzip": "GZIP", "zz": "ZLIB", "zlib": "ZLIB"}
_SHARD = re.compile(r"-\d+-of-\d+")  # As in train.tfrecord-00000-of-00010.gz.


class Format(NamedTuple):
    kind: str
    compression: str


def format_of(name: str) -> Format | None:
    """Reads a file's name, or a bare suffix such as csv.gz."""
    suffixes = _SHARD.sub("", os.path.basename(name).lower()).split(".")
    compression = _COMPRESSIONS[suffixes.pop()] if suffixes[-1] in _COMPRESSIONS else ""
    kind = _KINDS.get(suffixes[-1]) if suffixes else None
    if kind is None or (compression and kind == "parquet"):
        return None
    return Format(kind, compression) if compression != "ZLIB" or kind == "tfrecord" else None


class Source(NamedTuple):
    """The input, as the options describe it. The path `-` is standard input."""

    path: str
    format: Format | None
    delimiter: str | None
    encoding: str

    @property
    def real_path(self) -> str:
        return "/dev/stdin" if self.path == "-" else self.path

    def check(self) -> None:
        """Finds the plain mistakes before the model is loaded."""
        with self.named_in_errors():
            if stat.S_ISDIR(os.stat(self.real_path).st_mode):
                raise Refusal("it is a folder. Run the model on each of its files")
            if self.format is None:
                raise Refusal(
                    "its format cannot be told from its name. Give --format jsonl, csv, tsv, "
                    "parquet or tfrecord, with .gz after it if it is compressed"
                )

    @contextlib.contextmanager
    def named_in_errors(self) -> Iterator[None]:
        name = "standard input" if self.path == "-" else self.path
        try:
            yield
        except Refusal as error:
            raise Refusal(f"{name}: {error}") from None
        except (OSError, EOFError, UnicodeError, zlib.error) as error:
            raise Refusal(
                f"cannot read {name}: {getattr(error, 'strerror', '') or error}"
            ) from None

    def _file(self) -> BinaryIO:
        return open(0, "rb", closefd=False) if self.path == "-" else open(self.path, "rb")

    def open(self, batch_size: int, cleanup: contextlib.ExitStack) -> Reader:
        assert self.format is not None
        kind, compression = self.format
        if kind == "tfrecord":
            # Imported here, since the start is much of a short run.
            from tfops._command.record_files import RecordReader

            return RecordReader(self.real_path, compression, batch_size)
        file = cleanup.enter_context(self._file())
        if kind == "parquet":
            return ParquetReader(file)
        text = TextFile(file, bool(compression), self.encoding)
        if kind == "jsonl":
            return JsonReader(text)
        return CsvReader(text, self.delimiter or ("\t" if kind == "tsv" else ","))
