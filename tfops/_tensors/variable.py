"""Variable: a tensor that can be replaced, and that tapes watch."""

import functools
import weakref
from collections.abc import Iterator
from typing import Any, cast

from numpy.typing import NDArray

from tfops._base.dtype import DType, DTypeLike
from tfops._base.name_scope import scoped
from tfops._base.reference import Reference
from tfops._base.shape import ShapeLike, TensorShape, narrowed
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.context import with_elements
from tfops._graph.tracing import current_trace, init_scope
from tfops._native.operand import Operand
from tfops._native.resources import VariableCell, new_handle, resource_of
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._values.conversion import TensorLike, convert_to_tensor, naming, to_dtype
from tfops._values.spec import describe


def _full_name(name: str) -> str:
    """A name that ends in `/` is whole, as that of a scope is."""
    return name[:-1] if name.endswith("/") else scoped(name)


class Variable(Operand):
    """A value that `assign` replaces. Ops read it, and tapes watch it if it is `trainable`.

    `initial_value` may be a callable. A `shape` with unknown parts lets the shape change.
    """

    __module__ = "tfops"

    def __init__(
        self,
        initial_value: TensorLike,
        trainable: bool | None = None,
        *,
        name: str | None = None,
        dtype: "DTypeLike | None" = None,
        shape: ShapeLike = None,
    ) -> None:
        trace = current_trace()
        while trace is not None:
            trace.made_variables, trace = True, trace.outer
        with init_scope():
            given = initial_value() if callable(initial_value) else initial_value
            with naming("Variable", "initial_value"):
                value = with_elements(convert_to_tensor(given, dtype))
        spec = TensorSpec(value.shape if shape is None else shape, value.dtype)
        if not value.dtype.is_numpy_compatible or not spec.is_compatible_with(value):
            raise ValueError(f"a variable of {describe(spec)} cannot hold {describe(value)}")
        cell = VariableCell(spec, trainable is None or bool(trainable))
        cell.assign(value)
        self._adopt(new_handle(cell), _full_name(name or "Variable"))

    def _adopt(self, handle: Tensor, name: str) -> None:
        self._cell = cast(VariableCell, resource_of(handle))
        self._name, self._spec, self._gradient_handle = name, self._cell.spec.value, handle
        self._cell.variable = weakref.ref(self)

    @classmethod
    def _around(cls, handle: Tensor, name: str, trainable: bool) -> "Variable":
        """The variable behind a handle that VarHandleOp gave."""
        variable = cls.__new__(cls)
        variable._adopt(handle, name)
        variable._cell.trainable = trainable
        return variable

    @property
    def name(self) -> str:
        return f"{self._name}:0"

    @property
    def dtype(self) -> DType:
        return self._spec.dtype

    @property
    def shape(self) -> TensorShape:
        return self._spec.shape

    @property
    def trainable(self) -> bool:
        return self._cell.trainable

    @property
    def handle(self) -> Tensor:
        """What raw ops such as ResourceGather take as `resource`."""
        return self._gradient_handle

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: ShapeLike) -> None:
        """Fills in unknown parts of the shape, which `assign` then requires."""
        self._spec = TensorSpec(narrowed("Variable.set_shape", self.shape, shape), self.dtype)

    def ref(self) -> "Reference[Variable]":
        """Returns a hashable stand-in for this variable, to be a key of a dict or a set."""
        return Reference(self)

    def read_value(self) -> Tensor:
        """Returns the value as it is now. Later assignments do not change it."""
        return ops.ReadVariableOp(self._gradient_handle, self._spec._dtype)

    value = _as_tensor = read_value

    def assign(
        self,
        value: TensorLike,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        """Replaces the value, and returns the variable, or None without `read_value`.

        Other threads see each assignment as one step, so `use_locking` has no effect.
        """
        tensor = to_dtype(value, self.dtype)
        if not self._spec.is_compatible_with(tensor):
            raise ValueError(
                f"cannot assign {describe(tensor)} to {self.name}, which is {describe(self._spec)}"
            )
        ops.AssignVariableOp(self._gradient_handle, tensor, name=name)
        return self if read_value else None

    def assign_add(
        self,
        delta: TensorLike,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        """As `assign`, but adds a tensor of the same shape."""
        ops.AssignAddVariableOp(self._gradient_handle, to_dtype(delta, self.dtype), name)
        return self if read_value else None

    def assign_sub(
        self,
        delta: TensorLike,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        """As `assign`, but subtracts a tensor of the same shape."""
        ops.AssignSubVariableOp(self._gradient_handle, to_dtype(delta, self.dtype), name)
        return self if read_value else None

    def _refuse_in_place(self, other: Any) -> Any:
        raise RuntimeError(
            f"`+=` and its like would replace {self.name} by a tensor; use `assign_add` or `assign`"
        )

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = _refuse_in_place

    def numpy(self) -> Any:
        return self.read_value().numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self.read_value().__array__(dtype, copy)

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.read_value())

    def __bool__(self) -> bool:
        return bool(self.read_value())

    def __int__(self) -> int:
        return int(self.read_value())

    def __float__(self) -> float:
        return float(self.read_value())

    def __repr__(self) -> str:
        return (
            f"<tf.Variable {self.name!r} shape={self.shape} dtype={self.dtype.name}, "
            f"numpy={self._cell.read().numpy()!r}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        make = functools.partial(Variable, name=f"{self._name}/", shape=self.shape)
        return make, (self._cell.read(), self.trainable)
