"""The Context: what a call depends on, and the slow half of dispatch."""

import functools
import numbers
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from tfops._base.errors import InvalidArgumentError, invalid_argument
from tfops._base.loading import load_module
from tfops._dispatch import devices
from tfops._native.dispatch import REQUIRED, Dispatcher, Op, Redirect
from tfops._native.plan import map_tensors
from tfops._native.rendezvous import Rendezvous
from tfops._native.scopes import Setting
from tfops._native.tensor import Tensor, owned
from tfops._values.ragged_values import Ragged, Sparse, UnevenLists


class OpCall(NamedTuple):
    """One finished call, as an op callback sees it."""

    op_type: str
    inputs: dict[str, Any]  # A tensor each, or a tuple of them.
    attrs: dict[str, Any]
    outputs: tuple[Tensor, ...]
    name: str | None


class _ThreadScopes(threading.local):
    device_name = ""
    in_callback = False


def _explain(error: Exception, op: Op, argument: str) -> Exception:
    if isinstance(error, InvalidArgumentError):
        named = error.message.startswith("`")
        return invalid_argument(error.message if named else f"`{argument}`: {error.message}")
    cls = TypeError if isinstance(error, TypeError) else ValueError
    return cls(f"{op.name}: `{argument}`: {error}")


@functools.cache
def _ragged_rules() -> Any:
    """They are written with ops, so a later package has them."""
    return load_module("tfops._tensors.ragged_rules")


def _has_ragged(op: Op, given: tuple[Any, ...]) -> bool:
    takes_list = hasattr(op.converters[0], "item") and isinstance(given[0], list | tuple)
    for value in (*given[0], *given) if takes_list else given:
        if isinstance(value, Ragged):
            return True
    return False


def _redirect_ragged(op: Op, given: tuple[Any, ...], lists: UnevenLists | None = None) -> None:
    """Hands the call to the op's rule for ragged tensors, if it has one.

    Only calls that the fast path has declined come here, so dense ones pay nothing for this.
    """
    if (call := _ragged_rules().ragged_call(op, given, lists)) is not None:
        raise Redirect(call)


def _redirect_sparse(op: Op, given: tuple[Any, ...]) -> None:
    if (call := load_module("tfops._tensors.sparse_rules").sparse_call(op, given)) is not None:
        raise Redirect(call)


def with_elements(tensor: Any) -> Any:
    """The tensor itself. A traced one is computed if it can be, and is otherwise an error."""
    return tensor if type(tensor) is Tensor else tensor._evaluate()


class Context(Dispatcher):
    """Runs every op. There is one per process: see `context()`.

    Set `force_fallback` to convert all arguments in Python, as a check on the fast path.
    """

    # With these a misspelt setting is an error.
    __slots__ = (
        "_call_in_task",
        "_callbacks",
        "_rendezvous",
        "_thread",
        "_timeout_in_ms",
    )

    def __init__(self) -> None:
        raise TypeError("a process has one Context, which tfops.context.context() returns")

    def _set_up(self) -> None:
        self._thread = _ThreadScopes()
        self._callbacks: list[Callable[[OpCall], object]] = []
        # Runs a graph in another task, for RemoteCall: (device, graph, inputs) to its outputs.
        self._call_in_task: Callable[[devices.Device, Any, list[Tensor]], list[Tensor]] | None
        self._call_in_task = None
        self._rendezvous = Rendezvous()
        self._timeout_in_ms: float | None = None

    @property
    def operation_timeout_in_ms(self) -> float | None:
        """How long a Recv, a RemoteCall or a sharded table may wait. None or 0 is for ever."""
        return self._timeout_in_ms

    @operation_timeout_in_ms.setter
    def operation_timeout_in_ms(self, limit: float | None) -> None:
        if not isinstance(limit, numbers.Real | None):
            raise TypeError(f"operation_timeout_in_ms must be a number or None, not {limit!r}")
        if limit is not None and not limit >= 0:
            raise ValueError(f"operation_timeout_in_ms must be at least 0, not {limit}")
        self._rendezvous.timeout = float(limit) / 1000 if limit else None
        self._timeout_in_ms = limit

    def executing_eagerly(self) -> bool:
        return self._state().trace is None

    @property
    def device_name(self) -> str:
        """The full name of this thread's device, or "" outside any `device` scope."""
        return self._thread.device_name

    def device(self, name: str | None) -> Setting:
        if not isinstance(name, str | None):
            raise TypeError(f"a device name is a string or None, not {name!r}")
        return Setting(self._thread, "device_name", "" if name is None else devices.place(name))

    def add_op_callback(self, callback: Callable[[OpCall], object]) -> None:
        """Calls `callback` after each op that succeeds, except ops that a callback runs."""
        if not callable(callback):
            raise TypeError(f"an op callback must be callable, but is {callback!r}")
        self._callbacks.append(callback)
        self._has_callbacks = True

    def remove_op_callback(self, callback: Callable[[OpCall], object]) -> None:
        if callback not in self._callbacks:
            raise KeyError(f"{callback!r} is not an op callback")
        self._callbacks.remove(callback)
        self._has_callbacks = bool(self._callbacks)

    def _convert(self, op: Op, given: tuple[Any, ...]) -> tuple[Any, ...]:
        """The fallback."""
        if not op.is_eager:
            raise RuntimeError(f"{op.name} does not support eager execution; use {op.name}V2")
        arguments: tuple[Any, ...] = map_tensors(with_elements, self._convert_each(op, given))
        return arguments

    def _convert_each(self, op: Op, given: tuple[Any, ...]) -> tuple[Any, ...]:
        for value in given:
            if isinstance(value, Sparse):
                _redirect_sparse(op, given)
        if _has_ragged(op, given):
            _redirect_ragged(op, given)
        arguments = list(given)
        for position, (converter, default) in enumerate(
            zip(op.converters, op.defaults, strict=True)
        ):
            value = arguments[position]
            if value is None and default is not REQUIRED:
                value = default
            try:
                arguments[position] = converter.convert(value, arguments)
            except (TypeError, ValueError, OverflowError, InvalidArgumentError) as error:
                if isinstance(error, UnevenLists):
                    _redirect_ragged(op, given, error)
                raise _explain(error, op, op.argument_names[position]) from None
        return tuple(arguments)

    def _notify(self, op: Op, arguments: tuple[Any, ...], result: Any) -> None:
        if self._thread.in_callback:
            return
        inputs, attrs = {}, {}
        for name, converter, value in zip(op.argument_names, op.converters, arguments, strict=True):
            if converter.is_input:
                inputs[name] = map_tensors(owned, value)
            else:
                attrs[name] = value
        outputs = tuple(op.outputs.flatten(result))
        call = OpCall(op.name, inputs, attrs, outputs, attrs.pop("name"))
        with Setting(self._thread, "in_callback", True):
            for callback in self._callbacks.copy():
                callback(call)


_context = Context.__new__(Context)
_context._set_up()


def context() -> Context:
    """Returns the process's Context."""
    return _context


def device(device_name: str | None) -> Setting:
    """A scope for this thread's device. Any local name, `/gpu:0` too, is placed on the CPU."""
    return _context.device(device_name)


def executing_eagerly() -> bool:
    """Whether ops run as they are called."""
    return _context.executing_eagerly()
