"""Runs graphs in other tasks: the calling side of RemoteCall."""

import collections
import hashlib
import itertools
import os
import weakref

import numpy as np

from tfops._dtype import string
from tfops._native.tensor import Tensor
from tfops._native.transport import Member
from tfops._native.waiting import Deadline
from tfops._runtime import call_protocol, graph_format
from tfops._runtime.context import context
from tfops._runtime.conversion import constant
from tfops._runtime.devices import Device
from tfops._runtime.graph import Graph, Node
from tfops.errors import (
    DeadlineExceededError,
    InternalError,
    OpError,
    UnavailableError,
)

_NO_GRAPH = constant(b"")
_NO_KEYS = constant([], string)


def _owns_table(node: Node) -> bool:
    attributes = dict(zip(node.op.argument_names, node.arguments, strict=True))
    return node.op.runs_once and not attributes.get("shared_name")


class CallClient:
    """Any number of threads may call at once."""

    def __init__(self, member: Member) -> None:
        self._member = member
        self._incarnation = member.incarnation_of(member.task)
        self._numbers = itertools.count()
        # A graph's key, and the tasks that keep the graph until they are told that it is gone.
        self._keys: weakref.WeakKeyDictionary[Graph, tuple[Tensor, set[int]]]
        self._keys = weakref.WeakKeyDictionary()
        self._dropped: list[collections.deque[bytes]]
        self._dropped = [collections.deque() for _ in range(member.task_count)]
        # Calls that nobody waits for any more, whose replies would stay in shared memory.
        self._abandoned: collections.deque[tuple[int, int, bytes]] = collections.deque()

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
        self._discard_late_replies()
        key, keepers = self._keys.get(graph) or self._make_key(graph)
        keepers.add(task)
        status, *rest = self._exchange(target, key, _NO_GRAPH, inputs, deadline)
        if int(status) == call_protocol.GRAPH_UNKNOWN:
            data = constant(graph_format.to_bytes(graph))
            status, *rest = self._exchange(target, key, data, inputs, deadline)
        if int(status) != call_protocol.RESULTS:
            raise call_protocol.rebuild_error(rest[0], task)
        return rest

    def _make_key(self, graph: Graph) -> tuple[Tensor, set[int]]:
        """Equal graphs share a key, so a function that is traced at each call travels once."""
        keepers: set[int] = set()
        if any(_owns_table(node) for each in graph.with_called_graphs() for node in each.nodes):
            key = call_protocol.OWNS_STATE + os.urandom(16)
            weakref.finalize(graph, self._drop, key, keepers)
        else:
            key = b"=" + hashlib.sha256(graph_format.to_bytes(graph)).digest()
        return self._keys.setdefault(graph, (constant(key), keepers))

    def _drop(self, key: bytes, keepers: set[int]) -> None:
        for task in keepers:
            self._dropped[task].append(key)

    def _take_dropped(self, task: int) -> Tensor:
        if not self._dropped[task]:
            return _NO_KEYS
        dropped, self._dropped[task] = self._dropped[task], collections.deque()
        return constant(list(dropped), string)

    def _exchange(
        self, target: Device, key: Tensor, graph: Tensor, inputs: list[Tensor], deadline: Deadline
    ) -> list[Tensor]:
        member, task, number = self._member, target.task, next(self._numbers)
        incarnation = member.incarnation_of(task)
        if not incarnation:
            raise UnavailableError(None, None, f"task {task} has left the group or died")
        header = constant(np.array([self._incarnation, number, target.number], np.int64))
        member.send_call(task, incarnation, (header, key, graph, self._take_dropped(task), *inputs))
        pending = task, incarnation, call_protocol.reply_key(number)
        reply = None
        try:
            reply = member.receive(*pending, deadline)
        finally:
            if reply is None:
                self._abandoned.append(pending)
        if reply is None:
            limit = 1000 * (deadline.seconds or 0)
            raise DeadlineExceededError(None, None, f"{target} did not answer within {limit:g} ms")
        return reply

    def _discard_late_replies(self) -> None:
        for _ in range(len(self._abandoned)):
            try:
                pending = self._abandoned.popleft()
                if self._member.receive(*pending, Deadline(0)) is None:
                    self._abandoned.append(pending)
            except (IndexError, OpError):
                pass  # Another thread took it, or no reply will come.
