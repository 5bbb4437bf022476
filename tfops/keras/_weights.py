"""The weights of a .keras file: an HDF5 file with a group `vars` in each layer's folder."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._base.errors import ResourceExhaustedError
from tfops._base.loading import load_module
from tfops.keras._archive import Archive

_MEMBER = "model.weights.h5"
_MOST_ELEMENTS = 2**26


def _h5py() -> Any:
    try:
        return load_module("h5py")
    except ImportError as error:
        raise ImportError(
            "load_preprocessing needs h5py, which the extra `tfops[keras]` brings: pip install h5py"
        ) from error


@contextlib.contextmanager
def _hdf5_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise ValueError(f"{_MEMBER}: {error}") from error


class Weights:
    def __init__(self, file: Any, label: str) -> None:
        self._file, self._label = file, label
        paths: list[str] = []
        file.visit(paths.append)  # It follows no link, so none leads to another file.
        self._paths = {path.replace("\\", "/"): path for path in paths if isinstance(path, str)}
        # By folder, the name of its layer. Early releases of Keras 3 wrote none.
        self.names: dict[str, str | None] = {}
        for path, stored in self._paths.items():
            folder, _, last = path.rpartition("/")
            if last == "vars":
                name = file[stored].attrs.get("name")
                self.names[folder] = name if isinstance(name, str) else None

    def read(self, folder: str, variable: str) -> NDArray[Any]:
        path = f"{folder}/vars/{variable}".lstrip("/")
        if path not in self._paths:
            raise ValueError(f"{_MEMBER} has no {path}")
        with _hdf5_errors():
            stored = self._file[self._paths[path]]
            # Other layouts can name a file or a plug-in.
            is_plain = isinstance(stored, _h5py().Dataset) and stored.shape is not None
            is_plain = is_plain and not (stored.is_virtual or stored.external or stored.chunks)
            if not is_plain or stored.dtype.kind not in "fiu":
                raise ValueError(f"{path} in {_MEMBER} is not a plain array of numbers")
            if stored.size > _MOST_ELEMENTS:
                size = f"{stored.size:,} elements, over the limit of {_MOST_ELEMENTS:,}"
                raise ResourceExhaustedError(None, None, f"{path} in {self._label} has {size}")
            return np.asarray(stored[()])


@contextlib.contextmanager
def open_weights(archive: Archive) -> Iterator[Weights]:
    h5py = _h5py()
    with contextlib.ExitStack() as stack:
        member = stack.enter_context(archive.open(_MEMBER))
        with _hdf5_errors():
            weights = Weights(stack.enter_context(h5py.File(member, "r")), archive.label)
        yield weights
