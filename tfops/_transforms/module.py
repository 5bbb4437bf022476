"""Module: an object that finds the variables and the modules among its attributes."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from tfops._base.name_scope import name_scope as Scope
from tfops._tensors.variable import Variable
from tfops._transforms.function import METHODS_ATTRIBUTE
from tfops._values.structures import flatten

_Method = TypeVar("_Method", bound=Callable[..., Any])

# Before a capital that follows a small letter or a digit, or that starts a word after an acronym.
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])")


def _own_leaves(module: "Module") -> Iterator[Any]:
    for attribute, value in sorted(vars(module).items()):
        if attribute != METHODS_ATTRIBUTE:
            try:
                yield from flatten(value)
            except (TypeError, RecursionError) as error:
                owner = type(module).__name__
                raise ValueError(f"{owner}: cannot search `{attribute}`: {error}") from None


def _members(module: "Module", seen: set[int]) -> Iterator["Variable | Module"]:
    """Each variable and module once: first a module's own, and then those of each submodule."""
    submodules = []
    for leaf in _own_leaves(module):
        if isinstance(leaf, Variable | Module) and id(leaf) not in seen:
            seen.add(id(leaf))
            yield leaf
            if isinstance(leaf, Module):
                submodules.append(leaf)
    for submodule in submodules:
        yield from _members(submodule, seen)


class Module:
    """A base class for what has variables. They may be in attributes, or nested in them.

    `name` must be an ASCII identifier. By default it is the class's name in snake_case.
    """

    __module__ = "tfops"

    def __init__(self, name: str | None = None) -> None:
        if name is None:
            name = _WORD_BREAK.sub("_", type(self).__name__).lower()
        elif not isinstance(name, str):
            raise TypeError(f"Module: `name` must be a string, but is {name!r}")
        elif not (name.isascii() and name.isidentifier()):
            raise ValueError(f"Module: `name` must be an ASCII identifier, but is {name!r}")
        self._name = name
        with Scope(name) as prefix:
            self._name_scope = Scope(prefix)

    @property
    def name(self) -> str:
        return self._name

    @property
    def name_scope(self) -> Scope:
        """The module's name, within the scopes in which it was made."""
        return self._name_scope

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Its own, by the sorted names of their attributes, and then those of its submodules."""
        return tuple(each for each in _members(self, {id(self)}) if isinstance(each, Variable))

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        return tuple(each for each in self.variables if each.trainable)

    @property
    def non_trainable_variables(self) -> tuple[Variable, ...]:
        return tuple(each for each in self.variables if not each.trainable)

    @property
    def submodules(self) -> tuple["Module", ...]:
        """The modules that it holds at any depth, in the order of `variables`."""
        return tuple(each for each in _members(self, {id(self)}) if isinstance(each, Module))

    @classmethod
    def with_name_scope(cls, method: _Method) -> _Method:
        """Decorates a method, so that it runs in its module's `name_scope`."""

        @functools.wraps(method, updated=())
        def within_scope(self: Module, *arguments: Any, **keywords: Any) -> Any:
            with self.name_scope:
                return method(self, *arguments, **keywords)

        return cast(_Method, within_scope)
