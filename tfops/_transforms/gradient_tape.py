"""GradientTape."""

import enum
from typing import Any

from tfops._dispatch.context import context
from tfops._native.resources import VariableCell, resource_of
from tfops._native.scopes import Recording, Watching
from tfops._native.tape import Tape, is_continuous
from tfops._native.tensor import Tensor
from tfops._ops.arrays.indexed_slices import IndexedSlices
from tfops._ops.arrays.recipes import filled_like
from tfops._ops.autodiff.backprop import backpropagate, recording_on, zero_gradient
from tfops._tensors.variable import Variable
from tfops._values import nest
from tfops._values.conversion import convert_to_tensor, own_argument
from tfops._values.spec import describe


class UnconnectedGradients(enum.Enum):
    """What `gradient` gives for a source on which the target does not depend."""

    NONE = "none"
    ZERO = "zero"


def _tensor_for(owner: str, argument: str, source: Any) -> Tensor:
    """The tensor by which a tape knows a source."""
    tensor = getattr(source, "_gradient_handle", source)
    if not isinstance(tensor, Tensor):
        raise ValueError(
            f"{owner}: `{argument}` must hold tensors, variables or tables that train, but holds "
            f"{source!r}"
        )
    return tensor


def _finished(source: Any, gradient: Any) -> Any:
    """A table may ask for its gradient in another form, such as one row per key."""
    finish = getattr(source, "_finish_gradient", None)
    return gradient if finish is None or gradient is None else finish(gradient)


def variables_of(tape: Tape) -> tuple[Variable, ...]:
    cells = (resource_of(each) for each in tape.watched)
    variables = (e.variable() for e in cells if isinstance(e, VariableCell) and e.variable)
    return tuple(each for each in variables if each is not None)


def _seed(given: Any, target: Tensor) -> Any:
    if given is None or not is_continuous(target):
        return None
    seed = own_argument("gradient", "output_gradients", given, target.dtype)
    if seed.ndim == 0 and target.ndim != 0:
        return filled_like(seed, target)
    if not seed.shape.is_compatible_with(target.shape):
        raise ValueError(
            f"gradient: `output_gradients` has {describe(seed)} for a target that is "
            f"{describe(target)}"
        )
    return seed


def _seeds(output_gradients: Any, target: Any, targets: list[Any]) -> list[Any]:
    if output_gradients is None:
        return [None] * len(targets)
    given = nest.flatten(output_gradients)[0]
    if isinstance(target, Tensor | Variable) and len(given) != 1:
        given = [output_gradients]  # A literal.
    if len(given) != len(targets):
        raise ValueError(
            f"gradient: `output_gradients` has {len(given)} items for {len(targets)} targets"
        )
    return list(map(_seed, given, targets))


def _composite_gradient(source: Any, gradients: list[Any]) -> Any:
    """The source's own structure, around the gradients of its values."""
    parts, structure = nest.flatten(source)
    pairs = list(zip(parts, gradients, strict=True))
    if any(each is None for part, each in pairs if is_continuous(part)):
        return None
    leaves = [convert_to_tensor(each) if is_continuous(part) else part for part, each in pairs]
    return nest.pack(structure, leaves) if any(map(is_continuous, parts)) else None


class GradientTape(Recording):
    """Records the ops that this thread runs within `with`, to differentiate them afterwards.

    Args:
        persistent: Lets `gradient` be called more than once.
        watch_accessed_variables: Watches each trainable variable and table that is used.
    """

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        super().__init__(context())
        self._persistent, self._watches_resources = persistent, bool(watch_accessed_variables)
        self._tape: Tape | None = None
        self._is_spent = False
        self._variables: tuple[Variable, ...] = ()

    def _open_tape(self) -> Tape:
        if self._tape is None:
            self._tape, self._is_spent = Tape(self._watches_resources), False
        return self._tape

    def watch(self, tensor: Any) -> None:
        """Records what is done from now on with a tensor or variable, or a structure of them."""
        tape = self._open_tape()
        for source in nest.flatten(tensor)[0]:
            watched = _tensor_for("watch", "tensor", source)
            if watched is not source or is_continuous(watched):
                tape.watch(watched)

    def watched_variables(self) -> tuple[Variable, ...]:
        """Returns the variables that are watched, in the order of their first use."""
        return self._variables if self._tape is None else variables_of(self._tape)

    def stop_recording(self) -> "Watching[Any]":
        """A scope whose ops this tape does not see."""
        if not self._is_recording:
            raise RuntimeError("`stop_recording` needs a tape that is recording")
        others = tuple(each for each in context()._state().tapes if each is not self._tape)
        return recording_on(others)

    def reset(self) -> None:
        """Forgets what was watched and recorded."""
        if self._tape is not None and self._is_recording:
            self._tape.clear()
        else:
            self._tape = None

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
    ) -> Any:
        """Returns the gradient of the sum of the targets, in the structure of `sources`.

        `output_gradients` weights the targets. Each result is a tensor, IndexedSlices or None.
        """
        tape = self._tape
        if tape is None:
            raise RuntimeError(
                "a non-persistent GradientTape gives one gradient; pass persistent=True for more"
                if self._is_spent
                else "this GradientTape has not recorded anything"
            )
        if target is None:
            raise TypeError(
                "gradient: `target` must be a tensor or a structure of them, but is None"
            )
        fills = UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
        with recording_on((tape,)):  # A variable is a target through a read of it.
            targets = [own_argument("gradient", "target", each) for each in nest.flatten(target)[0]]
        seeds = _seeds(output_gradients, target, targets)
        leaves, structure = nest.flatten(sources, opens_composites=False)
        groups = [nest.flatten(leaf)[0] if nest.is_composite(leaf) else [leaf] for leaf in leaves]
        tensors = [_tensor_for("gradient", "sources", part) for group in groups for part in group]
        if not self._persistent:
            self._stop()
            self._tape, self._is_spent, self._variables = None, True, variables_of(tape)
        found: list[Tensor | IndexedSlices | None] = backpropagate(tape, targets, seeds, tensors)
        if fills:
            pairs = zip(found, tensors, strict=True)
            found = [zero_gradient(source) if each is None else each for each, source in pairs]
        remaining, results = map(_finished, (part for each in groups for part in each), found), []
        for leaf, group in zip(leaves, groups, strict=True):
            parts = [next(remaining) for _ in group]
            results.append(parts[0] if group[0] is leaf else _composite_gradient(leaf, parts))
        return nest.pack(structure, results)
