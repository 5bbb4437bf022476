"""What makes a module public."""

import importlib
from collections.abc import Collection
from typing import Any


def publish(namespace: dict[str, Any], lazy: Collection[str] = ()) -> None:
    """Ends each public module, which passes its `globals()`.

    `dir` then lists the module's `__all__`, and nothing else that it imports. Classes and functions
    from private modules take the name of this one, so that pickles outlive a move of their code.
    The submodules in `lazy` are imported at their first use.
    """
    module, names = namespace["__name__"], namespace["__all__"]
    for value in filter(callable, map(namespace.get, names)):
        home = getattr(value, "__module__", "")
        if home.startswith("tfops.") and "._" in home:
            value.__module__ = module

    def list_names() -> list[str]:
        return [name for name in {*namespace, *lazy} if name in names or name.startswith("__")]

    def import_submodule(name: str) -> Any:
        if name not in lazy:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return importlib.import_module(f"{module}.{name}")

    namespace["__dir__"] = list_names
    if lazy:
        namespace["__getattr__"] = import_submodule
