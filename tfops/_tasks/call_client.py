"""Runs graphs in other tasks: the calling side of RemoteCall."""

import hashlib
import itertools
import weakref

import numpy as np

from tfops._base.dtype import int64
from tfops._base.errors import (
    DeadlineExceededError,
    InternalError,
    OpError,
    UnavailableError,
    invalid_argument,
)
from tfops._dispatch.context import context
from tfops._dispatch.devices import Device
from tfops._graph import wire_format
from tfops._graph.graph import Graph
from tfops._native.readers import adopt_array
from tfops._native.tensor import Tensor
from tfops._native.transport import Member
from tfops._native.waiting import Deadline
from tfops._tasks import call_protocol
from tfops._values.conversion import constant

_NO_GRAPH = constant(b"")
_digests: weakref.WeakKeyDictionary[Graph, Tensor] = weakref.WeakKeyDictionary()


def _digest_of(graph: Graph) -> Tensor:
    """Equal graphs have one digest, so even a function that is traced at each call travels once."""
    if graph not in _digests:
        _refuse_unnamed_resources(graph)
        _digests[graph] = constant(hashlib.sha256(wire_format.to_bytes(graph)).digest())
    return _digests[graph]


def _refuse_unnamed_resources(graph: Graph) -> None:
    """Such a table or variable belongs to its node, and the target shares and forgets graphs."""
    for each in graph.with_called_graphs():
        for node in (node for node in each.nodes if node.op.runs_once):
            given = dict(zip(node.op.argument_names, node.arguments, strict=True))
            if not given["shared_name"] and not given.get("use_node_name_sharing"):
                raise invalid_argument(
                    f"the {node.op.name} at {node.origin} needs a `shared_name` to run in another "
                    "task; for a table that lasts one call, use an Anonymous op"
                )


class CallClient:
    """Any number of threads may call at once."""

    def __init__(self, member: Member) -> None:
        self._member = member
        self._incarnation = member.incarnation_of(member.task)
        self._numbers = itertools.count()

    def __call__(self, target: Device, graph: Graph, inputs: list[Tensor]) -> list[Tensor]:
        try:
            return self._call(target, graph, inputs)
        except OpError as error:
            error._name_op("RemoteCall")
            raise

    def _call(self, target: Device, graph: Graph, inputs: list[Tensor]) -> list[Tensor]:
        task = target.task
        in_group = target[:2] == ("worker", 0) and task < self._member.task_count
        if not in_group or target.kind != "CPU":
            raise InternalError(None, None, f"`target`: there is no device {target}")
        deadline = Deadline(context()._rendezvous.timeout)
        digest = _digest_of(graph)
        reply = self._exchange(target, digest, _NO_GRAPH, inputs, deadline)
        if call_protocol.status_of(reply) == call_protocol.GRAPH_UNKNOWN:
            data = constant(wire_format.to_bytes(graph))
            reply = self._exchange(target, digest, data, inputs, deadline)
        return call_protocol.results_of(reply, task)

    def _exchange(
        self,
        target: Device,
        digest: Tensor,
        graph: Tensor,
        inputs: list[Tensor],
        deadline: Deadline,
    ) -> list[Tensor]:
        member, task, number = self._member, target.task, next(self._numbers)
        incarnation = member.incarnation_of(task)
        if not incarnation:
            raise UnavailableError(None, None, f"task {task} has left the group or died")
        header = adopt_array(np.array([self._incarnation, number, target.number], np.int64), int64)
        call = (header, digest, graph, *inputs)
        reply = member.call(task, incarnation, call, call_protocol.reply_key(number), deadline)
        if reply is None:
            limit = 1000 * (deadline.seconds or 0)
            raise DeadlineExceededError(None, None, f"{target} did not answer within {limit:g} ms")
        return reply
