"""The errors that ops raise, with TensorFlow's classes and codes."""

from typing import Any, ClassVar

from tfops._public import publish

__all__ = [
    "ABORTED",
    "ALREADY_EXISTS",
    "CANCELLED",
    "DATA_LOSS",
    "DEADLINE_EXCEEDED",
    "FAILED_PRECONDITION",
    "INTERNAL",
    "INVALID_ARGUMENT",
    "NOT_FOUND",
    "OK",
    "OUT_OF_RANGE",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "UNAUTHENTICATED",
    "UNAVAILABLE",
    "UNIMPLEMENTED",
    "UNKNOWN",
    "AbortedError",
    "AlreadyExistsError",
    "CancelledError",
    "DataLossError",
    "DeadlineExceededError",
    "FailedPreconditionError",
    "InternalError",
    "InvalidArgumentError",
    "NotFoundError",
    "OpError",
    "OutOfRangeError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "UnauthenticatedError",
    "UnavailableError",
    "UnimplementedError",
    "UnknownError",
]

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

    _class_code: ClassVar[int] = UNKNOWN

    def __init_subclass__(cls, code: int | None = None) -> None:
        if code is not None:
            cls._class_code = code
            _CLASS_OF_CODE[code] = cls

    def __init__(self, node_def: Any, op: Any, message: str, error_code: int | None = None) -> None:
        super().__init__(message)
        self.node_def = node_def
        self.op = op
        self.message = message
        self.error_code = self._class_code if error_code is None else error_code

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.node_def, self.op, self.message, self.error_code)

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


class CancelledError(OpError, code=CANCELLED):
    """The op was cancelled."""


class UnknownError(OpError, code=UNKNOWN):
    """The failure fits no other class."""


class InvalidArgumentError(OpError, code=INVALID_ARGUMENT):
    """An argument has the wrong dtype, shape or value."""


class DeadlineExceededError(OpError, code=DEADLINE_EXCEEDED):
    """The op ran out of time."""


class NotFoundError(OpError, code=NOT_FOUND):
    """A file does not exist, or no kernel takes these dtypes."""


class AlreadyExistsError(OpError, code=ALREADY_EXISTS):
    """What the op would create exists."""


class PermissionDeniedError(OpError, code=PERMISSION_DENIED):
    """The process may not do this."""


class ResourceExhaustedError(OpError, code=RESOURCE_EXHAUSTED):
    """Memory or disk space ran out."""


class FailedPreconditionError(OpError, code=FAILED_PRECONDITION):
    """A table or file is not in the state that the op needs."""


class AbortedError(OpError, code=ABORTED):
    """The op gave up."""


class OutOfRangeError(OpError, code=OUT_OF_RANGE):
    """The input ended before anything could be read."""


class UnimplementedError(OpError, code=UNIMPLEMENTED):
    """The op does not apply to this kind of argument."""


class InternalError(OpError, code=INTERNAL):
    """An invariant of the library does not hold."""


class UnavailableError(OpError, code=UNAVAILABLE):
    """A peer cannot be reached."""


class DataLossError(OpError, code=DATA_LOSS):
    """Stored data is cut short or damaged."""


class UnauthenticatedError(OpError, code=UNAUTHENTICATED):
    """The request has no valid credentials."""


def _from_code(code: int, message: str) -> OpError:
    return _CLASS_OF_CODE[code](None, None, message)


def _invalid_argument(message: str) -> InvalidArgumentError:
    return InvalidArgumentError(None, None, message)


publish(globals())
