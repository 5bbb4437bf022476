"""The values and nodes of a graph that passes are rewriting."""

from collections.abc import Iterator
from typing import Any

from tfops._base.dtype import DType
from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.op_index import INDEX
from tfops._dispatch.registry import declared
from tfops._graph.graph import has_effects, may_write
from tfops._graph.node_kernels import NodeKernel
from tfops._native.dispatch import Op
from tfops._native.plan import Slot, tensors_in
from tfops._native.tensor import Tensor


def ops_named(*names: str) -> set[Op]:
    """Leaves out those that are not loaded, which no graph can hold. A misspelt name raises."""
    found = set()
    for name in names:
        if name in declared:
            found.add(declared[name].op)
        elif name not in INDEX:
            raise KeyError(name)
    return found


class Value(Slot):
    """An input, a constant, or an output of the node `producer`."""

    def __init__(self, spec: TensorSpec, constant: Tensor | None = None) -> None:
        self.spec, self.constant = spec, constant
        self.producer: Node | None = None
        self.users: dict[Node, None] = {}
        self.is_result = False  # Whether the graph returns it.

    @property
    def dtype(self) -> DType:
        return self.spec.dtype

    @property
    def shape(self) -> TensorShape:
        return self.spec.shape

    @property
    def known(self) -> Any:
        """A constant as a Python scalar or nested list, and otherwise None."""
        return None if self.constant is None else self.constant.__array__().tolist()

    @property
    def known_vector(self) -> list[Any] | None:
        return self.known if self.shape.rank == 1 else None

    def length(self, axis: int) -> int | None:
        """Of the first or the last axis. None if that is not known, or if it is a scalar."""
        return self.shape[axis] if self.shape.rank else None

    def made_by(self, *ops: str) -> "Node | None":
        """The producer, if it is one of these ops."""
        return self.producer if self.producer and self.producer.is_a(*ops) else None

    def only_user(self, *ops: str) -> "Node | None":
        """The node that uses it, if nothing else does. If ops are named, it must be one."""
        if self.is_result or len(self.users) != 1:
            return None
        (user,) = self.users
        return user if not ops or user.is_a(*ops) else None


class Node:
    """Each argument is an attribute, with a Value for each tensor.

    `places` describe it and the calls that held it, for errors. A fused node has the nodes that it
    `replaces`, whose `results` stand for its outputs when they run in its place.
    """

    def __init__(
        self, op: Op, arguments: tuple[Any, ...], kernel: NodeKernel, places: tuple[str, ...]
    ) -> None:
        self.op, self.arguments, self.kernel, self.places = op, arguments, kernel, places
        self.outputs: list[Value] = []
        self.replaces: list[Node] = []
        self.results: list[Value] = []
        self.needs: list[Value] = list(dict.fromkeys(tensors_in(arguments)))
        self.has_effects = has_effects(op, arguments)
        self.may_write = may_write(op, arguments)
        self.is_present = True  # Until a pass removes or fuses it.
        self.cell = 0  # Where the draft keeps it.

    def __getattr__(self, name: str) -> Any:
        if name not in self.op.argument_names:
            raise AttributeError(f"{self.op.name} has no argument {name!r}")
        return self.arguments[self.op.argument_names.index(name)]

    @property
    def operands(self) -> list[Value]:
        """The tensors among its arguments. `needs` also has those of the nodes it replaces."""
        return tensors_in(self.arguments)

    @property
    def result(self) -> Value:
        return self.outputs[0]

    def named_arguments(self) -> dict[str, Any]:
        """As the methods of a Draft take them."""
        return dict(zip(self.op.argument_names, self.arguments, strict=True))

    def is_a(self, *ops: str) -> bool:
        return self.op in ops_named(*ops)

    def originals(self) -> Iterator["Node"]:
        """Itself, or what it was fused from."""
        for node in self.replaces:
            yield from node.originals()
        if not self.replaces:
            yield self
