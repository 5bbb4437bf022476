"""The ops that cross features: each row gets every combination of its values in all the inputs.

They differ in how they list their inputs, so each sorts those out and then runs one kernel.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from tfops._base.dtype import DType, int64, string
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import (
    AtLeast,
    Bool,
    Bytes,
    Indices,
    InputOf,
    Inputs,
    Int,
    Type,
)
from tfops._dispatch.declaration import NO_GRADIENT, Native, NativeForm
from tfops._dispatch.registry import Decorator, op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops.arrays.common import Bools, run_kernel, scalar_value
from tfops._ops.features.sparse_layout import IndicesList
from tfops._ops.features.splits import row_count, splits_spec
from tfops._ops.shape_rules import index_dtype, known_height
from tfops._values.spec import describe

Count = Annotated[int, AtLeast(0)]
Text = Annotated[Tensor, InputOf(string)]

# The numbers are those in csrc/sparse/cross.cc.
_TEXT, _KEYED, _UNKEYED, _SALTED = range(4)
_SEPARATOR = b"_X_"


@op(kernel=Native(), outputs=("indices", "values", "shape"), eager=False)
def _CrossToSparse(
    parts: Inputs,
    kinds: Bytes,
    rule: Count,
    separator: Bytes,
    num_buckets: Int,
    key0: Int,
    key1: Int,
) -> tuple[Tensor, Tensor, Tensor]:
    """The cross as a sparse matrix. csrc/sparse/columns.h explains `kinds`."""


@op(kernel=Native(), outputs=("values", "row_splits"), eager=False)
def _CrossToRagged(
    parts: Inputs,
    kinds: Bytes,
    rule: Count,
    separator: Bytes,
    num_buckets: Int,
    key0: Int,
    key1: Int,
    Tsplits: Type,
) -> tuple[Tensor, Tensor]:
    """The cross as a ragged matrix."""


@op(kernel=Native(), eager=False)
def _CrossToDense(
    parts: Inputs,
    kinds: Bytes,
    rule: Count,
    separator: Bytes,
    num_buckets: Int,
    key0: Int,
    key1: Int,
) -> Tensor:
    """The cross of dense inputs as a dense matrix."""


def _grouped(names: str, *lists: Sequence[Tensor]) -> list[tuple[Tensor, ...]]:
    """The parts of each input, from a list for each part."""
    try:
        return list(zip(*lists, strict=True))
    except ValueError:
        lengths = ", ".join(str(len(each)) for each in lists)
        raise invalid_argument(f"{names} must be lists of one length, but have {lengths}") from None


def _cross_arguments(
    inputs: tuple[Sequence[Any], ...],
    rule: int,
    separator: bytes = _SEPARATOR,
    num_buckets: int = 0,
    keys: Sequence[int] = (0, 0),
) -> dict[str, Any]:
    """Those of _CrossToSparse, in its order."""
    indices, values, shapes, dense = inputs
    sparse = _grouped("`indices`, `values` and `shapes`", indices, values, shapes)
    return {
        "parts": (*[part for each in sparse for part in each], *dense),
        "kinds": b"S" * len(sparse) + b"D" * len(dense),
        "rule": rule,
        "separator": separator,
        "num_buckets": num_buckets,
        "key0": keys[0],
        "key1": keys[1],
    }


def _run_cross(arguments: dict[str, Any]) -> Any:
    return run_kernel(_CrossToSparse, *arguments.values())


def _rule_for(argument: str, dtype: DType) -> int:
    if dtype is not string and dtype is not int64:
        raise invalid_argument(f"`{argument}` must be string or int64, but is {dtype.name}")
    return _TEXT if dtype is string else _KEYED


def _known_rows(
    shapes: Sequence[Tensor], dense: Sequence[Tensor], splits: Sequence[Tensor] = ()
) -> int | None:
    counts = list(map(known_height, shapes))
    counts += [each.shape[0] for each in dense if each.ndim]
    counts += map(row_count, splits)
    return next((each for each in counts if each is not None), None)


def _sparse_cross_op(
    dtype: DType | None, arguments_for: Callable[..., dict[str, Any]]
) -> Decorator:
    """`arguments_for` takes the op's arguments, with the four lists of inputs as one."""

    def native_form(node: Any) -> NativeForm | None:
        options = [getattr(each, "constant", each) for each in node.arguments[4:-1]]
        if any(each is None for each in options):
            return None
        return NativeForm("_CrossToSparse", arguments_for(node.arguments[:4], *options))

    def specs(call: Call) -> list[TensorSpec]:
        values = TensorSpec([None], call.out_type if dtype is None else dtype)
        return [TensorSpec([None, 2], int64), values, TensorSpec([2], int64)]

    return op(
        outputs=("output_indices", "output_values", "output_shape"),
        shape=specs,
        native_form=native_form,
        fold=lambda call: (None, None, (_known_rows(call.shapes, call.dense_inputs), None)),
        gradients=NO_GRADIENT,
    )


def _keyed_cross(
    inputs: Any,
    hashed_output: bool,
    num_buckets: int,
    hash_key: int,
    out_type: DType,
    internal_type: DType,
) -> dict[str, Any]:
    _rule_for("internal_type", internal_type)
    rule = _rule_for("out_type", out_type)
    return _cross_arguments(inputs, rule, num_buckets=num_buckets, keys=(hash_key, 0))


def _joined_cross(inputs: Any, sep: Tensor) -> dict[str, Any]:
    return _cross_arguments(inputs, _TEXT, scalar_value("sep", sep))


def _salted_cross(
    inputs: Any, num_buckets: Tensor, strong_hash: Tensor, salt: Tensor
) -> dict[str, Any]:
    if salt.shape != [2]:
        raise invalid_argument(f"`salt` must be two integers, but is {describe(salt)}")
    return _cross_arguments(
        inputs,
        _SALTED if scalar_value("strong_hash", strong_hash) else _UNKEYED,
        num_buckets=scalar_value("num_buckets", num_buckets),
        keys=array_view(salt).tolist(),
    )


@_sparse_cross_op(None, _keyed_cross)
def SparseCross(
    indices: IndicesList,
    values: Inputs,
    shapes: IndicesList,
    dense_inputs: Inputs,
    hashed_output: Bool,
    num_buckets: Count,
    hash_key: Int,
    out_type: Type,
    internal_type: Type,
) -> Any:
    """Crosses sparse matrices and then dense ones, all of strings or int64, into a sparse matrix.

    An `out_type` of string joins the values with `_X_`. One of int64 hashes them under `hash_key`,
    modulo `num_buckets` unless that is 0. `hashed_output` and `internal_type` change nothing.
    """
    inputs = indices, values, shapes, dense_inputs
    return _run_cross(
        _keyed_cross(inputs, hashed_output, num_buckets, hash_key, out_type, internal_type)
    )


@_sparse_cross_op(string, _joined_cross)
def SparseCrossV2(
    indices: IndicesList, values: Inputs, shapes: IndicesList, dense_inputs: Inputs, sep: Text
) -> Any:
    """As SparseCross, and joins the values with `sep`."""
    return _run_cross(_joined_cross((indices, values, shapes, dense_inputs), sep))


@_sparse_cross_op(int64, _salted_cross)
def SparseCrossHashed(
    indices: IndicesList,
    values: Inputs,
    shapes: IndicesList,
    dense_inputs: Inputs,
    num_buckets: Indices,
    strong_hash: Bools,
    salt: Indices,
) -> Any:
    """As SparseCross, with other hashes. `strong_hash` is SipHash under the two words of `salt`.

    Only the low 32 bits of an integer count, unless it is dense and `strong_hash` is false.
    """
    inputs = indices, values, shapes, dense_inputs
    return _run_cross(_salted_cross(inputs, num_buckets, strong_hash, salt))


def _ragged_specs(call: Call) -> list[TensorSpec]:
    rows = _known_rows(call.sparse_shape, call.dense_inputs, call.ragged_row_splits)
    splits = splits_spec(rows, call.out_row_splits_type)
    return [TensorSpec([None], call.out_values_type), splits]


def _ragged_cross(
    ragged_values: Sequence[Any],
    ragged_row_splits: Sequence[Any],
    sparse_indices: Sequence[Any],
    sparse_values: Sequence[Any],
    sparse_shape: Sequence[Any],
    dense_inputs: Sequence[Any],
    input_order: bytes,
    hashed_output: bool,
    num_buckets: int,
    hash_key: int,
    out_values_type: DType,
    out_row_splits_type: DType,
) -> dict[str, Any]:
    """From the arguments of RaggedCross to those of _CrossToRagged, in its order."""
    inputs: dict[str, list[tuple[Tensor, ...]]] = {
        "R": _grouped("`ragged_values` and `ragged_row_splits`", ragged_values, ragged_row_splits),
        "S": _grouped("the three sparse arguments", sparse_indices, sparse_values, sparse_shape),
        "D": [(each,) for each in dense_inputs],
    }
    order = input_order.decode("latin-1")
    letters = "".join(kind * len(each) for kind, each in inputs.items())
    if sorted(order) != sorted(letters):
        raise invalid_argument(
            f"`input_order` must have the letters {letters!r} in some order, but is {order!r}"
        )
    waiting = {kind: iter(each) for kind, each in inputs.items()}
    return {
        "parts": tuple([part for kind in order for part in next(waiting[kind])]),
        "kinds": input_order,
        "rule": _rule_for("out_values_type", out_values_type),
        "separator": _SEPARATOR,
        "num_buckets": num_buckets,
        "key0": hash_key,
        "key1": 0,
        "Tsplits": index_dtype("out_row_splits_type", out_row_splits_type),
    }


def _ragged_form(node: Any) -> NativeForm:
    return NativeForm("_CrossToRagged", _ragged_cross(*node.arguments[:-1]))


@op(
    kernel=lambda *arguments: run_kernel(_CrossToRagged, *_ragged_cross(*arguments).values()),
    outputs=("output_values", "output_row_splits"),
    shape=_ragged_specs,
    native_form=_ragged_form,
    gradients=NO_GRADIENT,
)
def RaggedCross(
    ragged_values: Inputs,
    ragged_row_splits: Inputs,
    sparse_indices: IndicesList,
    sparse_values: Inputs,
    sparse_shape: IndicesList,
    dense_inputs: Inputs,
    input_order: Bytes,
    hashed_output: Bool,
    num_buckets: Count,
    hash_key: Int,
    out_values_type: Type,
    out_row_splits_type: Type,
) -> Any:
    """As SparseCross, for ragged matrices too, and into a ragged one.

    `input_order` lists the inputs of the cross: R for ragged, S for sparse and D for dense.
    """
