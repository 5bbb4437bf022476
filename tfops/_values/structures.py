"""The functions of `tfops.nest`. They open more kinds of container than `function` does."""

import collections
import reprlib
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence
from typing import Any

from tfops._values import nest


def _attribute_names(cls: type) -> list[str] | None:
    """The fields of a class made by attrs, and None for any other class."""
    fields = getattr(cls, "__attrs_attrs__", None)
    return None if fields is None else [each.name for each in fields]


def _parts(value: Any) -> Sequence[Any] | None:
    if nest.is_composite(value) or isinstance(value, str | bytes):
        return None
    if (parts := nest.children(value)) is not None:
        return parts
    if isinstance(value, Sequence | MappingView):
        return list(value)  # type: ignore[arg-type]
    names = _attribute_names(type(value))
    return None if names is None else [getattr(value, name) for name in names]


def _parts_or_components(value: Any) -> Sequence[Any] | None:
    return value._components() if nest.is_composite_tensor(value) else _parts(value)


def _opener(expand_composites: bool) -> nest.Opener:
    return _parts_or_components if expand_composites else _parts


def _rebuilt(like: Any, parts: list[Any]) -> Any:
    cls = type(like)
    if nest.is_composite(like):
        return nest.maker_of(like)._from_components(tuple(parts))
    if isinstance(like, Mapping):
        items = nest.in_own_order(tuple(like), parts)
        has_factory = isinstance(like, collections.defaultdict)
        return cls(like.default_factory, items) if has_factory else cls(items)  # type: ignore[attr-defined]
    if isinstance(like, range | MappingView):  # These cannot hold other items.
        return parts
    has_fields = hasattr(cls, "_fields") or _attribute_names(cls) is not None
    return cls(*parts) if has_fields else cls(parts)


def _filled(like: Any, leaves: Iterator[Any], opener: nest.Opener) -> Any:
    parts = opener(like)
    if parts is None:
        return next(leaves)
    return _rebuilt(like, [_filled(part, leaves, opener) for part in parts])


def is_nested(seq: Any) -> bool:
    """Whether `seq` is a structure, and not a leaf. Strings, sets and tensors are leaves."""
    return _parts(seq) is not None


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    """Returns the leaves in order. A leaf by itself gives a list of one."""
    return nest.walk(structure, _opener(expand_composites))[0]


def pack_sequence_as(structure: Any, flat_sequence: Any, expand_composites: bool = False) -> Any:
    """Returns `structure` with the items of `flat_sequence` in place of its leaves."""
    if not is_nested(flat_sequence):
        raise TypeError(
            "nest.pack_sequence_as: `flat_sequence` must be a sequence, but is "
            f"{reprlib.repr(flat_sequence)}"
        )
    count = len(flatten(structure, expand_composites))
    if count != len(flat_sequence):
        raise ValueError(
            f"nest.pack_sequence_as: `structure` has {count} leaves, but `flat_sequence` has "
            f"{len(flat_sequence)} items"
        )
    return _filled(structure, iter(flat_sequence), _opener(expand_composites))


def _kind(cls: Any) -> Any:
    """Equal for classes that count as one: all mappings, and named tuples that are spelt alike."""
    if issubclass(cls, Mapping):
        return Mapping
    return (cls.__name__, cls._fields) if hasattr(cls, "_fields") else cls


def _mismatch(
    ours: nest.Structure, theirs: nest.Structure, check_types: bool
) -> tuple[type[Exception], str] | None:
    """The class of error and the reason, for the first place where two structures differ."""
    if ours is None or theirs is None:
        return None if ours is theirs else (ValueError, "one has a leaf where the other has none")
    has_composite = any(hasattr(each.cls, "_from_components") for each in (ours, theirs))
    if (check_types or has_composite) and _kind(ours.cls) != _kind(theirs.cls):
        return TypeError, f"one has a {ours.cls.__name__} for the other's {theirs.cls.__name__}"
    if check_types and set(ours.keys or ()) != set(theirs.keys or ()):
        return ValueError, f"one has the keys {ours.keys} for the other's {theirs.keys}"
    if len(ours.children) != len(theirs.children):
        return (
            ValueError,
            f"one has {len(ours.children)} items for the other's {len(theirs.children)}",
        )
    pairs = zip(ours.children, theirs.children, strict=True)
    return next(filter(None, (_mismatch(*pair, check_types) for pair in pairs)), None)


def check_alike(
    subject: str, first: Any, second: Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    """As `assert_same_structure`. `subject` starts the message."""
    ours, theirs = (
        nest.loosened(nest.walk(each, _opener(expand_composites))[1]) for each in (first, second)
    )
    if (found := _mismatch(ours, theirs, check_types)) is not None:
        error, reason = found
        raise error(
            f"{subject} must have one structure, but {reason}: {nest.outline(ours)} and "
            f"{nest.outline(theirs)}"
        )


def assert_same_structure(
    nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Raises ValueError if the nesting differs, and TypeError if the classes of container do.

    Without `check_types`, only the numbers of items count, and neither classes nor keys.
    """
    subject = "nest.assert_same_structure: `nest1` and `nest2`"
    check_alike(subject, nest1, nest2, check_types, expand_composites)


def map_structure(func: Callable[..., Any], *structure: Any, **kwargs: bool) -> Any:
    """Calls `func` with the leaves at each place, and returns the results in the first structure.

    The keywords are `check_types` and `expand_composites`, as in `assert_same_structure`.
    """
    if not callable(func):
        raise TypeError(f"nest.map_structure: `func` must be callable, but is {func!r}")
    if not structure:
        raise ValueError("nest.map_structure: there must be a structure after `func`")
    check_types, expands = kwargs.pop("check_types", True), kwargs.pop("expand_composites", False)
    if kwargs:
        raise ValueError(
            "nest.map_structure: the keywords are `check_types` and `expand_composites`, not "
            f"{list(kwargs)}"
        )
    for other in structure[1:]:
        check_alike("nest.map_structure: the arguments", structure[0], other, check_types, expands)
    columns = zip(*(flatten(each, expands) for each in structure), strict=True)
    results = [func(*leaves) for leaves in columns]
    return _filled(structure[0], iter(results), _opener(expands))
