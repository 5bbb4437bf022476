"""Whether the optional onnx package is there, and what to say when it is not."""

from collections.abc import Collection
from typing import NoReturn

try:
    import onnx  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "onnx":
        raise
    HAS_ONNX = False
else:
    HAS_ONNX = True


def require_onnx(name: str) -> None:
    if not HAS_ONNX:
        raise ModuleNotFoundError(
            f"{name} needs onnx, which the extra `tfops[onnx]` brings: pip install onnx",
            name="onnx",
        )


def explain_missing(module: str, name: str, public_names: Collection[str]) -> NoReturn:
    if name in public_names:
        require_onnx(f"{module}.{name}")
    raise AttributeError(f"module {module!r} has no attribute {name!r}")
