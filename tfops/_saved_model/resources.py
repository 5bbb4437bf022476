"""The variables and tables of one loaded model."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from tfops._base.errors import FailedPreconditionError
from tfops._dispatch.containers import Container, full_name
from tfops._dispatch.registry import find
from tfops._graph.tracing import init_scope
from tfops._native import tables
from tfops._native.resources import VariableCell, resource_of
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._saved_model.decoding import damaged
from tfops._saved_model.nodes import Node

Name: TypeAlias = tuple[bytes, bytes]

V1_VARIABLES = ("Variable", "VariableV2")
_NAMELESS = b"cd2c89b7-88b7-44c8-ad83-06c2a9158347"  # What TensorFlow writes for no name.
_TABLES = ("HashTable", "MutableHashTable", "MutableHashTableOfTensors", "MutableDenseHashTable")
ANONYMOUS_TABLES = tuple(f"Anonymous{each}" for each in _TABLES)
MAKERS = frozenset(
    ["VarHandleOp", *V1_VARIABLES, *_TABLES, *(f"{e}V2" for e in _TABLES), *ANONYMOUS_TABLES]
)


class Recipe(NamedTuple):
    """The call that makes a resource with no name and no contents."""

    op: str
    arguments: Mapping[str, Any]

    def make(self) -> Tensor:
        given = self.arguments
        if self.op == "MutableDenseHashTable":  # It has no deleted key, so no newer op makes it.
            layout = given["value_shape"], given["initial_num_buckets"], given["max_load_factor"]
            return tables.new_dense(given["empty_key"], None, given["value_dtype"], *layout)
        with init_scope():
            handle: Tensor = find(self.op).positional(**given)
        return handle


def name_of(maker: Node) -> Name:
    """Nodes with one name share a resource. One that has no name belongs to its node."""
    group, name = maker.attribute("container", b""), maker.attribute("shared_name", b"")
    if type(group) is not bytes or type(name) is not bytes:
        raise damaged(f"the name of {maker} is not a string")
    if name in (b"", _NAMELESS):
        is_shared = maker.op in V1_VARIABLES or maker.attribute("use_node_name_sharing", False)
        name = (maker.name if is_shared else f"_{maker.frame.scope}:{maker.name}").encode()
    return full_name(group, name)


def _snapshot(handle: Tensor) -> tuple[Tensor, ...]:
    resource: Any = resource_of(handle)
    try:
        return tuple(resource.snapshot())
    except FailedPreconditionError:  # A static table that was never filled.
        return ()


class Resources:
    def __init__(self) -> None:
        self._container = Container()
        self._recipes: dict[Name, Recipe] = {}
        self._names: dict[int, Name] = {}
        self.handles = self._container.handles

    def share(self, name: Name, recipe: Recipe) -> Tensor:
        """Makes the resource, unless one has this name already."""
        self._recipes.setdefault(name, recipe)
        handle = self._container.share(recipe.make(), *name)
        self._names[id(handle)] = name
        return handle

    def name_of(self, handle: Tensor) -> Name | None:
        return self._names.get(id(handle))

    def contents(self) -> Iterator[tuple[Any, ...]]:
        """Plain data, from which `refill` makes an independent copy."""
        for name, handle in self.handles.copy().items():
            op, arguments = self._recipes[name]
            yield name, op, dict(arguments), _snapshot(handle)

    def refill(self, name: Name, op: str, arguments: Any, snapshot: tuple[Tensor, ...]) -> None:
        handle = self.share(name, Recipe(op, arguments))
        cell = resource_of(handle)
        if isinstance(cell, VariableCell):
            for value in snapshot:
                cell.assign(value)
        elif snapshot:
            keys, values = snapshot
            with init_scope():
                ops.LookupTableImportV2(handle, keys, values)
