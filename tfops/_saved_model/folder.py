"""Reads a SavedModel's folder, and says what is wrong with one that is not."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from google.protobuf.message import DecodeError

from tfops._base.errors import DataLossError, invalid_argument
from tfops._base.files import open_stored_file
from tfops._saved_model.schema import CLASSES, Message

_GRAPH_FILE = "saved_model.pb"
_LARGEST_GRAPH = 2**31 - 1  # Protobuf's own limit.
_EXPORT = "Load it with Keras, call `model.export(folder)`, and load that folder"
_OTHER_FORMS = {
    "saved_model.pbtxt": "the graph is in text form. Load and save it with TensorFlow",
    "saved_model.cpb": "the graph is over 2 GiB, and so in chunks. Save its weights as variables",
}


def _why_not_a_model(path: Path) -> str:
    if not path.exists():
        is_url = path.parts[0].endswith(":")
        return "it does not exist" + (". Copy a remote model to a local folder" if is_url else "")
    if path.name == _GRAPH_FILE:
        return f"give the folder that holds it, {str(path.parent)!r}"
    if path.suffix == ".keras" or (path / "config.json").exists():
        return (
            f"it is a Keras model, which holds no graph. {_EXPORT}. "
            "tfops.keras.load_preprocessing reads its preprocessing layers"
        )
    if path.suffix in (".h5", ".hdf5"):
        return f"it is a Keras model in HDF5, which holds no graph. {_EXPORT}"
    if not path.is_dir():
        return f"it is a file, and a SavedModel is a folder that holds {_GRAPH_FILE}"
    for name, reason in _OTHER_FORMS.items():
        if (path / name).exists():
            return f"it holds {name}: {reason}"
    inner = [each.parent for each in path.glob(f"*/{_GRAPH_FILE}")]
    versions = [each for each in inner if each.name.isascii() and each.name.isdigit()]
    if versions:
        newest = max(versions, key=lambda each: int(each.name))
        return f"it holds numbered versions. Give one of them, such as the newest, {str(newest)!r}"
    return f"it holds no {_GRAPH_FILE}" + (f". Try {str(min(inner))!r}" if inner else "")


def _meta_graphs(folder: Path) -> list[Message]:
    path = folder / _GRAPH_FILE
    if not path.exists():
        error = OSError if folder.exists() else FileNotFoundError
        raise error(f"{str(folder)!r} is not a SavedModel: {_why_not_a_model(folder)}")
    found = []
    with open_stored_file(str(path)) as (file, size), contextlib.suppress(DecodeError):
        if size <= _LARGEST_GRAPH:
            found = list(CLASSES["SavedModel"].FromString(file.read()).meta_graphs)
    if not found:
        message = f"{str(path)!r} is cut short, damaged or not a SavedModel's graph. Copy it again"
        raise DataLossError(None, None, message)
    return found


def names_in(argument: str, value: str | Iterable[str]) -> list[str]:
    names = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(each, str) for each in names):
        raise TypeError(f"load: `{argument}` must be a name or a list of names, but is {value!r}")
    return list(dict.fromkeys(map(str, names)))


def read_meta_graph(folder: Path, tags: str | Iterable[str] | None) -> Message:
    """Without `tags`, it is the only one, or else the one for serving."""
    found = _meta_graphs(folder)
    if tags is None and len(found) == 1:
        return found[0]
    wanted = {"serve"} if tags is None else set(names_in("tags", tags))
    for meta_graph in found:
        if set(meta_graph.meta_info_def.tags) == wanted:
            return meta_graph
    offered = [sorted(each.meta_info_def.tags) for each in found]
    raise ValueError(
        f"{str(folder)!r} has no graph with the `tags` {sorted(wanted)}. Give one of {offered}"
    )


def inside(folder: Path, path: str) -> Path:
    """The real path of a file that the model names, which must lie in its real `folder`."""
    real = None if "\0" in path else Path(os.path.realpath(path))
    if real is None or not real.is_relative_to(folder):
        raise invalid_argument(
            f"the model names the file {path!r}, which lies outside its folder {str(folder)!r}. "
            "Save the file as an asset. If it is a link, copy the folder with `cp -rL`"
        )
    return real


def readable(folder: Path, path: str) -> Path:
    real = inside(folder, path)
    with open_stored_file(str(real), "Copy the model again, with its `assets` folder"):
        return real
