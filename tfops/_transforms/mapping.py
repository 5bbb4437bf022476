"""`map_fn`: calls a function on each row. In a trace, that is one loop."""

import reprlib
from collections.abc import Callable, Sequence
from typing import Any

from tfops._base.dtype import as_dtype, int64
from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._graph.tracing import current_trace
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._tensors.composite_specs import RaggedTensorSpec
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._tensors.tensor_array import TensorArray
from tfops._transforms.control_flow import while_loop
from tfops._values import structures
from tfops._values.conversion import naming, own_argument
from tfops._values.spec import describe

_Source = Tensor | RaggedTensor


def _read_sources(elems: Any) -> list[_Source]:
    sources = [
        each if isinstance(each, RaggedTensor) else own_argument("map_fn", "elems", each)
        for each in structures.flatten(elems)
    ]
    if not sources:
        raise ValueError(f"map_fn: `elems` must hold a tensor, but is {elems!r}")
    if any(each.shape.rank == 0 for each in sources):
        raise ValueError(
            f"map_fn: each tensor in `elems` must have rows, but that is {reprlib.repr(elems)}. "
            "A list counts as a structure, so convert a list of rows to a tensor first."
        )
    return sources


def _row_count(sources: Sequence[_Source]) -> Any:
    """A number, or a traced tensor."""
    counts = {each.shape[0] for each in sources} - {None}
    if len(counts) > 1:
        shapes = ", ".join(map(describe, sources))
        raise ValueError(f"map_fn: `elems` must have one number of rows, but holds {shapes}")
    if counts:
        return counts.pop()
    first = sources[0]
    return ops.Shape(first.row_splits[1:] if isinstance(first, RaggedTensor) else first)[0]


def _row_reader(source: _Source) -> Callable[[Any], Any]:
    if isinstance(source, RaggedTensor):
        return source.__getitem__
    # The gradient of each slice would be as large as the whole tensor.
    rows = TensorArray(source.dtype, 0, dynamic_size=True, clear_after_read=False)
    return rows.unstack(source).read


class _Stacked:
    """One tensor of the result. Its rows gather in one array."""

    def __init__(self, wanted: Any, infer_shape: bool) -> None:
        with naming("map_fn", "fn_output_signature"):
            is_spec = isinstance(wanted, TensorSpec)
            self._spec = wanted if is_spec else TensorSpec(None, as_dtype(wanted))
        self._infer_shape = infer_shape

    def start(self, count: Any) -> list[TensorArray]:
        dtype, shape = self._spec.dtype, self._spec.shape
        return [TensorArray(dtype, count, infer_shape=self._infer_shape, element_shape=shape)]

    def pieces_of(self, row: Any) -> list[Any]:
        return [row]

    def finish(self, arrays: list[TensorArray]) -> _Source:
        return arrays[0].stack()


class _Joined:
    """A result that is ragged as `like` is. Its values and each level's lengths have an array."""

    def __init__(self, like: RaggedTensorSpec) -> None:
        self._like = like

    def start(self, count: Any) -> list[TensorArray]:
        levels = [TensorSpec([None], int64)] * self._like.ragged_rank
        return [
            TensorArray(spec.dtype, count, infer_shape=False, element_shape=spec.shape)
            for spec in (self._like._component_specs()[0], *levels)
        ]

    def pieces_of(self, row: Any) -> list[Any]:
        is_ragged = isinstance(row, RaggedTensor)
        flat, *splits = row._components() if is_ragged else [own_argument("map_fn", "fn", row)]
        if flat.ndim == 0 or len(splits) != self._like.ragged_rank - 1:
            raise ValueError(
                f"map_fn: `fn` returns {describe(row if is_ragged else flat)}, which is no row of "
                f"the ragged {describe(self._like)}; say what it returns in `fn_output_signature`"
            )
        own_length = ops.Shape(splits[0][1:] if splits else flat, int64)[:1]
        return [flat, own_length, *(each[1:] - each[:-1] for each in splits)]

    def finish(self, arrays: list[TensorArray]) -> _Source:
        values, *levels = (each.concat() for each in arrays)
        result: _Source = values
        for lengths in reversed(levels):
            result = RaggedTensor.from_row_lengths(result, lengths)
        return result


def _output_for(wanted: Any, infer_shape: bool) -> _Stacked | _Joined:
    """`wanted` describes one row."""
    if not isinstance(wanted, RaggedTensorSpec):
        return _Stacked(wanted, infer_shape)
    shape = TensorShape([None]) + wanted.shape
    return _Joined(RaggedTensorSpec(shape, wanted.dtype, wanted.ragged_rank + 1))


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """Calls `fn` on each row of `elems` in order, and stacks the results.

    Args:
        fn: Takes one row of each tensor, in the structure of `elems`.
        elems: A dense or ragged tensor, or a structure of them with one number of rows.
        dtype: The older name of `fn_output_signature`.
        parallel_iterations: Has no effect.
        back_prop: If False, no gradient passes through the result in a trace.
        swap_memory: Has no effect.
        infer_shape: If False, tracing does not work out the shape of the result.
        name: That of the loop's node.
        fn_output_signature: The dtypes or specs of what `fn` returns, in that structure. With a
            RaggedTensorSpec the rows may differ in length.
            By default `fn` returns the structure and the dtypes that it takes.
    """
    if not callable(fn):
        raise TypeError(f"map_fn: `fn` must be callable, but is {fn!r}")
    sources = _read_sources(elems)
    count, readers = _row_count(sources), list(map(_row_reader, sources))
    signature = dtype if fn_output_signature is None else fn_output_signature
    outputs: list[_Stacked | _Joined]
    if signature is None:
        like, argument = elems, "elems"
        outputs = [
            _Joined(RaggedTensorSpec.from_value(each))
            if isinstance(each, RaggedTensor)
            else _Stacked(each.dtype, infer_shape)
            for each in sources
        ]
    else:
        like, argument = signature, "fn_output_signature"
        outputs = [_output_for(each, infer_shape) for each in structures.flatten(signature)]

    def turn(index: Any, groups: list[list[TensorArray]]) -> tuple[Any, list[list[TensorArray]]]:
        result = fn(structures.pack_sequence_as(elems, [read(index) for read in readers]))
        structures.check_alike(f"map_fn: `{argument}` and the result of `fn`", like, result)
        written = []
        for output, arrays, row in zip(outputs, groups, structures.flatten(result), strict=True):
            pairs = zip(arrays, output.pieces_of(row), strict=True)
            written.append([array.write(index, piece) for array, piece in pairs])
        return index + 1, written

    groups = [each.start(count) for each in outputs]
    if current_trace() is None:
        for index in range(count):
            _, groups = turn(index, groups)
    else:
        _, groups = while_loop(
            lambda index, _: index < count, turn, (0, groups), back_prop=back_prop, name=name
        )
    results = [output.finish(arrays) for output, arrays in zip(outputs, groups, strict=True)]
    return structures.pack_sequence_as(like, results)
