"""What makes a module public."""

from collections.abc import Callable, Collection
from typing import Any

from tfops._base.loading import load_module


def publish(
    namespace: dict[str, Any],
    lazy: Collection[str] = (),
    load: Callable[[str], Any] | None = None,
) -> None:
    """Ends each public module, which passes its `globals()`.

    `dir` then lists the module's `__all__`, and nothing else that it imports. Classes and functions
    from private modules take the name of this one, so that pickles outlive a move of their code.
    The names in `lazy` get their values at their first use: from `load`, or else as submodules.
    """
    module, names = namespace["__name__"], namespace["__all__"]
    for value in filter(callable, map(namespace.get, names)):
        home = getattr(value, "__module__", "")
        if home.startswith("tfops.") and "._" in home:
            value.__module__ = module

    def list_names() -> list[str]:
        return [*names, *(name for name in namespace if name.startswith("__"))]

    def load_name(name: str) -> Any:
        if name not in lazy:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        namespace[name] = load(name) if load else load_module(f"{module}.{name}")
        return namespace[name]

    namespace["__dir__"] = list_names
    if lazy:
        namespace["__getattr__"] = load_name
