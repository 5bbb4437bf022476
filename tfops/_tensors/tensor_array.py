"""TensorArray: a list of tensors that a loop can fill, over the TensorList ops."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tfops._base.dtype import DType, DTypeLike, as_dtype, int32, variant
from tfops._base.errors import OutOfRangeError, invalid_argument
from tfops._base.shape import ShapeLike, TensorShape
from tfops._graph.tracing import current_trace
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.shape_rules import known_integer, known_integers, valid_length
from tfops._values.conversion import TensorLike, convert_to_tensor, naming, to_tensor
from tfops._values.spec import describe


class _Layout(NamedTuple):
    """What is known of an array without its items. It goes with the flow through a graph."""

    dtype: DType
    element_shape: TensorShape
    fixed_size: int | None  # None if the array may grow, or if tracing does not know its size.
    dynamic_size: bool
    infer_shape: bool
    clear_after_read: bool

    def _from_components(self, components: Sequence[Tensor]) -> "TensorArray":
        array = object.__new__(TensorArray)
        array._flow, array._layout, array._cleared = components[0], self, set()
        return array

    def joined(self, other: "_Layout") -> "_Layout":
        """After either of two paths. What one has learnt of the items' shape holds for both."""
        agree = self.element_shape.is_compatible_with(other.element_shape)
        shape = self.element_shape.merge_with(other.element_shape) if agree else TensorShape(None)
        size = self.fixed_size if self.fixed_size == other.fixed_size else None
        return self._replace(element_shape=shape, fixed_size=size)

    def holding(self, method: str, shape: TensorShape) -> "_Layout":
        """The layout once it has an item of this shape."""
        if shape == self.element_shape:
            return self
        if not shape.is_compatible_with(self.element_shape):
            raise ValueError(
                f"TensorArray.{method}: `value` gives an item of shape {shape}, but the items have "
                f"the shape {self.element_shape}"
            )
        if not self.infer_shape:
            return self
        return self._replace(element_shape=self.element_shape.merge_with(shape))

    def replaced_by(self, count: int | None) -> "_Layout":
        """The layout once all items have been replaced by this many."""
        return self if self.dynamic_size or count is None else self._replace(fixed_size=count)

    def __str__(self) -> str:
        return f"TensorArray of {self.dtype.name}"


def _shape_argument(shape: TensorShape) -> Any:
    return -1 if shape.rank is None else [-1 if length is None else length for length in shape]


def _integers(method: str, argument: str, value: TensorLike, rank: int) -> Tensor:
    with naming(f"TensorArray.{method}", argument):
        tensor = to_tensor(value, int32)
    if not tensor.dtype.is_integer or tensor.ndim not in (None, rank):
        wanted = "a vector of integers" if rank else "an integer"
        raise invalid_argument(
            f"TensorArray.{method}: `{argument}` must be {wanted}, but is {describe(tensor)}"
        )
    return tensor


def _is_eager() -> bool:
    return current_trace() is None


class TensorArray:
    """A list of tensors of one dtype. Go on with the array that each change returns.

    Outside a trace, a change is made in place and returns the same array. In a trace it returns a
    new one. An item that was never written reads as zeros.

    Args:
        dtype: That of the items.
        size: The first number of items, which may be a traced tensor.
        dynamic_size: Lets a write past the end lengthen the array.
        clear_after_read: Unless False, `read` outside a trace takes the item out of the array.
        tensor_array_name: Has no effect.
        handle: Must be None.
        flow: Another array's `flow`, in place of `size`.
        infer_shape: Requires all items to have the shape of the first.
        element_shape: What is known beforehand of the shape of each item.
        colocate_with_first_write_call: Has no effect.
        name: That of the op which makes the list.
    """

    __module__ = "tfops"

    def __init__(
        self,
        dtype: DTypeLike,
        size: TensorLike | None = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: None = None,
        flow: Tensor | None = None,
        infer_shape: bool = True,
        element_shape: ShapeLike = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        if handle is not None:
            raise ValueError(f"TensorArray: `handle` must be None, but is {handle!r}")
        item_dtype, shape, fixed_size = as_dtype(dtype), TensorShape(element_shape), None
        if size is not None and flow is None:
            count = _integers("__init__", "size", size, rank=0)
            flow = ops.TensorListReserve(_shape_argument(shape), count, item_dtype, name)
            fixed_size = None if dynamic_size else known_integer(count)
        elif size is not None or flow is None:
            raise ValueError(f"TensorArray: give `size` or `flow`, but they are {size} and {flow}")
        elif not isinstance(flow, Tensor) or flow.dtype is not variant:
            raise TypeError(f"TensorArray: `flow` must be a variant tensor, but is {flow!r}")
        self._flow: Tensor = flow
        self._layout = _Layout(
            item_dtype,
            shape,
            fixed_size,
            dynamic_size=bool(dynamic_size),
            infer_shape=bool(infer_shape),
            clear_after_read=clear_after_read is None or bool(clear_after_read),
        )
        self._cleared: set[int] = set()

    @property
    def dtype(self) -> DType:
        return self._layout.dtype

    @property
    def element_shape(self) -> TensorShape:
        return self._layout.element_shape

    @property
    def dynamic_size(self) -> bool:
        return self._layout.dynamic_size

    @property
    def flow(self) -> Tensor:
        """The variant that carries the items, as the TensorList ops take it."""
        return self._flow

    @property
    def handle(self) -> None:
        """Always None, as in TensorFlow 2."""
        return None

    def _components(self) -> tuple[Tensor, ...]:
        return (self._flow,)

    def _changed(
        self, flow: Tensor, layout: _Layout, written: Sequence[int] | None = None
    ) -> "TensorArray":
        """`written` are the indices that have new items, and None stands for all."""
        if not _is_eager():
            return layout._from_components([flow])
        self._flow, self._layout = flow, layout
        if written is None:
            self._cleared.clear()
        else:
            self._cleared.difference_update(written)
        return self

    def _known_size(self) -> int | None:
        size = self._layout.fixed_size
        return int(self.size()) if size is None and _is_eager() else size

    def _checked_places(self, method: str, indices: Tensor, may_grow: bool) -> list[int]:
        """The indices as numbers. In a trace there are none, and the op checks them."""
        if not _is_eager():
            return []
        places: list[int] = array_view(indices).ravel().tolist()
        size = None if may_grow else self._known_size()
        for place in places:
            if place < 0 or (size is not None and place >= size):
                message = f"index {place} is outside the array, which has {self.size()} items"
                raise OutOfRangeError(None, None, f"TensorArray.{method}: {message}")
        return places

    def _converted(self, method: str, value: TensorLike) -> Tensor:
        tensor = value
        if not isinstance(tensor, Tensor):
            with naming(f"TensorArray.{method}", "value"):
                tensor = convert_to_tensor(value, dtype_hint=self.dtype)
        if tensor.dtype is not self.dtype:
            raise invalid_argument(
                f"TensorArray.{method}: `value` is {tensor.dtype.name}, but the array holds "
                f"{self.dtype.name}"
            )
        return tensor

    def _rows(self, method: str, value: TensorLike) -> Tensor:
        tensor = self._converted(method, value)
        if tensor.ndim == 0:
            message = f"TensorArray.{method}: `value` must have rows, but is {describe(tensor)}"
            raise invalid_argument(message) if method == "split" else ValueError(message)
        return tensor

    def size(self, name: str | None = None) -> Tensor:
        """Returns the number of items, as int32."""
        return ops.TensorListLength(self._flow, name)

    def read(self, index: TensorLike, name: str | None = None) -> Tensor:
        """Returns one item."""
        position = _integers("read", "index", index, rank=0)
        places = self._checked_places("read", position, may_grow=False)
        if not self._cleared.isdisjoint(places):
            raise invalid_argument(
                f"TensorArray.read: `index` {places[0]} was cleared by an earlier read; make the "
                "array with `clear_after_read=False` to read it again"
            )
        shape = _shape_argument(self.element_shape)
        item = ops.TensorListGetItem(self._flow, position, shape, self.dtype, name)
        if places and self._layout.clear_after_read:
            self._flow = ops._UnsetItems(self._flow, position)
            self._cleared.update(places)
        return item

    def write(self, index: TensorLike, value: TensorLike, name: str | None = None) -> "TensorArray":
        """Returns the array with `value` at `index`."""
        position = _integers("write", "index", index, rank=0)
        places = self._checked_places("write", position, self.dynamic_size)
        item = self._converted("write", value)
        layout = self._layout.holding("write", item.shape)
        flow = ops.TensorListSetItem(self._flow, position, item, self.dynamic_size, name)
        return self._changed(flow, layout, places)

    def stack(self, name: str | None = None) -> Tensor:
        """Returns all items as the rows of a tensor."""
        if _is_eager() and self._known_size() == 0 and not self.element_shape.is_fully_defined():
            return convert_to_tensor([], self.dtype)
        shape = _shape_argument(self.element_shape)
        expected = -1 if self._layout.fixed_size is None else self._layout.fixed_size
        return ops.TensorListStack(self._flow, shape, self.dtype, expected, name)

    def gather(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """Returns the items at `indices` as the rows of a tensor, and clears none."""
        positions = _integers("gather", "indices", indices, rank=1)
        shape = _shape_argument(self.element_shape)
        return ops.TensorListGather(self._flow, positions, shape, self.dtype, name)

    def concat(self, name: str | None = None) -> Tensor:
        """Joins all items along their first axis, in which they may differ."""
        shape = _shape_argument(self.element_shape)
        return ops.TensorListConcatV2(self._flow, shape, [], self.dtype, name).tensor

    def unstack(self, value: TensorLike, name: str | None = None) -> "TensorArray":
        """Returns the array with the rows of `value` in place of all its items."""
        rows = self._rows("unstack", value)
        count, size = rows.shape[0], self._known_size()
        if not self.dynamic_size and count is not None and size is not None and count > size:
            raise ValueError(
                f"TensorArray.unstack: `value` has {count} rows, but the size is fixed at {size}"
            )
        layout = self._layout.holding("unstack", rows.shape[1:]).replaced_by(count)
        flow = ops.TensorListFromTensor(rows, _shape_argument(layout.element_shape), name)
        return self._changed(flow, layout)

    def scatter(
        self, indices: TensorLike, value: TensorLike, name: str | None = None
    ) -> "TensorArray":
        """Returns the array with row i of `value` at `indices[i]`. Of repeats, the last stays."""
        positions = _integers("scatter", "indices", indices, rank=1)
        places = self._checked_places("scatter", positions, self.dynamic_size)
        rows = self._rows("scatter", value)
        layout = self._layout.holding("scatter", rows.shape[1:])
        flow = ops.TensorListScatterIntoExistingList(self._flow, rows, positions, name)
        return self._changed(flow, layout, places)

    def split(
        self, value: TensorLike, lengths: TensorLike, name: str | None = None
    ) -> "TensorArray":
        """Returns the array whose item i is the next `lengths[i]` rows of `value`."""
        rows, runs = self._rows("split", value), _integers("split", "lengths", lengths, rank=1)
        count, size = runs.shape[0], self._known_size()
        if not self.dynamic_size and None not in (count, size) and count != size:
            raise invalid_argument(
                f"TensorArray.split: `lengths` has {count} items, but the size is fixed at {size}"
            )
        distinct = set(known_integers(runs) or ())
        length = distinct.pop() if len(distinct) == 1 else None
        shape = TensorShape([valid_length(length)]) + rows.shape[1:]
        layout = self._layout.holding("split", shape).replaced_by(count)
        flow = ops.TensorListSplit(rows, _shape_argument(layout.element_shape), runs, name)
        return self._changed(flow, layout)

    def identity(self) -> "TensorArray":
        """Returns an array with the same items, which outside a trace is this one."""
        return self._changed(ops.Identity(self._flow), self._layout, written=())

    def close(self, name: str | None = None) -> None:
        """Outside a trace, frees the items and leaves the array with none."""
        if _is_eager():
            self._changed(ops.TensorListResize(self._flow, 0, name), self._layout.replaced_by(0))

    def __repr__(self) -> str:
        return f"<tf.TensorArray dtype={self.dtype.name} element_shape={self.element_shape}>"
