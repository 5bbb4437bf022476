"""What makes a module public."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from tfops._base.loading import load_module


def _adopt(value: Any, module: str) -> None:
    """Gives a private module's class or function a public path, so that pickles outlive a move."""
    home = getattr(value, "__module__", "") if callable(value) else ""
    if home.startswith("tfops.") and "._" in home:
        value.__module__ = module


def publish(
    namespace: dict[str, Any],
    lazy: Collection[str] = (),
    load: Callable[[str], Any] | None = None,
) -> None:
    """Ends a public module, which passes its `globals()` and has no code of its own.

    It then has its `__all__`, and loses every other name without a leading underscore. The names in
    `lazy` get their values from `load` at their first use.
    """
    module, names = namespace["__name__"], namespace["__all__"]
    for name in names:
        _adopt(namespace.get(name), module)
    for name in [each for each in namespace if not each.startswith("_") and each not in names]:
        del namespace[name]

    def list_names() -> list[str]:
        return [*names, *(name for name in namespace if name.startswith("__"))]

    def load_name(name: str) -> Any:
        if load is None or name not in lazy:
            raise AttributeError(
                f"module {module!r} has no attribute {name!r}. docs/from-tensorflow.md lists what "
                "tfops lacks of TensorFlow, and what to use instead"
            )
        value = load(name)
        _adopt(value, module)
        namespace[name] = value
        return value

    namespace["__dir__"] = list_names
    if lazy:
        namespace["__getattr__"] = load_name


def offer(namespace: dict[str, Any], homes: Mapping[str, str], unlisted: str = "") -> None:
    """As `publish`, for a module whose names all load at their first use.

    `homes` gives the names that come from each module of tfops, under "." those from tfops itself,
    and under "" the submodules. `new=old` renames. `unlisted` names stay out of `__all__`.
    tools/write_stubs.py writes the stub.

    A class that users can get without naming it must set its own `__module__`.
    """
    sources = {}
    for home, names in homes.items():
        for name, _, original in (each.partition("=") for each in names.split()):
            sources[name] = home, original or name

    def load(name: str) -> Any:
        home, original = sources[name]
        if not home:
            return load_module(f"{namespace['__name__']}.{name}")
        return getattr(load_module(f"tfops.{home}".rstrip(".")), original)

    namespace["_SOURCES"] = sources
    namespace["__all__"] = sorted(sources.keys() - unlisted.split())
    publish(namespace, sources, load)
