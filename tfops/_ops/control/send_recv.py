"""The ops that pass tensors between threads and processes."""

from collections.abc import Sequence
from typing import Annotated, Any

from tfops._dispatch.arguments import Argument, Bool, Input, Int, Type, wrong_type
from tfops._dispatch.context import context
from tfops._dispatch.declaration import NO_GRADIENT
from tfops._dispatch.registry import op
from tfops._native.dispatch import FastRule
from tfops._native.tensor import Tensor
from tfops._ops.shape_rules import unknown_shapes


class _Text(Argument):
    """A string attribute that stays `str`, so that the usual call converts nothing."""

    annotation = "str | bytes"

    def convert(self, value: Any, arguments: Sequence[Any]) -> str:
        if isinstance(value, bytes):
            return value.decode(errors="surrogateescape")
        if not isinstance(value, str):
            raise wrong_type("a string", value)
        return "".join(value)  # A subclass's `str()` may be another text.


Text = Annotated[str, _Text(FastRule.EXACT_TYPE, exact_type=str)]


@op(kernel=context()._rendezvous.send, stateful=True)
def Send(
    tensor: Input,
    tensor_name: Text,
    send_device: Text,
    send_device_incarnation: Int,
    recv_device: Text,
    client_terminated: Bool = False,
) -> None:
    """Queues the value that `tensor` has now, for the Recv with the same key. It never waits.

    The key is the name, the incarnation and the two devices, compared as text. After
    `cluster.join`, a `recv_device` of another task sends the value to that process.
    """


@op(
    kernel=context()._rendezvous.recv,
    outputs="tensor",
    shape=unknown_shapes("tensor_type"),
    gradients=NO_GRADIENT,
    stateful=True,
)
def Recv(
    tensor_type: Type,
    tensor_name: Text,
    send_device: Text,
    send_device_incarnation: Int,
    recv_device: Text,
    client_terminated: Bool = False,
) -> Tensor:
    """Waits for the oldest value that Send has queued under this key, and returns it.

    Raises DeadlineExceededError after `context().operation_timeout_in_ms`, and UnavailableError
    if the sending task has gone and left no such value.
    """
