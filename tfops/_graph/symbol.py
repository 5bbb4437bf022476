"""The tensors of a function that is being traced, and the nodes that give them."""

import itertools
from collections.abc import Iterator
from typing import Any, NoReturn

from tfops._base.dtype import DType
from tfops._base.shape import ShapeLike, TensorShape, narrowed
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.registry import call_op
from tfops._graph.graph import has_effects
from tfops._native.dispatch import Op
from tfops._native.plan import map_tensors, tensors_in
from tfops._native.tensor import Placeholder, Tensor
from tfops._values.spec import with_shape

_serials = itertools.count()


class TracedNode:
    """A node whose arguments are still the tensors that the function passed."""

    def __init__(self, op: Op, arguments: tuple[Any, ...], origin: str) -> None:
        self.op, self.arguments, self.origin = op, arguments, origin
        self.serial = next(_serials)
        self.outputs: list[Symbol] = []


class Symbol(Placeholder):
    """A tensor of a function that is being traced. It has a spec, but no elements."""

    __module__ = "tfops"

    # Of an integer scalar or vector, the elements that are certain, and None for the others.
    _known: tuple[int | None, ...] | None = None

    def __init__(
        self, trace: Any, spec: TensorSpec, name: str, node: TracedNode | None = None
    ) -> None:
        self._trace, self._spec, self._node, self.name = trace, spec, node, name

    @property
    def dtype(self) -> DType:
        return self._spec.dtype

    @property
    def shape(self) -> TensorShape:
        return self._spec.shape

    @property
    def ndim(self) -> Any:
        return self._spec.shape.rank

    def set_shape(self, shape: ShapeLike) -> None:
        self._spec = with_shape(self._spec, narrowed("Tensor.set_shape", self.shape, shape))

    def _refuse_outside(self) -> NoReturn:
        raise TypeError(
            f"{self!r} belongs to a trace of {self._trace.name}, and cannot be used outside it. "
            "Return it from that function instead."
        )

    def numpy(self) -> NoReturn:
        self._refuse_elements()

    def _refuse_elements(self, *_: Any, **__: Any) -> NoReturn:
        if not self._trace.is_open:
            self._refuse_outside()
        raise TypeError(f"{self!r} is being traced, so it has no elements yet")

    __array__ = __int__ = __float__ = __complex__ = _refuse_elements
    __dlpack__ = __reduce__ = __deepcopy__ = _refuse_elements

    def __index__(self) -> NoReturn:
        if not self._trace.is_open:
            self._refuse_outside()
        raise TypeError(
            f"{self!r} is being traced, so it has no elements yet. Use tfops.while_loop for a "
            "`for` over its `range`."
        )

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"{self!r} is being traced, so Python cannot branch on it. Use tfops.cond for `if`, "
            "tfops.while_loop for `while`, and &, | and ~ for `and`, `or` and `not`."
        )

    def __len__(self) -> int:
        if not self.ndim or self.shape[0] is None:
            raise TypeError(f"the length of {self!r} is not known while tracing; use tfops.shape")
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Tensor]:
        if self.ndim != 0 and self.shape[0] is None:
            raise TypeError(
                f"the length of {self!r} is not known while tracing, so Python cannot loop over "
                "it. Use tfops.while_loop or tfops.map_fn for `for`."
            )
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<tf.Tensor {self.name!r} shape={self.shape} dtype={self.dtype.name}>"

    __str__ = __repr__

    def __format__(self, spec: str) -> str:
        return format(repr(self), spec)

    def _evaluate(self) -> Tensor:
        """Computes now what depends on constants alone, for use in an `init_scope`."""
        if not self._trace.is_open:
            self._refuse_outside()
        needed: dict[int, TracedNode] = {}
        pending: list[Tensor] = [self]
        while pending:
            if isinstance(symbol := pending.pop(), Symbol):
                node = symbol._node
                if node is None or has_effects(node.op, node.arguments):
                    raise TypeError(
                        f"{self!r} is needed while tracing, to make a variable or a table, but "
                        f"depends on {symbol!r}, which has a value only when the function runs"
                    )
                if node.serial not in needed:
                    needed[node.serial] = node
                    pending += tensors_in(node.arguments)
        values: dict[int, Tensor] = {}
        for _, node in sorted(needed.items()):
            arguments = map_tensors(lambda each: values.get(id(each), each), node.arguments)
            values.update(zip(map(id, node.outputs), call_op(node.op, arguments), strict=True))
        return values[id(self)]
