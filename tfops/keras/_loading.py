"""load_preprocessing: the preprocessing layers of a .keras file, without Keras."""

import collections
import contextlib
import functools
import json
import os
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from numpy.typing import NDArray

from tfops._base.dtype import int64, string
from tfops._base.errors import DataLossError, ResourceExhaustedError
from tfops._base.files import file_errors
from tfops._graph.tracing import at_once
from tfops._storage.atomic_files import Path
from tfops._values.conversion import constant, naming
from tfops.keras import _saved_vocabulary
from tfops.keras._archive import Archive, open_archive
from tfops.keras._model_config import SavedLayer, by_name, find_layers
from tfops.keras._weights import Weights, open_weights
from tfops.keras.layers import Normalization, TextVectorization
from tfops.lookup._configs import CallerMustHelp, deserialized
from tfops.lookup._index_lookup import _IndexLookup
from tfops.lookup._layer import Layer, current_mode
from tfops.lookup._lookup_settings import read_encoding

_FAULTS = ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError
_INNER_LOOKUP = "_lookup_layer"  # A TextVectorization's, which repeats that layer's state.


@contextlib.contextmanager
def _reading(what: str) -> Iterator[None]:
    """Says where in the file a fault lies."""
    try:
        yield
    except CallerMustHelp:
        raise
    except _FAULTS as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"{what}: {reason}") from error


def _vocabulary_in(folder: str) -> str:
    return "/".join(filter(None, ["assets", folder, "vocabulary.txt"]))


class _Reader:
    def __init__(self, archive: Archive, stack: contextlib.ExitStack, encoding: str) -> None:
        self._archive, self._stack, self._encoding = archive, stack, encoding
        self._used_folders: set[str] = set()

    @functools.cached_property
    def _weights(self) -> Weights:
        return self._stack.enter_context(open_weights(self._archive))

    @functools.cached_property
    def _folders_by_name(self) -> dict[str | None, list[str]]:
        folders = collections.defaultdict(list)
        for folder, name in self._weights.names.items():
            if not folder.endswith(_INNER_LOOKUP):
                folders[name].append(folder)
        return folders

    def has_folder(self, folder: str) -> bool:
        return folder in self._weights.names

    def _folder_of(self, saved: SavedLayer) -> str:
        """A custom model may keep a layer under any attribute, and then only the name finds it."""
        folders = [saved.folder]
        if self._weights.names.get(saved.folder, "") not in (None, saved.name):
            folders = self._folders_by_name[saved.name]
        if len(folders) != 1 or folders[0] in self._used_folders:
            raise ValueError(f"{len(folders)} groups of the weights could be its own")
        self._used_folders.add(folders[0])
        return folders[0]

    def _tokens(self, member: str, lookup: _IndexLookup, size: Any) -> Any:
        content = self._archive.read(member)
        try:
            text = content.decode(self._encoding)
        except UnicodeDecodeError as error:
            raise CallerMustHelp(
                f"{member} in {self._archive.label} is not {self._encoding} ({error.reason} at "
                f"byte {error.start}). Keras writes it in its system's encoding: pass that as "
                "`encoding`, such as 'cp1252' for Windows in Western Europe and the Americas"
            ) from None
        with _reading(member):
            tokens = _saved_vocabulary.read_tokens(text, lookup._settings, size)
            if lookup._token_dtype is string:
                # Keras decoded them by the layer's own `encoding` before it wrote them.
                return constant([each.encode(lookup._settings.encoding) for each in tokens], string)
            return constant(list(map(int, tokens)), int64)

    def _lookup_layer(self, saved: SavedLayer, custom_objects: Mapping[str, Any]) -> Layer:
        config = saved.config
        vocabulary = deserialized(config.get("vocabulary"))
        if not isinstance(vocabulary, list | None):
            raise ValueError(f"its vocabulary is {vocabulary!r}, which is not in the archive")
        weighs = current_mode(config.get("output_mode")) == "tf_idf"
        if vocabulary is not None and not weighs:
            return saved.cls.from_config(config, custom_objects=custom_objects)
        folder = self._folder_of(saved)
        weights = self._weights.read(folder, "idf_weights") if weighs else None
        # Before the layer is made, since it would pad its weights to any length.
        if weights is not None and config.get("pad_to_max_tokens"):
            _check_weights(weights, config["max_tokens"])
        layer = saved.cls.from_config(config, custom_objects=custom_objects)
        if vocabulary is None:
            lookup: Any = layer._lookup if isinstance(layer, TextVectorization) else layer
            tokens = self._tokens(_vocabulary_in(folder), lookup, config.get("vocabulary_size"))
            size = lookup._settings.first_token_id + len(tokens)
            if weights is not None:
                _check_weights(weights, lookup._settings.depth(size))
            if len(tokens):  # Otherwise it was saved before `adapt`.
                lookup._take_saved(tokens, weights)
        return layer

    def _fill_normalization(self, layer: Normalization, saved: SavedLayer) -> None:
        layer.build_from_config({k: deserialized(v) for k, v in (saved.build_config or {}).items()})
        if layer.get_weights():
            folder = self._folder_of(saved)
            layer.set_weights([self._weights.read(folder, str(number)) for number in range(3)])

    def layer(self, saved: SavedLayer, custom_objects: Mapping[str, Any]) -> Layer:
        with _reading(f"the layer {saved.name!r}"):
            if issubclass(saved.cls, TextVectorization | _IndexLookup):
                return self._lookup_layer(saved, custom_objects)
            layer = saved.cls.from_config(saved.config, custom_objects=custom_objects)
            if isinstance(layer, Normalization):
                self._fill_normalization(layer, saved)
            return layer

    def warn_of_unused_vocabularies(self) -> None:
        used = set(map(_vocabulary_in, self._used_folders))
        unused = [
            member
            for member in self._archive.sizes
            if member.endswith("/vocabulary.txt") and _INNER_LOOKUP not in member
            if member not in used
        ]
        if unused:
            warnings.warn(
                f"{self._archive.label} has {unused[0]}, but its config describes no layer of "
                "Keras's for that. Pass a subclass of such a layer in `custom_objects`. A layer "
                "that a custom model makes in its own code cannot be loaded",
                stacklevel=5,
            )


def _check_weights(weights: NDArray[Any], length: int) -> None:
    if weights.shape != (length,):
        raise ValueError(f"its idf_weights have shape {weights.shape}, not ({length},)")


def _load(name: str, custom_objects: Mapping[str, Any], encoding: str) -> dict[str, Any]:
    with contextlib.ExitStack() as stack:
        archive = stack.enter_context(open_archive(name))
        content = archive.read("config.json")
        with _reading("config.json"):
            mentions = find_layers(json.loads(content), custom_objects)
        reader = _Reader(archive, stack, encoding)
        found = by_name(mentions, reader.has_folder)
        layers = {key: reader.layer(saved, custom_objects) for key, saved in found.items()}
        reader.warn_of_unused_vocabularies()
        return layers


@at_once
def load_preprocessing(
    path: Path, custom_objects: Mapping[str, Any] | None = None, *, encoding: str = "utf-8"
) -> dict[str, Any]:
    """Returns the preprocessing layers of a .keras file by name, in the file's order.

    Those of nested models count too, and each comes with what it has learnt. No code from the file
    is run, and no file that it names is opened.

    Args:
        path: What Keras 3's `model.save` wrote.
        custom_objects: By name, the functions that layers were given as `standardize` or `split`,
            and the subclasses of layers. The key "layer_name.standardize" serves for a lambda.
        encoding: That of the system on which Keras wrote the vocabularies.
    """
    name = os.fsdecode(path)
    if not isinstance(custom_objects, Mapping | None):
        raise TypeError(f"load_preprocessing: `custom_objects` is not a dict: {custom_objects!r}")
    with naming("load_preprocessing", "encoding"):
        read_encoding(encoding)
    try:
        with file_errors("read", name):
            return _load(name, custom_objects or {}, encoding)
    except CallerMustHelp as error:
        raise ValueError(f"load_preprocessing: {error}") from None
    except MemoryError:
        raise ResourceExhaustedError(None, None, f"out of memory for {name!r}") from None
    except _FAULTS as error:
        raise DataLossError(
            None, None, f"cannot read {name!r} as a .keras file: {error}"
        ) from error
