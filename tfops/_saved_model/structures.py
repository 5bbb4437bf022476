"""The nested arguments and results of saved functions, whose leaves are specs or Python values."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from tfops._base.dtype import DType, int64
from tfops._base.errors import UnimplementedError
from tfops._base.loading import load_module
from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._saved_model.decoding import damaged, dtype_of, shape_of, tensor_of
from tfops._saved_model.schema import Message
from tfops._values import nest

_SPARSE_SPEC, _RAGGED_SPEC = 1, 3


@dataclasses.dataclass(frozen=True)
class CompositeSpec:
    """A sparse tensor, or a ragged one if it has `splits`. A graph takes and gives its parts."""

    shape: TensorShape
    dtype: DType
    splits: Sequence[DType] | None = None

    def parts(self) -> list[TensorSpec]:
        rank = self.shape.rank
        if self.splits is None:
            indices, values = TensorSpec([None, rank], int64), TensorSpec([None], self.dtype)
            return [indices, values, TensorSpec([rank], int64)]
        inner = None if rank is None else [None, *self.shape[len(self.splits) + 1 :]]
        return [TensorSpec(inner, self.dtype), *(TensorSpec([None], e) for e in self.splits)]

    def taken_apart(self, value: Any) -> list[Tensor] | None:
        """Returns None if the value does not fit."""
        if not nest.is_composite_tensor(value) or value.dtype is not self.dtype:
            return None
        if not self.shape.is_compatible_with(value.shape):
            return None
        if self.splits is None:
            is_sparse = hasattr(value, "dense_shape")
            return [value.indices, value.values, value.dense_shape] if is_sparse else None
        if getattr(value, "ragged_rank", None) != len(self.splits):
            return None
        return [value.flat_values, *map(ops.Cast, value.nested_row_splits, self.splits)]

    def put_together(self, parts: Sequence[Tensor]) -> Any:
        # Loaded here, since few models need them and a first answer should be quick.
        if self.splits is None:
            return load_module("tfops._tensors.sparse_tensor").SparseTensor(*parts)
        ragged = load_module("tfops._tensors.ragged_tensor").RaggedTensor
        return ragged.from_nested_row_splits(parts[0], parts[1:], validate=False)

    def __repr__(self) -> str:
        kind = "SparseTensor" if self.splits is None else "RaggedTensor"
        return f"{kind}Spec({self.shape}, {self.dtype.name})"


def composite_spec(spec: Message) -> CompositeSpec:
    state = decoded(spec.type_state)
    kinds = tuple(map(type, state)) if isinstance(state, tuple) else ()
    if spec.type_spec_class == _SPARSE_SPEC and kinds == (TensorShape, DType):
        return CompositeSpec(*state)
    is_ragged = spec.type_spec_class == _RAGGED_SPEC and kinds == (TensorShape, DType, int, DType)
    if is_ragged and 0 <= state[2] < 64:
        return CompositeSpec(state[0], state[1], (state[3],) * state[2])
    name = spec.type_spec_class_name or f"the kind {spec.type_spec_class}"
    raise UnimplementedError(None, None, f"tfops takes and gives no values of {name}")


def _named_tuple(value: Message) -> tuple[Any, ...]:
    try:
        cls: Any = collections.namedtuple(value.name, [each.key for each in value.values])  # type: ignore[misc]
    except ValueError as error:
        raise damaged(str(error)) from None
    made: tuple[Any, ...] = cls(*(decoded(each.value) for each in value.values))
    return made


_DECODERS: dict[str, Any] = {
    "none_value": lambda _: None,
    "tensor_shape_value": shape_of,
    "tensor_dtype_value": dtype_of,
    "tensor_spec_value": lambda e: TensorSpec(shape_of(e.shape), dtype_of(e.dtype), e.name or None),
    "type_spec_value": composite_spec,
    "list_value": lambda e: list(map(decoded, e.values)),
    "tuple_value": lambda e: tuple(map(decoded, e.values)),
    "dict_value": lambda e: {key: decoded(e.fields[key]) for key in sorted(e.fields)},
    "named_tuple_value": _named_tuple,
    "tensor_value": tensor_of,
    "numpy_value": lambda e: tensor_of(e).numpy(),
}
_DECODERS["bounded_tensor_spec_value"] = _DECODERS["tensor_spec_value"]


def decoded(structure: Message) -> Any:
    kind = structure.WhichOneof("kind")
    value = None if kind is None else getattr(structure, kind)
    return _DECODERS[kind](value) if kind in _DECODERS else value


def parts_of(leaf: Any) -> list[TensorSpec]:
    """The tensors that a leaf stands for in a graph."""
    if isinstance(leaf, CompositeSpec):
        return leaf.parts()
    return [leaf] if isinstance(leaf, TensorSpec) else []


def filled(leaf: Any, tensors: Iterator[Tensor]) -> Any:
    if isinstance(leaf, CompositeSpec):
        return leaf.put_together([next(tensors) for _ in leaf.parts()])
    return next(tensors) if isinstance(leaf, TensorSpec) else leaf
