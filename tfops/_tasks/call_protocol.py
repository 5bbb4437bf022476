"""The messages of a RemoteCall between tasks. Each is a list of tensors.

call    [caller's incarnation, call number, logical device], the graph's digest, graph, inputs..
reply   RESULTS, outputs..  or  GRAPH_UNKNOWN  or  FAILED, [class, op, message]

The graph is empty unless the target has answered GRAPH_UNKNOWN, which it does before anything runs.
"""

import builtins

from tfops._base import errors
from tfops._base.dtype import int32, string
from tfops._native.tensor import Tensor
from tfops._values.conversion import constant

RESULTS, GRAPH_UNKNOWN, FAILED = range(3)


def reply_key(call_number: int) -> bytes:
    """No key of Send is without a semicolon."""
    return b"reply %d" % call_number


def _known_class(name: str) -> type[Exception] | None:
    """The class of that name, if every task has it and it is made from a message alone."""
    found = getattr(errors, name, None) or getattr(builtins, name, None)
    if not isinstance(found, type) or not issubclass(found, Exception):
        return None
    return None if issubclass(found, UnicodeError) or name == "ExceptionGroup" else found


def describe_error(error: Exception) -> Tensor:
    """Its class is the nearest known one."""
    cls = next(each for each in type(error).__mro__ if _known_class(each.__name__) is each)
    op = error.op if isinstance(error, errors.OpError) else None
    texts = cls.__name__, str(op or ""), str(error)
    return constant([text.encode(errors="backslashreplace") for text in texts])


def _damaged_reply(task: int) -> errors.DataLossError:
    return errors.DataLossError(None, None, f"the reply of task {task} is damaged")


def rebuild_error(description: Tensor, task: int) -> Exception:
    if description.dtype is not string or description.shape != [3]:
        return _damaged_reply(task)
    name, op, message = (text.decode(errors="replace") for text in description.numpy())
    cls, message = _known_class(name) or errors.UnknownError, f"{message} (in task {task})"
    return cls(None, op or None, message) if issubclass(cls, errors.OpError) else cls(message)


def status_of(reply: list[Tensor]) -> int | None:
    return int(reply[0]) if reply and reply[0].dtype is int32 and reply[0].ndim == 0 else None


def results_of(reply: list[Tensor], task: int) -> list[Tensor]:
    """Raises the error that the reply holds, if it holds no results."""
    status = status_of(reply)
    if status == RESULTS:
        return reply[1:]
    if status == FAILED and len(reply) == 2:
        raise rebuild_error(reply[1], task)
    raise _damaged_reply(task)
