"""Writes tests/public_names.txt: every public name, with its signature.

Run it after adding a name. A test fails while the list is out of date.
The lists of past releases are in tests/released, which no tool writes.
"""

import argparse
import dataclasses
import enum
import importlib
import importlib.util
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import tfops
from tfops._command.main import _parser

LIST = Path(__file__).parent.parent / "tests" / "public_names.txt"
_MODELS = LIST.parent / "saved_model" / "models"
# The package that a module needs, beyond those that tfops always has.
EXTRAS = {"tfops.distributed": "ray", "tfops.onnx": "onnx", "tfops.torch": "torch"}
_UNNAMED_BASES = "object", "BaseException", "Generic", "LoadedObject"

# Special methods that Python adds by itself, or that serve only pickle, copy and subclasses.
_NO_PROTOCOLS = {
    *("__init__", "__new__", "__init_subclass__", "__class_getitem__", "__annotate_func__"),
    *("__getnewargs__", "__getstate__", "__setstate__", "__reduce__", "__reduce_ex__"),
    *("__copy__", "__deepcopy__", "__replace__", "__setattr__", "__delattr__"),
    *("__repr__", "__str__", "__format__", "__dir__", "__post_init__", "__del__"),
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


def _core_samples() -> dict[str, Any]:
    seen: list[Any] = []
    traced = tfops.function(seen.append)
    concrete = traced.get_concrete_function(tfops.TensorSpec([]))
    return {
        "tfops.<function>": traced,
        "tfops.<concrete function>": concrete,
        "tfops.<traced tensor>": seen[0],
        "tfops.<reference>": tfops.constant(0).ref(),
        "tfops.IndexedSlices": tfops.IndexedSlices([], []),
        "tfops.Module": tfops.Module(),
        "tfops.TensorArray": tfops.TensorArray(tfops.float32, 0),
        "tfops.Variable": tfops.Variable(0),
    }


def _saved_model_samples() -> dict[str, Any]:
    # One from TensorFlow 1 has no attributes of its author's.
    plain = tfops.saved_model.load(_MODELS / "tf1_wide_and_deep" / "model")
    model = tfops.saved_model.load(_MODELS / "vocabulary_transform" / "model")
    stateful = tfops.saved_model.load(_MODELS / "stateful_tables" / "model")
    return {
        "tfops.saved_model.<model>": plain,
        "tfops.saved_model.<asset>": model.vocabulary,
        "tfops.saved_model.<table>": stateful.views,
        "tfops.saved_model.<function>": stateful.record,
        "tfops.saved_model.<signature>": stateful.signatures["record"],
    }


def _optimizer_samples() -> dict[str, Any]:
    rules = tfops.optimizers.Optimizer.__subclasses__()
    return {f"tfops.optimizers.{rule.__name__}": rule() for rule in rules if _is_ours(rule)}


# By module, objects of the classes that have no public name, and of those with plain attributes.
_SAMPLES = {
    "tfops": _core_samples,
    "tfops.errors": lambda: {"tfops.errors.OpError": tfops.errors.OpError(None, None, "")},
    "tfops.optimizers": _optimizer_samples,
    "tfops.profiler": lambda: {"tfops.profiler.Profile": tfops.profiler.Profile()},
    "tfops.saved_model": _saved_model_samples,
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


def _plain_attributes(cls: type, sample: Any) -> list[str]:
    """Those that the class itself does not show."""
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    if hasattr(cls, "DESCRIPTOR"):  # Of a protobuf message.
        return list(cls.DESCRIPTOR.fields_by_name)
    return list(getattr(sample, "__dict__", ()))


def _members(cls: type, sample: Any) -> Iterator[str]:
    """What a public base class has is listed there."""
    if issubclass(cls, enum.Enum):
        yield from (f"{each.name} = {each.value!r}" for each in cls)
        return
    bases = [each for each in cls.__mro__[1:] if _is_ours(each) and "._" not in each.__module__]
    found = dict.fromkeys(_plain_attributes(cls, sample), object())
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
        elif isinstance(member, type):
            yield name + _constructor(member)
            yield from (f"{name}.{each}" for each in _members(member, None))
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
    kinds = [name for name in kinds if name not in _UNNAMED_BASES]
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


def _command_line() -> Iterator[str]:
    actions = _parser()._actions
    (commands,) = (each for each in actions if isinstance(each, argparse._SubParsersAction))
    for name, command in commands.choices.items():
        operands = [str(each.metavar) for each in command._actions if not each.option_strings]
        yield f"tfops.<{name} command>({', '.join(operands)})"
        for flag in sorted(flag for each in command._actions for flag in each.option_strings):
            yield f"tfops.<{name} command>.{flag.lstrip('-').replace('-', '_')} is {flag}"


def lines_of(module: str) -> list[str]:
    offered, samples = importlib.import_module(module), _SAMPLES.get(module, dict)()
    lines = [f"[{module}]"]
    for name in sorted(offered.__all__):
        if not isinstance(value := getattr(offered, name), ModuleType):
            lines += _describe(module, name, value, samples)
    for path, sample in samples.items():
        if path.startswith(f"{module}.<"):
            lines += _describe_class(path, type(sample), "", sample)
    if module == "tfops":
        lines += _command_line()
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
