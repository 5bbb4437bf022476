"""The errors that ops raise, with TensorFlow's classes and codes."""

from collections.abc import Callable
from typing import Any, TypeVar

OK = 0
CANCELLED = 1
UNKNOWN = 2
INVALID_ARGUMENT = 3
DEADLINE_EXCEEDED = 4
NOT_FOUND = 5
ALREADY_EXISTS = 6
PERMISSION_DENIED = 7
RESOURCE_EXHAUSTED = 8
FAILED_PRECONDITION = 9
ABORTED = 10
OUT_OF_RANGE = 11
UNIMPLEMENTED = 12
INTERNAL = 13
UNAVAILABLE = 14
DATA_LOSS = 15
UNAUTHENTICATED = 16

_CLASS_OF_CODE: dict[int, type["OpError"]] = {}


class OpError(Exception):
    """An op failed. `message` says why, and `op` is the op's name once that is known."""

    def __init__(self, node_def: Any, op: Any, message: str, error_code: int = UNKNOWN) -> None:
        super().__init__(message)
        self.node_def = node_def
        self.op = op
        self.message = message
        self.error_code = error_code

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.node_def, self.op, self.message), vars(self)

    def _name_op(self, name: str) -> None:
        """The innermost op that an error passes through puts its name in the message."""
        if self.op is None:
            self.op = name
            self.message = f"{name}: {self.message}"
            self.args = (self.message,)

    def _add_place(self, place: str) -> None:
        """Each graph that an error leaves adds a line."""
        self.message = f"{self.message}\n  in {place}"
        self.args = (self.message,)


_Class = TypeVar("_Class", bound=type[OpError])


def _with_code(code: int) -> Callable[[_Class], _Class]:
    def decorate(cls: _Class) -> _Class:
        def __init__(self: OpError, node_def: Any, op: Any, message: str) -> None:
            OpError.__init__(self, node_def, op, message, code)

        __init__.__qualname__ = f"{cls.__name__}.__init__"
        cls.__init__ = __init__  # type: ignore[method-assign,assignment]
        _CLASS_OF_CODE[code] = cls
        return cls

    return decorate


@_with_code(CANCELLED)
class CancelledError(OpError):
    """The op was cancelled."""


@_with_code(UNKNOWN)
class UnknownError(OpError):
    """The failure fits no other class."""


@_with_code(INVALID_ARGUMENT)
class InvalidArgumentError(OpError):
    """An argument has the wrong dtype, shape or value."""


@_with_code(DEADLINE_EXCEEDED)
class DeadlineExceededError(OpError):
    """The op ran out of time."""


@_with_code(NOT_FOUND)
class NotFoundError(OpError):
    """A file does not exist, or no kernel takes these dtypes."""


@_with_code(ALREADY_EXISTS)
class AlreadyExistsError(OpError):
    """What the op would create exists."""


@_with_code(PERMISSION_DENIED)
class PermissionDeniedError(OpError):
    """The process may not do this."""


@_with_code(RESOURCE_EXHAUSTED)
class ResourceExhaustedError(OpError):
    """Memory or disk space ran out."""


@_with_code(FAILED_PRECONDITION)
class FailedPreconditionError(OpError):
    """A table or file is not in the state that the op needs."""


@_with_code(ABORTED)
class AbortedError(OpError):
    """The op gave up."""


@_with_code(OUT_OF_RANGE)
class OutOfRangeError(OpError):
    """The input ended before anything could be read."""


@_with_code(UNIMPLEMENTED)
class UnimplementedError(OpError):
    """The op does not apply to this kind of argument."""


@_with_code(INTERNAL)
class InternalError(OpError):
    """An invariant of the library does not hold."""


@_with_code(UNAVAILABLE)
class UnavailableError(OpError):
    """A peer cannot be reached."""


@_with_code(DATA_LOSS)
class DataLossError(OpError):
    """Stored data is cut short or damaged."""


@_with_code(UNAUTHENTICATED)
class UnauthenticatedError(OpError):
    """The request has no valid credentials."""


def from_code(code: int, message: str) -> OpError:
    return _CLASS_OF_CODE[code](None, None, message)


def invalid_argument(message: str) -> InvalidArgumentError:
    return InvalidArgumentError(None, None, message)
