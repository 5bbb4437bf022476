"""Writes tests/public_names.txt: every public name, with its signature.

Run it after adding a name. A test fails while the list is out of date.
The lists of past releases are in tests/released, which no tool writes.
"""

import enum
import importlib
import importlib.util
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import tfops

LIST = Path(__file__).parent.parent / "tests" / "public_names.txt"
# The package that a module needs, beyond those that tfops always has.
EXTRAS = {"tfops.distributed": "ray", "tfops.onnx": "onnx", "tfops.torch": "torch"}

# Special methods that Python adds by itself, or that serve only pickle, copy and subclasses.
_NO_PROTOCOLS = {
    *("__init__", "__new__", "__init_subclass__", "__class_getitem__", "__annotate_func__"),
    *("__getnewargs__", "__getstate__", "__setstate__", "__reduce__", "__reduce_ex__"),
    *("__copy__", "__deepcopy__", "__replace__", "__setattr__", "__delattr__"),
    *("__repr__", "__str__", "__format__", "__dir__"),
    *("__buffer__", "__release_buffer__"),  # Python names these from 3.12 on.
}


def public_modules() -> list[str]:
    """Found by their files, so that none is imported."""
    root = Path(tfops.__file__).parent
    paths = (path.relative_to(root.parent).with_suffix("") for path in root.rglob("*.py"))
    names = (".".join(path.parts).removesuffix(".__init__") for path in paths)
    return sorted(name for name in names if "._" not in name)


def lacks_extra(module: str) -> bool:
    extra = EXTRAS.get(".".join(module.split(".")[:2]))
    return extra is not None and importlib.util.find_spec(extra) is None


def _samples() -> dict[str, Any]:
    """Objects of the classes that have no public name, and of those with plain attributes."""
    seen: list[Any] = []
    traced = tfops.function(seen.append)
    concrete = traced.get_concrete_function(tfops.TensorSpec([]))
    return {
        "tfops.<function>": traced,
        "tfops.<concrete function>": concrete,
        "tfops.<traced tensor>": seen[0],
        "tfops.IndexedSlices": tfops.IndexedSlices([], []),
        "tfops.errors.OpError": tfops.errors.OpError(None, None, ""),
        "tfops.optimizers.SGD": tfops.optimizers.SGD(),
        "tfops.optimizers.Adagrad": tfops.optimizers.Adagrad(),
        "tfops.optimizers.Adam": tfops.optimizers.Adam(),
    }


def _is_ours(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).partition(".")[0] == "tfops"


def _signature(function: Any, is_method: bool = False) -> str:
    parameters = list(inspect.signature(function).parameters.values())[is_method:]
    plain = [each.replace(annotation=each.empty) for each in parameters]
    return str(inspect.Signature(plain))


def _constructor(cls: type) -> str:
    if issubclass(cls, enum.Enum):
        return ""
    for name in ("__init__", "__new__"):
        if inspect.isfunction(getattr(cls, name)):
            return _signature(getattr(cls, name), is_method=True)
    return ""


def _members(cls: type, sample: Any) -> Iterator[str]:
    """What a public base class has is listed there."""
    if issubclass(cls, enum.Enum):
        yield from (f"{each.name} = {each.value!r}" for each in cls)
        return
    bases = [each for each in cls.__mro__[1:] if _is_ours(each) and "._" not in each.__module__]
    found = dict.fromkeys(getattr(sample, "__dict__", ()), object())
    for owner in filter(_is_ours, reversed(cls.__mro__)):
        found.update(vars(owner))
    for name, member in sorted(found.items()):
        if any(inspect.getattr_static(base, name, found) is member for base in bases):
            continue
        if name.startswith("__"):
            if callable(member) and name not in _NO_PROTOCOLS:
                yield name
        elif name.startswith("_"):
            continue
        elif isinstance(member, property):
            yield name + (" (settable)" if member.fset else "")
        elif isinstance(member, classmethod | staticmethod):
            yield name + _signature(getattr(cls, name))
        elif callable(member):
            yield name + _signature(member, is_method=True)
        elif isinstance(member, int):
            yield f"{name} = {member}"
        else:
            yield name


def _describe_class(path: str, cls: type, constructor: str, sample: Any) -> Iterator[str]:
    kinds = [base.__name__ for base in cls.__mro__[1:] if "._" not in base.__module__]
    kinds = [name for name in kinds if name not in ("object", "BaseException")]
    yield f"{path}{constructor} class{' of ' * bool(kinds)}{', '.join(kinds)}"
    yield from (f"{path}.{member}" for member in _members(cls, sample))


def _describe(module: str, name: str, value: Any, samples: dict[str, Any]) -> Iterator[str]:
    path = f"{module}.{name}"
    if not callable(value) or not _is_ours(value):
        is_plain = type(value) is int or isinstance(value, tfops.DType)
        yield f"{path} = {value!r}" if is_plain else path
    elif value.__module__ != module:
        yield f"{path} is {value.__module__}.{value.__name__}"
    elif isinstance(value, type):
        yield from _describe_class(path, value, _constructor(value), samples.get(path))
    else:
        result = getattr(getattr(value, "_op", None), "result_type", None)
        yield path + _signature(value) + (f" -> {', '.join(result._fields)}" if result else "")


def lines_of(module: str) -> list[str]:
    offered, samples = importlib.import_module(module), _samples()
    lines = [f"[{module}]"]
    for name in sorted(offered.__all__):
        if not isinstance(value := getattr(offered, name), ModuleType):
            lines += _describe(module, name, value, samples)
    for path, sample in samples.items():
        if path.startswith(f"{module}.<"):
            lines += _describe_class(path, type(sample), "", sample)
    return lines


def listed(path: Path = LIST) -> dict[str, list[str]]:
    """The lines in the file, by module."""
    sections = (each.splitlines() for each in path.read_text("utf-8").split("\n\n")[1:])
    return {lines[0].strip("[]"): lines for lines in sections}


if __name__ == "__main__":
    found = (listed()[each] if lacks_extra(each) else lines_of(each) for each in public_modules())
    sections = map("\n".join, found)
    header = "# Every public name. Written by tools/write_public_names.py."
    LIST.write_text("\n\n".join([header, *sections]) + "\n", "utf-8")
