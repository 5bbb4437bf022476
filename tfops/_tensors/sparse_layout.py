"""The functions of `tfops.sparse` that make, move and drop entries."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from tfops._base.dtype import int64, string
from tfops._base.errors import invalid_argument
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import one, zero
from tfops._ops.arrays.recipes import shape_of
from tfops._ops.shape_rules import known_integers
from tfops._tensors.casting import as_int64
from tfops._tensors.sparse_tensor import SparseTensor, parts_of
from tfops._values import nest
from tfops._values.conversion import TensorLike, own_argument, read_argument


def _sparse(*components: Tensor) -> SparseTensor:
    return SparseTensor._from_components(components)


def _require(holds: Tensor, message: str, *shown: Tensor) -> None:
    """Raises now if the answer is known, and otherwise when the graph runs."""
    if type(holds) is not Tensor:
        ops.Assert(holds, [message, *shown])
    elif not holds:
        raise invalid_argument(" ".join([message, *(str(each.numpy()) for each in shown)]))


def _are_equal(first: Tensor, second: Tensor) -> Tensor:
    """For two tensors of one rank."""
    flat = [ops.ConcatV2([shape_of(each), ops.Reshape(each, [-1])], 0) for each in (first, second)]
    common = ops.Minimum(ops.Size(flat[0]), ops.Size(flat[1]))
    return ops.All(ops.Equal(flat[0][:common], flat[1][:common]), 0)


def require_same_entries(first: SparseTensor, second: SparseTensor, message: str) -> None:
    """Fails unless both have the same indices and the same shape."""
    for ours, theirs in zip(first._structure(), second._structure(), strict=True):
        if ours is not theirs:
            _require(_are_equal(ours, theirs), message)


def innermost_rows(sparse: SparseTensor) -> tuple[Tensor, Tensor]:
    """The row of each entry if all axes but the last were one, and the number of those rows."""
    indices, _, shape = sparse._components()
    count = ops.Prod(shape[:-1], 0)
    return ops.SparseReshape(indices, shape, ops.Pack([count, shape[-1]]))[0][:, 0], count


def pick_axes(sparse: SparseTensor, axes: Tensor) -> SparseTensor:
    """Keeps these columns of the indices, and these lengths. The result may be out of order."""
    indices, values, shape = sparse._components()
    known = known_integers(axes)
    if type(shape) is not Tensor and known and None not in known:
        shape = ops.Pack([shape[axis] for axis in known])  # This keeps what the trace knows.
    else:
        shape = ops.Gather(shape, axes)
    return _sparse(ops.GatherV2(indices, axes, 1), values, shape)


def from_dense(tensor: TensorLike, name: str | None = None) -> SparseTensor:
    """Keeps the elements other than zero, False and the empty string."""
    dense = read_argument("sparse.from_dense", "tensor", tensor)
    indices = ops.Where(ops.NotEqual(dense, zero(string)) if dense.dtype is string else dense)
    return _sparse(indices, ops.GatherNd(dense, indices, name=name), shape_of(dense))


def reshape(sp_input: SparseTensor, shape: TensorLike, name: str | None = None) -> SparseTensor:
    """Gives the entries their places in another shape, in which one length may be -1."""
    indices, values, old = parts_of("sparse.reshape", "sp_input", sp_input)
    indices, new = ops.SparseReshape(indices, old, as_int64("sparse.reshape", "shape", shape), name)
    return _sparse(indices, values, new)


def reorder(sp_input: SparseTensor, name: str | None = None) -> SparseTensor:
    """Puts the entries in row-major order, which `to_dense` and the crosses need."""
    indices, values, shape = parts_of("sparse.reorder", "sp_input", sp_input)
    return _sparse(*ops.SparseReorder(indices, values, shape, name), shape)


def concat(
    axis: int,
    sp_inputs: Sequence[SparseTensor],
    expand_nonconcat_dims: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """Joins sparse tensors along `axis`, in row-major order.

    Their other lengths must match, or with `expand_nonconcat_dims` become the largest of each.
    """
    if not isinstance(sp_inputs, list | tuple) or not sp_inputs:
        raise TypeError(f"sparse.concat: `sp_inputs` must list SparseTensors, not {sp_inputs!r}")
    parts = [parts_of("sparse.concat", "sp_inputs", each) for each in sp_inputs]
    if len(parts) == 1:
        return cast(SparseTensor, sp_inputs[0])
    indices, values, shapes = zip(*parts, strict=True)
    if expand_nonconcat_dims:
        largest = ops.Max(ops.Pack(shapes), 0)
        before, after = largest[:axis], largest[axis:][1:]
        shapes = tuple(ops.ConcatV2([before, each[axis:][:1], after], 0) for each in shapes)
    return _sparse(*ops.SparseConcat(indices, values, shapes, axis, name))


def slice(
    sp_input: SparseTensor, start: TensorLike, size: TensorLike, name: str | None = None
) -> SparseTensor:
    """Keeps the entries in a window. That ends early where the tensor does."""
    indices, values, shape = parts_of("sparse.slice", "sp_input", sp_input)
    start, size = as_int64("sparse.slice", "start", start), as_int64("sparse.slice", "size", size)
    return _sparse(*ops.SparseSlice(indices, values, shape, start, size, name))


def fill_empty_rows(
    sp_input: SparseTensor, default_value: TensorLike, name: str | None = None
) -> tuple[SparseTensor, Tensor]:
    """Puts `default_value` at the start of each empty row. Also returns which rows those were."""
    indices, values, shape = parts_of("sparse.fill_empty_rows", "sp_input", sp_input)
    filler = own_argument("sparse.fill_empty_rows", "default_value", default_value, values.dtype)
    indices, values, was_empty, _ = ops.SparseFillEmptyRows(indices, values, shape, filler, name)
    return _sparse(indices, values, shape), was_empty


def expand_dims(
    sp_input: SparseTensor, axis: TensorLike | None = None, name: str | None = None
) -> SparseTensor:
    """Adds an axis of length 1, by default at the end."""
    indices, values, shape = parts_of("sparse.expand_dims", "sp_input", sp_input)
    given = as_int64("sparse.expand_dims", "axis", -1 if axis is None else axis)
    rank = ops.Size(shape, int64)
    place = ops.SelectV2(given < 0, given + rank + 1, given)
    is_in_range = (place >= 0) & (place <= rank)
    _require(is_in_range, "sparse.expand_dims: `axis` is out of range:", given)
    zeros = ops.Fill(ops.Pack([ops.Size(values, int64), one(int64)]), zero(int64))
    indices = ops.ConcatV2([indices[:, :place], zeros, indices[:, place:]], 1, name)
    return _sparse(
        indices, values, ops.ConcatV2([shape[:place], ops.Pack([one(int64)]), shape[place:]], 0)
    )


def transpose(
    sp_input: SparseTensor, perm: TensorLike | None = None, name: str | None = None
) -> SparseTensor:
    """Makes axis i what axis `perm[i]` was, and reorders. The default reverses the axes."""
    _, _, shape = parts_of("sparse.transpose", "sp_input", sp_input)
    rank = ops.Size(shape, int64)
    axes = ops.Range(zero(int64), rank, one(int64))
    order = axes[::-1] if perm is None else as_int64("sparse.transpose", "perm", perm)
    if perm is not None:
        uses = ops.Sum(ops.Cast(ops.Equal(ops.Reshape(order, [-1, 1]), axes), int64), 0)
        is_valid = ops.All(ops.Equal(uses, 1), 0) & _are_equal(shape_of(order), shape_of(axes))
        _require(is_valid, "sparse.transpose: `perm` must name each axis once, but is", order)
    return reorder(pick_axes(sp_input, order), name)


def retain(sp_input: SparseTensor, to_retain: TensorLike) -> SparseTensor:
    """Keeps the entries for which `to_retain`, a vector with a bool for each, is true."""
    indices, values, shape = parts_of("sparse.retain", "sp_input", sp_input)
    mask = read_argument("sparse.retain", "to_retain", to_retain)
    message = "sparse.retain: `to_retain` must have an element for each entry"
    if not mask.shape.is_compatible_with(values.shape):
        raise ValueError(f"{message}, but has the shape {mask.shape} for {values.shape}")
    if not (mask.shape.is_fully_defined() and values.shape.is_fully_defined()):
        _require(_are_equal(shape_of(mask), shape_of(values)), message)
    kept = ops.Reshape(ops.Where(mask), [-1])
    return _sparse(ops.Gather(indices, kept), ops.Gather(values, kept), shape)


def map_values(op: Callable[..., TensorLike], *args: Any, **kwargs: Any) -> SparseTensor:
    """Calls `op` with each SparseTensor replaced by its values, and puts the result in their place.

    The sparse tensors, which may lie in lists and dicts, must have the same indices and shape.
    """
    leaves, structure = nest.flatten((args, kwargs), opens_composites=False)
    found = [each for each in leaves if isinstance(each, SparseTensor)]
    if not found:
        raise ValueError("sparse.map_values: no argument is a SparseTensor")
    message = "sparse.map_values: the SparseTensors differ in their indices or shapes"
    for other in found[1:]:
        require_same_entries(found[0], other, message)
    leaves = [each.values if isinstance(each, SparseTensor) else each for each in leaves]
    args, kwargs = nest.pack(structure, leaves, builds_composites=False)
    return found[0].with_values(op(*args, **kwargs))
