"""The ops that run functions in this process: branches, loops, calls and SymbolicGradient.

Each takes concrete functions or any callables. In a graph, its prepare rule traces them.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from tfops._base.dtype import DType, bool_, int32, int64
from tfops._base.errors import NotFoundError, invalid_argument
from tfops._base.loading import load_module
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import (
    Bytes,
    BytesList,
    InputOf,
    Inputs,
    Int,
    Shape,
    Shapes,
    Type,
    Types,
)
from tfops._dispatch.declaration import NO_GRADIENT, PrepareRule, ShapeRule
from tfops._dispatch.registry import Decorator, op, twin
from tfops._graph.bodies import AnyBody, FunctionArgument, FunctionArguments, traced
from tfops._native.dispatch import OpFunction
from tfops._native.plan import Closure, have_dtypes, truth
from tfops._native.readers import read_common
from tfops._native.tape import Call, Tape, is_continuous
from tfops._native.tensor import Tensor, owned
from tfops._ops import ops
from tfops._ops.arrays.common import Elements, run_kernel, zero
from tfops._ops.arrays.recipes import zeros_like
from tfops._ops.autodiff.backprop import active_tapes, backpropagate, dense, recording_on
from tfops._ops.autodiff.pullback import declare_taped_twin, through_recording
from tfops._ops.shape_rules import scalar_of
from tfops._values.conversion import constant, to_dtype
from tfops._values.spec import covers, describe, spec_of, widen

_EXECUTORS = (b"", b"DEFAULT", b"SINGLE_THREADED_EXECUTOR")


class _Index(InputOf):
    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        if isinstance(value, Tensor) and value.dtype is not int32:
            raise invalid_argument(f"expected int32, but got {value.dtype.name}")
        return super().convert(value, arguments)


Index = Annotated[Tensor, _Index(int32)]


def functional_op(
    prepare: PrepareRule, shape: ShapeRule, twin_name: str | None = None, **options: Any
) -> Decorator:
    """Declares an op that runs functions, and under `twin_name` another that does the same."""

    def decorate(function: Callable[..., Any]) -> OpFunction:
        declared = op(
            prepare=prepare,
            shape=shape,
            gradients=through_recording,
            calls_functions=True,
            **options,
        )(function)
        declare_taped_twin(declared)
        if twin_name is not None:
            declare_taped_twin(twin(declared, twin_name, doc=f"The same as {function.__name__}."))
        return declared

    return decorate


def check_results(
    argument: str, results: Sequence[Tensor | TensorSpec], dtypes: Sequence[DType], source: str
) -> None:
    if len(results) != len(dtypes):
        raise invalid_argument(
            f"`{argument}` returns {len(results)} tensors, but {source} has {len(dtypes)}"
        )
    for position, (result, dtype) in enumerate(zip(results, dtypes, strict=True)):
        if result.dtype is not dtype:
            raise invalid_argument(
                f"output {position} of `{argument}` is {result.dtype.name}, but {source} has "
                f"{dtype.name} there"
            )


def checked(
    argument: str, results: list[Tensor], dtypes: Sequence[DType], source: str = "`Tout`"
) -> list[Tensor]:
    if not have_dtypes(results, tuple(dtypes)):
        check_results(argument, results, dtypes, source)
    return results


def _scalar(argument: str, tensor: Tensor) -> int:
    if tensor.ndim:
        raise invalid_argument(f"`{argument}` must be a scalar, but is {describe(tensor)}")
    return int(tensor)


def result_specs(closures: Sequence[Closure], dtypes: Sequence[DType]) -> list[TensorSpec]:
    """What any of the functions returns. One that does not match the dtypes fails if it runs."""
    merged: list[TensorSpec] | None = None
    for closure in closures:
        specs = list(closure.graph.output_specs)
        if [spec.dtype for spec in specs] == list(dtypes):
            merged = specs if merged is None else list(map(widen, merged, specs))
    return [TensorSpec(None, dtype) for dtype in dtypes] if merged is None else merged


def _input_specs(call: Call) -> list[TensorSpec]:
    return list(map(spec_of, call.input))


def _trace_both_branches(call: Call) -> Call:
    return call.replace(
        then_branch=traced(call.then_branch, _input_specs(call)),
        else_branch=traced(call.else_branch, _input_specs(call)),
    )


def _if_specs(call: Call) -> list[TensorSpec]:
    return result_specs([call.then_branch, call.else_branch], call.Tout)


@functional_op(_trace_both_branches, _if_specs, "StatelessIf", snake_case="_if")
def If(
    cond: Elements,
    input: Inputs,
    Tout: Types,
    then_branch: FunctionArgument,
    else_branch: FunctionArgument,
    output_shapes: Shapes = [],
) -> list[Tensor]:
    """Runs one of two functions on `input`. `cond` is true or false as in ToBool."""
    if truth(cond):
        return checked("then_branch", then_branch(*input), Tout)
    return checked("else_branch", else_branch(*input), Tout)


def _require_branches(branches: Sequence[AnyBody]) -> None:
    if not branches:
        raise invalid_argument("`branches` must hold at least one function, but is empty")


def _trace_branches(call: Call) -> Call:
    _require_branches(call.branches)
    return call.replace(branches=tuple(traced(each, _input_specs(call)) for each in call.branches))


@functional_op(
    _trace_branches, lambda call: result_specs(call.branches, call.Tout), "StatelessCase"
)
def Case(
    branch_index: Index,
    input: Inputs,
    Tout: Types,
    branches: FunctionArguments,
    output_shapes: Shapes = [],
) -> list[Tensor]:
    """Runs one of the functions on `input`. An index out of range, or negative, runs the last."""
    _require_branches(branches)
    index = _scalar("branch_index", branch_index)
    index = index if 0 <= index < len(branches) else len(branches) - 1
    return checked(f"branches[{index}]", branches[index](*input), Tout)


def _trace_loop(call: Call, *leading: TensorSpec) -> Call:
    """Traces the body until the specs of its inputs cover every turn."""
    state = _input_specs(call)
    while True:
        body = traced(call.body, [*leading, *state])
        results = body.graph.output_specs
        check_results("body", results, [spec.dtype for spec in state], "`input`")
        if all(map(covers, state, results)):
            return call.replace(body=body)
        state = list(map(widen, state, results))


def _state_specs(call: Call) -> list[TensorSpec]:
    """The state after no turn, or after any."""
    return list(map(widen, _input_specs(call), call.body.graph.output_specs))


def _trace_while(call: Call) -> Call:
    call = _trace_loop(call)
    return call.replace(cond=traced(call.cond, _state_specs(call)))


@functional_op(_trace_while, _state_specs, "StatelessWhile", snake_case="_while")
def While(
    input: Inputs,
    cond: FunctionArgument,
    body: FunctionArgument,
    output_shapes: Shapes = [],
    parallel_iterations: Int = 10,
) -> list[Tensor]:
    """Replaces the state by `body(*state)` for as long as `cond(*state)` is true, as in ToBool.

    Shapes may change from turn to turn, and dtypes may not.
    """
    state, dtypes = list(input), tuple([each.dtype for each in input])
    while True:  # In Python, which hears Ctrl-C and lets other threads run.
        verdict = cond(*state)
        if len(verdict) != 1:
            raise invalid_argument(f"`cond` must return one tensor, but returns {len(verdict)}")
        if not truth(verdict[0]):
            return state
        state = body(*state)
        if not have_dtypes(state, dtypes):
            check_results("body", state, dtypes, "`input`")


@functional_op(
    lambda call: _trace_loop(call, TensorSpec((), int32)), _state_specs, snake_case="_for"
)
def For(
    start: Index, limit: Index, delta: Index, input: Inputs, body: FunctionArgument
) -> list[Tensor]:
    """Replaces the state by `body(i, *state)` for each `i` in `range(start, limit, delta)`."""
    first, last, step = _scalar("start", start), _scalar("limit", limit), _scalar("delta", delta)
    if first != last and (last - first) * step <= 0:
        raise invalid_argument(f"`delta` {step} does not lead from `start` {first} to {last}")
    state, dtypes = list(input), tuple([each.dtype for each in input])
    for index in range(first, last, step or 1):
        counter: Any = read_common(index, 0)
        state = checked("body", body(counter, *state), dtypes, "`input`")
    return state


def trace_called(call: Call) -> Call:
    return call.replace(f=traced(call.f, list(map(spec_of, call.args))))


def called_specs(call: Call) -> list[TensorSpec]:
    return result_specs([call.f], call.Tout)


def _is_message(data: bytes) -> bool:
    """Protobuf loads only now, since few calls have a `config_proto`."""
    try:
        load_module("google.protobuf.empty_pb2").Empty.FromString(data)
    except load_module("google.protobuf.message").DecodeError:
        return False
    return True


@functional_op(trace_called, called_specs, "StatefulPartitionedCall")
def PartitionedCall(
    args: Inputs,
    Tout: Types,
    f: FunctionArgument,
    config: Bytes = "",
    config_proto: Bytes = "",
    executor_type: Bytes = "",
) -> list[Tensor]:
    """Runs `f` on `args`. The other attributes are checked, and change nothing."""
    if config_proto and not _is_message(config_proto):
        raise invalid_argument(f"`config_proto` is not a serialised message: {config_proto!r}")
    if executor_type not in _EXECUTORS:
        raise NotFoundError(None, None, f"`executor_type` {executor_type!r} is not in {_EXECUTORS}")
    return checked("f", f(*args), Tout)


def _split_primals(input: Sequence[Any], dtypes: Sequence[DType]) -> tuple[Any, Any]:
    primals, seeds = input[: len(dtypes)], input[len(dtypes) :]
    if [each.dtype for each in primals] != list(dtypes):
        raise invalid_argument(
            f"`Tout` must list the dtypes of the inputs of `f`, with which `input` starts, but is "
            f"{list(dtypes)} for `input` of {[each.dtype for each in input]}"
        )
    return primals, seeds


def _primal_specs(call: Call) -> list[TensorSpec]:
    primals, _ = _split_primals(call.input, call.Tout)
    return list(map(spec_of, primals))


def vector_jacobian_product(
    f: Callable[..., list[Tensor]], primals: Sequence[Tensor], seeds: Sequence[Tensor]
) -> list[Tensor]:
    """Each primal's gradient, or zeros, given one seed per output of `f`."""
    tape, sources = Tape(False), [ops.Identity(each) for each in primals]
    for source in filter(is_continuous, sources):
        tape.watch(source)
    with recording_on((*active_tapes(), tape)):
        results = f(*sources)
    check_results("f", results, [each.dtype for each in seeds], "the rest of `input`")
    for position, (result, seed) in enumerate(zip(results, seeds, strict=True)):
        if not result.shape.is_compatible_with(seed.shape):
            raise invalid_argument(
                f"output {position} of `f` is {describe(result)}, but its gradient in `input` is "
                f"{describe(seed)}"
            )
    found = zip(sources, backpropagate(tape, results, seeds, sources), strict=True)
    return [zeros_like(source) if each is None else dense(each) for source, each in found]


@functional_op(lambda call: call.replace(f=traced(call.f, _primal_specs(call))), _primal_specs)
def SymbolicGradient(input: Inputs, Tout: Types, f: FunctionArgument) -> list[Tensor]:
    """Takes the inputs of `f`, then a gradient for each output, and returns one for each input."""
    return vector_jacobian_product(f, *_split_primals(input, Tout))


@op(shape=scalar_of(bool_), gradients=NO_GRADIENT)
def ToBool(input: Elements) -> Tensor:
    """A scalar is true unless it is zero or "". Any other tensor is true if it has elements."""
    return constant(truth(input))


@op(outputs="index", shape=scalar_of(int32), gradients=NO_GRADIENT)
def DeviceIndex(device_names: BytesList) -> Tensor:
    """Returns the first position of "CPU" among the names, or their number if it is absent."""
    return owned(to_dtype([*device_names, b"CPU"].index(b"CPU"), int32))


def _fake_lengths(shape: Any) -> list[int]:
    return [length or 0 for length in shape or ()]


@op(shape=lambda call: TensorSpec(_fake_lengths(call.shape), call.dtype), gradients=NO_GRADIENT)
def FakeParam(dtype: Type, shape: Shape) -> Tensor:
    """Returns zeros. An unknown length counts as 0, and an unknown rank as a scalar."""
    if not dtype.is_numpy_compatible:
        raise invalid_argument(f"`dtype` must have elements, but is {dtype.name}")
    zeros: Tensor = run_kernel(ops.BroadcastTo, zero(dtype), to_dtype(_fake_lengths(shape), int64))
    return zeros
