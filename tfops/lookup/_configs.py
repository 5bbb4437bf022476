"""The values of a layer's config, to and from the forms that Keras gives them in JSON."""

from collections.abc import Mapping
from typing import Any

CustomObjects = Mapping[str, Any] | None
_SEQUENCES = ("__tuple__", "__numpy__", "__tensor__")


def serialized(value: Any) -> Any:
    """A function leaves only its name."""
    if isinstance(value, dict):
        return {key: serialized(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [serialized(each) for each in value]
    if isinstance(value, bytes):
        text = value.decode(errors="surrogateescape")
        return {"class_name": "__bytes__", "config": {"value": text}}
    if callable(value):
        name = getattr(value, "__name__", type(value).__name__)
        return {"class_name": "function", "config": name}
    return value


def deserialized(value: Any) -> Any:
    """Only data. Whatever stands for code stays the dict that it is."""
    if isinstance(value, list):
        return [deserialized(each) if isinstance(each, dict | list) else each for each in value]
    kind = value.get("class_name") if isinstance(value, dict) else None
    if kind == "__bytes__":
        return str.encode(value["config"]["value"], errors="surrogateescape")
    if kind in _SEQUENCES:
        return deserialized(value["config"]["value"])
    return value


class CallerMustHelp(ValueError):
    """What was stored is sound, but needs something that only the caller can supply."""


def find_function(
    layer: str, argument: str, described: Mapping[str, Any], custom_objects: CustomObjects
) -> Any:
    """Looks in `custom_objects` alone: nothing is imported, and no stored code is run."""
    known, kind, config = custom_objects or {}, described["class_name"], described.get("config")
    by_place = f"{layer}.{argument}"
    if kind == "__lambda__" or config == "<lambda>":
        names, what = [], "a lambda"
    else:
        name = str(config if kind == "function" else described.get("registered_name") or kind)
        names, what = [name, name.rpartition(">")[2]], f"the function {name!r}"
    key = next((key for key in [by_place, *names] if key in known), None)
    if key is None:
        raise CallerMustHelp(
            f"the `{argument}` of the layer {layer!r} is {what}, which tfops does not load; pass "
            f"`custom_objects={{{(names or [by_place])[-1]!r}: ...}}`"
        )
    found = known[key]
    if isinstance(found, type) and isinstance(config, dict):  # It was a callable object.
        found = found.from_config(config) if hasattr(found, "from_config") else found(**config)
    if not callable(found):
        raise CallerMustHelp(f"`custom_objects[{key!r}]` must be callable, but is {found!r}")
    return found
