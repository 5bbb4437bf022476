"""Finds the preprocessing layers in the config of a model, however deep they lie."""

import collections
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from tfops.keras import layers
from tfops.lookup._layer import Layer, snake_case

_KERAS_PACKAGES = ("keras", "tf_keras")


class SavedLayer(NamedTuple):
    cls: type[Layer]
    config: dict[str, Any]
    build_config: Any
    folder: str  # Where its state is, if each model keeps its parts under their config's keys.
    owners: tuple[str, ...]  # The names of the models around it, without the outermost.
    shared_id: int | None  # Of a layer that several models share.

    @property
    def name(self) -> str:
        return str(self.config["name"])


def _is_object(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("class_name"), str)


def _is_from_keras(described: dict[str, Any]) -> bool:
    return str(described.get("module")).partition(".")[0] in _KERAS_PACKAGES


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _crossing_of(cross: dict[str, Any]) -> dict[str, Any]:
    """A FeatureSpace makes these layers anew, so its config has only their recipes."""
    return {"name": "_X_".join(cross["feature_names"]), "num_bins": cross["crossing_dim"]}


class _Search(NamedTuple):
    custom_objects: Mapping[str, Any]

    def class_of(self, described: dict[str, Any]) -> type[Layer] | None:
        name = described["class_name"]
        if _is_from_keras(described):
            return getattr(layers, name) if name in layers.__all__ else None
        for key in (str(described.get("registered_name")), name):
            found = self.custom_objects.get(key)
            if isinstance(found, type) and issubclass(found, Layer):
                return found
        return None

    def in_object(
        self, described: dict[str, Any], folder: str, owners: tuple[str, ...]
    ) -> Iterator[SavedLayer]:
        config, cls = described.get("config"), self.class_of(described)
        if cls is not None:
            if not isinstance(config, dict) or not isinstance(config.get("name"), str):
                raise ValueError(f"the config of a {cls.__name__} in it has no name")
            number = described.get("shared_object_id")
            shared_id = None if number is None else int(number)
            yield SavedLayer(cls, config, described.get("build_config"), folder, owners, shared_id)
        elif not isinstance(config, dict):
            return
        elif described["class_name"] == "Cross" and _is_from_keras(described):
            yield SavedLayer(
                layers.HashedCrossing, _crossing_of(config), None, folder, owners, None
            )
        else:
            if folder and "name" in config:
                owners = (*owners, str(config["name"]))
            for key, value in config.items():
                yield from self.in_value(value, _join(folder, key), owners)

    def in_value(self, value: Any, folder: str, owners: tuple[str, ...]) -> Iterator[SavedLayer]:
        if _is_object(value) and value["class_name"] == "__tuple__":
            yield from self.in_value(value["config"]["value"], folder, owners)
        elif _is_object(value):
            yield from self.in_object(value, folder, owners)
        elif isinstance(value, list | dict):
            # Keras names the items of a container by their classes, and numbers the repeats.
            seen: collections.Counter[str] = collections.Counter()
            for item in value.values() if isinstance(value, dict) else value:
                if type(item) in (list, dict):
                    kind = snake_case(item["class_name"]) if _is_object(item) else "container"
                    name = f"{kind}_{seen[kind]}" if seen[kind] else kind
                    seen[kind] += 1
                    yield from self.in_value(item, _join(folder, name), owners)


def find_layers(model: Any, custom_objects: Mapping[str, Any]) -> list[SavedLayer]:
    """Each mention of a layer, in the config's order."""
    if not _is_object(model):
        raise ValueError("it does not describe a model")
    return list(_Search(custom_objects).in_object(model, "", ()))


def by_name(mentions: list[SavedLayer], has_folder: Callable[[str], bool]) -> dict[str, SavedLayer]:
    """A layer that models share comes once. Another with a name that is taken gets `model/name`."""
    found: dict[str, SavedLayer] = {}
    seen: set[tuple[int | None, str]] = set()
    repeats: collections.Counter[str] = collections.Counter()
    for layer in mentions:
        # The first mention of a shared layer may lack its number, but only that one has a folder.
        is_repeat = layer.shared_id is not None and (
            (layer.shared_id, layer.name) in seen
            or ((None, layer.name) in seen and not has_folder(layer.folder))
        )
        seen.add((layer.shared_id, layer.name))
        if is_repeat:
            continue
        key = path = "/".join([*layer.owners, layer.name]) if layer.name in found else layer.name
        while key in found:
            repeats[path] += 1
            key = f"{path}_{repeats[path]}"
        found[key] = layer
    return found
