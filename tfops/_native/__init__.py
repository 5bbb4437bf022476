"""The Cython modules. Loads each from the one library that setup.py builds."""

import importlib.machinery
import importlib.util
import os
import sys

# Each comes after the modules that it imports.
_MODULES = (
    "host",
    "operand",
    "low_bit",
    "tensor",
    "elements",
    "readers",
    "dlpack",
    "resources",
    "tables",
    "table_images",
    "records",
    "embedding",
    "evictions",
    "arrow",
    "checkpoints",
    "arrow_export",
    "waiting",
    "transport",
    "rendezvous",
    "outputs",
    "kernels",
    "dispatch",
    "numpy_kernels",
    "program",
    "plan",
    "tape",
    "scopes",
)


def _load_modules() -> None:
    library = importlib.util.find_spec(f"{__name__}._library")
    if library is None or library.origin is None:
        checkout = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        raise ImportError(
            f"tfops in {checkout} is not built for this Python. "
            "Run `python -m pip install -e .` in that folder; it needs a C++17 compiler."
        )
    for short_name in _MODULES:
        name = f"{__name__}.{short_name}"
        loader = importlib.machinery.ExtensionFileLoader(name, library.origin)
        spec = importlib.machinery.ModuleSpec(name, loader, origin=library.origin)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
        globals()[short_name] = module


_load_modules()
