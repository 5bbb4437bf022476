"""Gives the installed onnx the names that it has dropped since 1.17."""

import importlib.util
import sys

from tfops._base.loading import load_module
from tfops.onnx import helper, numpy_helper
from tfops.onnx._extra import require_onnx


def restore_removed_names() -> None:
    """Puts the names that onnx 1.17 had, and the installed onnx lacks, back into `onnx`.

    These are the converters and decoders of `onnx.helper` and `onnx.numpy_helper`, and the modules
    `onnx.subbyte` and `onnx.mapping`. Call it before importing a package that needs them. Nothing
    that onnx has is replaced.
    """
    require_onnx("restore_removed_names")
    import onnx

    for ours, theirs in ((helper, onnx.helper), (numpy_helper, onnx.numpy_helper)):
        for name in ours.__all__:
            if not hasattr(theirs, name):
                setattr(theirs, name, getattr(ours, name))
    for name in ("mapping", "subbyte"):
        if f"onnx.{name}" not in sys.modules and importlib.util.find_spec(f"onnx.{name}") is None:
            module = load_module(f"tfops.onnx._legacy_{name}")
            sys.modules[f"onnx.{name}"] = module
            setattr(onnx, name, module)
