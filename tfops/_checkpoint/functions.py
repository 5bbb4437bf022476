"""The functions of `tf.train` that read a checkpoint."""

import os
from typing import Any

from tfops._base.dtype import DType
from tfops._checkpoint.folders import find_latest
from tfops._checkpoint.reader import Checkpoint
from tfops._native.dlpack import writable_array
from tfops._storage.atomic_files import Path

# Where the name in TensorFlow's DataType enum is not just ours in capitals.
_ENUM_NAMES = {"float16": "HALF", "float32": "FLOAT", "float64": "DOUBLE"}


def _as_key(name: str | bytes) -> str:
    if isinstance(name, bytes):
        return name.decode(errors="surrogateescape")
    if not isinstance(name, str):
        raise TypeError(f"the key of a tensor is a str or bytes, not {name!r}")
    return name


class CheckpointReader:
    """What `load_checkpoint` returns. It reads a tensor only when asked for it."""

    def __init__(self, filepattern: Path) -> None:
        self._checkpoint = Checkpoint(filepattern)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy opens the same files again."""
        return CheckpointReader, (self._checkpoint.prefix,)

    def has_tensor(self, tensor_str: str | bytes) -> bool:
        return _as_key(tensor_str) in self._checkpoint.specs

    def get_tensor(self, tensor_str: str | bytes) -> Any:
        """Returns the value under a key: a new array, or a NumPy scalar or `bytes` for rank 0."""
        tensor = self._checkpoint.read(_as_key(tensor_str))
        return writable_array(tensor) if tensor.ndim > 0 else tensor.numpy()

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        specs = self._checkpoint.specs
        return {key: spec.shape.as_list() for key, spec in specs.items()}

    def get_variable_to_dtype_map(self) -> dict[str, DType]:
        return {key: spec.dtype for key, spec in self._checkpoint.specs.items()}

    def debug_string(self) -> bytes:
        """Returns a line for each tensor, such as `dense/kernel (DT_FLOAT) [3,4]`."""
        lines = []
        for key, spec in self._checkpoint.specs.items():
            dtype = _ENUM_NAMES.get(spec.dtype.name, spec.dtype.name.upper())
            lines.append(f"{key} (DT_{dtype}) [{','.join(map(str, spec.shape))}]\n")
        return "".join(lines).encode(errors="surrogateescape")


CheckpointReader.__module__ = "tfops.train"


def _advice_for(folder: str) -> str:
    """Names a prefix that would work, such as that of a SavedModel's weights."""
    for place in (folder, os.path.join(folder, "variables")):
        names = sorted(os.listdir(place)) if os.access(f"{place}/.", os.R_OK) else []
        stems = [name.removesuffix(".index") for name in names if name.endswith(".index")]
        if stems:
            return f"Pass the prefix of one, such as {os.path.join(place, stems[-1])!r}"
    return "Pass the prefix of a checkpoint, or the folder in which it was saved"


def load_checkpoint(ckpt_dir_or_file: Path) -> CheckpointReader:
    """Returns a reader of the checkpoint with this prefix, or of the latest one in this folder.

    A prefix is what the names of a checkpoint's files start with, such as "train/ckpt-7" for
    "train/ckpt-7.index". That of a SavedModel's weights is "model/variables/variables".
    """
    path = os.fsdecode(ckpt_dir_or_file)
    if not os.path.isdir(path):
        return CheckpointReader(path)
    prefix, problem = find_latest(path)
    if prefix is None:
        problem = problem or "it has no file 'checkpoint'"
        raise ValueError(
            f"cannot find the latest checkpoint in {path!r}: {problem}. {_advice_for(path)}"
        )
    return CheckpointReader(prefix)


def list_variables(ckpt_dir_or_file: Path) -> list[tuple[str, list[int]]]:
    """Returns the key and the shape of each tensor in a checkpoint, sorted by key."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: Path, name: str) -> Any:
    """Returns the value under one key of a checkpoint. A ":0" at the end of `name` is dropped."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(_as_key(name).removesuffix(":0"))
