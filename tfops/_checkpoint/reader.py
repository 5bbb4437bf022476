"""Reads tensors from a checkpoint: `PREFIX.index`, and files like `PREFIX.data-00000-of-00002`."""

import collections
import contextlib
import math
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tfops._base import errors
from tfops._base.dtype import resource, string, variant
from tfops._base.files import file_errors, open_stored_file
from tfops._base.loading import load_module
from tfops._base.tensor_spec import TensorSpec
from tfops._checkpoint import boxes
from tfops._checkpoint.boxes import Box
from tfops._checkpoint.index import COPY_AGAIN, Entry, Index
from tfops._native.checkpoints import DataFile, allocate
from tfops._native.tensor import Tensor
from tfops._values.conversion import constant

_MOST_OPEN_FILES = 64
_NAME_A_PREFIX = "Pass the start that the names of a checkpoint's files share, such as 'dir/ckpt-1'"
_TABLE_MAGIC = bytes.fromhex("57fb808b247547db")
_SUFFIX = r"\.(index|meta|data-\d{5,}-of-\d{5,})$"


def _ends_as_table(path: str) -> bool:
    with open_stored_file(path) as (file, size):
        file.seek(max(size - len(_TABLE_MAGIC), 0))
        return file.read(len(_TABLE_MAGIC)) == _TABLE_MAGIC


def _mistake_in(prefix: str) -> errors.OpError | None:
    """Why a prefix has no index, if the files around it tell."""
    stem = re.sub(_SUFFIX, "", prefix)
    if stem != prefix and os.path.exists(f"{stem}.index"):
        message = f"{prefix!r} is one file of a checkpoint. Pass the prefix {stem!r}"
        return errors.NotFoundError(None, None, message)
    # The V1 format is one table that holds the elements too, or several with numbered names.
    glob = load_module("glob")
    first_shards = glob.glob(glob.escape(prefix.partition("-?????-of-")[0]) + "-00000-of-?????")
    for path in filter(os.path.isfile, [prefix, *first_shards]):
        if stem == prefix and _ends_as_table(path):
            message = (
                f"{path!r} is a checkpoint in the V1 format, from before TensorFlow 0.12, which "
                "tfops does not read. Restore it with TensorFlow's `tf.compat.v1.train.Saver`, "
                "and save it again"
            )
            return errors.UnimplementedError(None, None, message)
    return None


class Checkpoint:
    """An open checkpoint, which threads may share. Only the index is read until `read` is called.

    With `mmap`, numbers that are stored in one aligned piece are views of a mapping of their file,
    which lives as long as they do. The file may then be deleted or replaced, but not written to.
    """

    def __init__(
        self,
        prefix: str | bytes | os.PathLike[Any],
        mmap: bool = False,
        if_missing: str = _NAME_A_PREFIX,
    ) -> None:
        prefix = os.fsdecode(prefix)
        with file_errors("read", prefix):
            # Data files are opened later, when the working folder may be another.
            self.prefix = prefix if os.path.isabs(prefix) else os.path.join(os.getcwd(), prefix)
        try:
            self._index = Index(f"{self.prefix}.index", if_missing)
        except errors.NotFoundError as error:
            raise _mistake_in(self.prefix) or error from None
        self._maps = bool(mmap)
        self._files: dict[int, DataFile] | None = {}
        self._claimed_keys: dict[str, object] = {}
        self._claimed_bytes: dict[int, int] = collections.Counter()  # By shard.

    @property
    def specs(self) -> Mapping[str, TensorSpec]:
        """By key, in order. A partitioned variable appears once, whole."""
        return self._index

    def close(self) -> None:
        """Lets go of the files. Tensors that were read stay valid."""
        self._files = None

    def __enter__(self) -> "Checkpoint":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def read(self, key: str, shape_and_slice: str = "") -> Tensor:
        """Returns a tensor, or a slice of it in RestoreV2's form, such as "10 4 0,5:-"."""
        if self._files is None:
            raise ValueError(f"the checkpoint {self.prefix!r} is closed")
        if key not in self._index:
            raise self._missing_key(key)
        entry = self._index.entry(key)
        if entry.dtype is variant or entry.dtype is resource:
            message = (
                f"cannot read {key!r} from {self._index.path!r}: it is a {entry.dtype.name}, such "
                "as the state of an iterator, which only TensorFlow can restore"
            )
            raise errors.UnimplementedError(None, None, message)
        if shape_and_slice:
            wanted = boxes.parse_box(shape_and_slice, key, entry.shape)
        else:
            wanted = boxes.whole_box(entry.shape)
        pieces = self._pieces(entry, wanted)
        for piece in pieces.values():
            self._claim(key, piece)
        if wanted in pieces:
            with self._reading(key, pieces[wanted]) as data_file:
                return data_file.read(pieces[wanted])
        if entry.dtype is string:
            return self._join_strings(key, pieces, wanted)
        result = allocate(entry.dtype, boxes.shape_of(wanted))
        for box, piece in pieces.items():
            corner = [axis.start for axis in boxes.index_within(wanted, box)]
            with self._reading(key, piece) as data_file:
                data_file.read_into(piece, corner, result)
        return result

    def _missing_key(self, key: str) -> errors.NotFoundError:
        fuller = [each for each in self._index if key and str(key) in each]
        advice = f"Did you mean {min(fuller, key=len)!r}? " if fuller else ""
        message = (
            f"the key {key!r} is not found in the checkpoint {self._index.path!r}. {advice}"
            "`tf.train.list_variables` lists its keys"
        )
        return errors.NotFoundError(None, None, message)

    def _pieces(self, entry: Entry, wanted: Box) -> dict[Box, Entry]:
        """The stored tensors that between them hold each wanted element once."""
        if not entry.parts:
            whole = boxes.whole_box(entry.shape)
            return {whole: entry} if wanted == whole or boxes.volume(wanted) else {}
        if wanted in entry.parts:
            return {wanted: self._index.part(entry, wanted)}
        overlaps = {box: boxes.overlap(box, wanted) for box in entry.parts}
        overlaps = {box: common for box, common in overlaps.items() if boxes.volume(common)}
        held, needed = sum(map(boxes.volume, overlaps.values())), boxes.volume(wanted)
        if held < needed:
            raise errors.invalid_argument(
                f"the parts of {entry.key!r} in {self._index.path!r} have only {held} of the "
                f"{needed} elements that were asked for. Read a slice that was saved"
            )
        if not boxes.tile(overlaps.values(), wanted):
            raise self._index.damaged(f"the parts of {entry.key!r} overlap")
        return {box: self._index.part(entry, box) for box in overlaps}

    def _data_path(self, shard: int) -> str:
        return f"{self.prefix}.data-{shard:05}-of-{self._index.shard_count:05}"

    def _data_file(self, shard: int) -> DataFile:
        files = self._files if self._files is not None else {}
        data_file = files.get(shard)
        if data_file is None:
            if len(files) >= _MOST_OPEN_FILES:
                files.clear()
            path = self._data_path(shard)
            advice = "Copy all of the checkpoint's data files along with its index"
            with open_stored_file(path, advice) as (file, size):
                try:
                    data_file = files[shard] = DataFile(file.fileno(), size, self._maps)
                except errors.OpError as error:
                    message = f"cannot open {path!r}: {error.message}"
                    raise errors.from_code(error.error_code, message) from None
        return data_file

    def _failure(self, key: str, piece: Entry, cause: str, code: int) -> errors.OpError:
        message = f"cannot read {key!r} from {self._data_path(piece.shard)!r}: {cause}"
        return errors.from_code(
            code, f"{message}. {COPY_AGAIN}" if code == errors.DATA_LOSS else message
        )

    def _claim(self, key: str, piece: Entry) -> None:
        """Checks the sizes, so that no index can ask for more memory than its files justify."""
        file_size, end = self._data_file(piece.shard).size, piece.offset + piece.size
        if end > file_size:
            cause = f"the file is cut short, with {file_size} bytes where {end} are needed"
            raise self._failure(key, piece, cause, errors.DATA_LOSS)
        count = math.prod(piece.shape)
        if piece.dtype is string:
            fits = count <= piece.size
        else:
            fits = count * piece.dtype.size == piece.size
        if not fits:
            raise self._index.damaged(f"the size of {key!r} does not fit its shape")
        token = object()  # Of two threads that come here at once, only one counts the piece.
        if self._claimed_keys.setdefault(piece.key, token) is token:
            self._claimed_bytes[piece.shard] += piece.size
        if self._claimed_bytes[piece.shard] > file_size:
            raise self._index.damaged("it gives the same bytes to several tensors")

    @contextlib.contextmanager
    def _reading(self, key: str, piece: Entry) -> Iterator[DataFile]:
        """Gives the piece's file, and adds its name to errors."""
        data_file = self._data_file(piece.shard)
        try:
            yield data_file
        except errors.OpError as error:
            raise self._failure(key, piece, error.message, error.error_code) from None

    def _join_strings(self, key: str, pieces: dict[Box, Entry], wanted: Box) -> Tensor:
        strings = np.empty(boxes.shape_of(wanted), object)
        for box, piece in pieces.items():
            common = boxes.overlap(box, wanted)
            with self._reading(key, piece) as data_file:
                stored = data_file.read(piece).numpy()
            strings[boxes.index_within(wanted, common)] = stored[boxes.index_within(box, common)]
        return constant(strings, string)
