"""`cond`, `switch_case` and `while_loop`. In a trace, each is one node."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tfops._base.dtype import int32
from tfops._base.errors import invalid_argument
from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._graph.bodies import Body, name_of
from tfops._graph.tracing import current_trace, tracing
from tfops._native.plan import Closure, truth
from tfops._native.tensor import Tensor, owned
from tfops._ops import ops
from tfops._tensors.tensor_array import TensorArray
from tfops._transforms.loop_numbers import LoopNumber, as_result, loop_number
from tfops._values import nest
from tfops._values.conversion import TensorLike, naming, own_argument, to_tensor
from tfops._values.spec import describe, widen, with_shape

Branch = Callable[[], Any]


def _require_callable(owner: str, **functions: Any) -> None:
    for argument, value in functions.items():
        if not callable(value):
            raise TypeError(f"{owner}: `{argument}` must be callable, but is {value!r}")


def _one_element(value: TensorLike) -> Tensor:
    """To the raw ops `[False]` is true, and to Python it is not."""
    tensor = to_tensor(value)
    return tensor if tensor.ndim == 0 else ops.Reshape(tensor, [])


def _trace_branches(
    owner: str, branches: Sequence[Branch], run: Callable[[list[Any], list[Closure]], list[Tensor]]
) -> Any:
    """Checks that the branches return alike, and gives that structure to what `run` returns."""
    closures, outlines, structures = [], [], []
    for branch in branches:
        with tracing(name_of(branch)) as trace:
            leaves, structure = nest.flatten(branch())
            tensors = [
                None if each is None else own_argument(owner, name_of(branch), each)
                for each in leaves
            ]
            closures.append(trace.finish([each for each in tensors if each is not None]))
        dtypes = [None if each is None else each.dtype for each in tensors]
        outlines.append(f"{nest.outline(structure)} of {dtypes}")
        structures.append(structure)
        if outlines[-1] != outlines[0]:
            raise TypeError(
                f"{owner}: branches must return the same structure and dtypes, but one returns "
                f"{outlines[0]} and another {outlines[-1]}"
            )
    results = iter(run([each for each in dtypes if each is not None], closures))
    structure = functools.reduce(nest.joined, reversed(structures))
    return nest.pack(structure, [None if each is None else next(results) for each in dtypes])


def cond(pred: TensorLike, true_fn: Branch, false_fn: Branch, name: str | None = None) -> Any:
    """Returns `true_fn()` if `pred`, which has one element, is true, and otherwise `false_fn()`."""
    _require_callable("cond", true_fn=true_fn, false_fn=false_fn)
    if current_trace() is None:
        return true_fn() if to_tensor(pred) else false_fn()
    verdict = _one_element(pred)
    return _trace_branches(
        "cond",
        [true_fn, false_fn],
        lambda dtypes, both: ops.If(verdict, [], dtypes, both[0], both[1], name=name),
    )


def _ordered_branches(branch_fns: Any) -> list[Branch]:
    with naming("switch_case", "branch_fns"):
        pairs = list(branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns)
    if all(map(callable, pairs)):
        pairs = list(enumerate(pairs))
    if not all(isinstance(pair, tuple) and len(pair) == 2 and callable(pair[1]) for pair in pairs):
        raise TypeError(
            f"switch_case: `branch_fns` must hold callables, or (index, callable): {branch_fns!r}"
        )
    by_index = dict(pairs)
    if not pairs or by_index.keys() != set(range(len(pairs))):
        indices = [index for index, _ in pairs]
        raise ValueError(
            f"switch_case: `branch_fns` must have each index from 0 on once, but has {indices}"
        )
    return [by_index[index] for index in range(len(pairs))]


def switch_case(
    branch_index: TensorLike,
    branch_fns: Sequence[Branch] | Sequence[tuple[int, Branch]] | Mapping[int, Branch],
    default: Branch | None = None,
    name: str | None = "switch_case",
) -> Any:
    """Calls the branch with that index. Any other index calls `default`, or else the last."""
    branches = _ordered_branches(branch_fns)
    if default is not None:
        _require_callable("switch_case", default=default)
        branches.append(default)
    index = to_tensor(branch_index, int32)
    if index.dtype is not int32 or index.ndim:
        raise TypeError(
            f"switch_case: `branch_index` must be an int32 scalar, but is {describe(index)}"
        )
    if current_trace() is None:
        return branches[int(index) if 0 <= int(index) < len(branches) else -1]()
    return _trace_branches(
        "switch_case", branches, lambda dtypes, each: ops.Case(index, [], dtypes, each, name=name)
    )


def _eager_children(value: Any) -> Sequence[Any] | None:
    """Outside a trace an array changes in place, so the same object must go round the loop."""
    return None if isinstance(value, TensorArray) else nest.children(value)


def _first_state(value: Any, is_eager: bool) -> Any:
    if is_eager and type(value) in (int, float):
        return loop_number(value)
    is_array = isinstance(value, TensorArray)
    return value if is_array else own_argument("while_loop", "loop_vars", value)


class _Loop:
    """The user's `cond` and `body`, as functions of a flat state."""

    def __init__(self, cond: Callable[..., Any], body: Callable[..., Any], loop_vars: Any) -> None:
        self._cond, self._body = cond, body
        self._is_spread = isinstance(loop_vars, list | tuple)
        is_eager = current_trace() is None
        self._opener = _eager_children if is_eager else nest.children
        leaves, structure = nest.walk(loop_vars, self._opener)
        self._structure = nest.loosened(structure)  # `body` may make a uniform axis ragged.
        self.final_structure = self._structure  # With the shapes that `body` writes to arrays.
        if not leaves:
            raise ValueError(f"while_loop: `loop_vars` must hold a tensor, but is {loop_vars!r}")
        self.start = [_first_state(each, is_eager) for each in leaves]
        self._is_single = self._is_spread and len(loop_vars) == 1
        self._outline = nest.outline(self._structure)
        self._is_flat = self._outline == f"[{', '.join('*' * len(leaves))}]"

    def _spread(self, state: Sequence[Tensor]) -> Any:
        if self._is_flat:
            return state
        packed = nest.pack(self._structure, state)
        return packed if self._is_spread else [packed]

    def goes_on(self, *state: Tensor) -> Tensor:
        return _one_element(self._cond(*self._spread(state)))

    def step(self, *state: Tensor) -> list[Tensor]:
        result = self._body(*self._spread(state))
        is_flat = self._is_flat and type(result) in (list, tuple) and len(result) == len(state)
        if is_flat and all(type(each) is Tensor for each in result):
            return list(result)
        leaves, structure = nest.walk(result, self._opener)
        outline = nest.outline(structure)
        if self._is_single and f"[{outline}]" == self._outline:
            structure = nest.walk([result], self._opener)[1]
        elif outline != self._outline:
            raise ValueError(
                f"while_loop: `body` must return the structure of `loop_vars`, {self._outline}, "
                f"but returns {outline}"
            )
        self.final_structure = nest.joined(self._structure, structure)
        return list(map(_successor, state, leaves))


def _successor(old: Any, new: Any) -> Any:
    if isinstance(old, TensorArray):
        if not isinstance(new, TensorArray):
            raise ValueError(
                f"while_loop: `body` must return a TensorArray for {old}, but returns {new!r}"
            )
        return new
    if not isinstance(old, LoopNumber):
        return owned(to_tensor(new, old.dtype))
    is_number = type(new) in (int, float) or isinstance(new, LoopNumber)
    return loop_number(new) if is_number else own_argument("while_loop", "body", new)


def _turn_in_python(
    goes_on: Callable[..., Tensor], step: Callable[..., list[Any]], state: list[Any]
) -> tuple[list[Any], bool]:
    """Turns while the state has a number or an array. Also returns whether the loop has ended."""
    while any(isinstance(each, LoopNumber | TensorArray) for each in state):
        if not truth(goes_on(*state)):
            return list(map(as_result, state)), True
        before, state = state, step(*state)
        for place, (old, new) in enumerate(zip(before, state, strict=True)):
            if type(old) is Tensor and new.dtype is not old.dtype:
                raise invalid_argument(
                    f"while_loop: output {place} of `body` is {new.dtype.name}, but `loop_vars` "
                    f"has {old.dtype.name} there"
                )
    return state, False


class _WideBody(Body):
    """Traced for the invariants of the last inputs: the first shapes may not suit every branch."""

    def __init__(self, function: Callable[..., Any], name: str, shapes: Sequence[Any]) -> None:
        super().__init__(function, name)
        self._shapes = shapes

    def trace(self, specs: Sequence[TensorSpec]) -> Closure:
        wide = list(specs)
        for place, shape in enumerate(self._shapes, len(specs) - len(self._shapes)):
            if isinstance(shape, TensorShape | TensorSpec):
                lengths = shape.shape if isinstance(shape, TensorSpec) else shape
                wide[place] = widen(wide[place], with_shape(wide[place], lengths))
        return super().trace(wide)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: TensorLike | None = None,
    name: str | None = None,
) -> Any:
    """Replaces `loop_vars` by `body(*loop_vars)` while `cond(*loop_vars)`, and returns them.

    Shapes may change from turn to turn. Tracing starts from `shape_invariants`, or else from the
    first shapes. Turns run in order, whatever `parallel_iterations` and `swap_memory` are. In a
    trace, no gradient passes through the results unless `back_prop`. Outside a trace, Python's
    numbers keep Python's arithmetic until they meet a tensor.
    """
    _require_callable("while_loop", cond=cond, body=body)
    loop = _Loop(cond, body, loop_vars)
    goes_on: Callable[..., Any] = loop.goes_on
    step: Callable[..., Any] = loop.step
    counter = []
    if maximum_iterations is not None:
        most = own_argument("while_loop", "maximum_iterations", maximum_iterations)
        if not most.dtype.is_integer or most.ndim:
            raise ValueError(
                f"while_loop: `maximum_iterations` must be one integer, but is {describe(most)}"
            )
        counter = [most]

        def goes_on(left: Tensor, *state: Tensor) -> Any:
            return (left > 0) & ops.ToBool(loop.goes_on(*state))

        def step(left: Tensor, *state: Tensor) -> Any:
            return [left - 1, *loop.step(*state)]

    shapes = nest.flatten(shape_invariants)[0]
    if len(shapes) != len(loop.start):  # A sparse or ragged tensor has one for several parts.
        shapes = []
    bodies = Body(goes_on, name_of(cond)), _WideBody(step, name_of(body), shapes)
    state, has_ended = _turn_in_python(goes_on, step, [*counter, *loop.start])
    if not has_ended:
        state = ops.While(state, *bodies, name=name)
    if not back_prop and current_trace() is not None:
        state = list(map(ops.StopGradient, state))
    return nest.pack(loop.final_structure, state[len(counter) :])
