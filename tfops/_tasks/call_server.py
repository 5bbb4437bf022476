"""Runs the graphs that other tasks send: the answering side of RemoteCall."""

import collections
import threading
import time

from tfops._base.errors import CancelledError, InternalError, OpError, ResourceExhaustedError
from tfops._dispatch import devices
from tfops._dispatch.context import context
from tfops._graph import wire_format
from tfops._native.plan import Closure
from tfops._native.tensor import Tensor
from tfops._native.transport import Member
from tfops._tasks import call_protocol
from tfops._values.conversion import constant

_MOST_RUNNING_CALLS = 256
_MOST_IDLE_THREADS = 4
_MOST_CACHED_GRAPHS = 256
_RESULTS = constant(call_protocol.RESULTS)
_GRAPH_UNKNOWN = constant(call_protocol.GRAPH_UNKNOWN)
_FAILED = constant(call_protocol.FAILED)


class _GraphCache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: collections.OrderedDict[bytes, Closure] = collections.OrderedDict()

    def find(self, digest: bytes) -> Closure | None:
        with self._lock:
            if digest in self._recent:
                self._recent.move_to_end(digest)
            return self._recent.get(digest)

    def load(self, digest: bytes, data: bytes) -> Closure:
        function = Closure(wire_format.from_bytes(data), ())
        with self._lock:
            self._recent[digest] = function
            if len(self._recent) > _MOST_CACHED_GRAPHS:
                self._recent.popitem(last=False)
        return function


class CallServer:
    """Its threads end when the member leaves.

    One thread always waits for calls, since a running call may itself wait for a later one.
    """

    def __init__(self, member: Member) -> None:
        self._member = member
        self._graphs = _GraphCache()
        self._lock = threading.Lock()
        self._threads: set[threading.Thread] = set()
        self._running: set[threading.Thread] = set()
        with self._lock:
            self._add_thread()

    def join_idle_threads(self) -> None:
        """For after the member has left. A call that is running is not waited for."""
        with self._lock:
            idle = self._threads - self._running
        for thread in idle:
            thread.join(timeout=1)

    def _add_thread(self) -> None:
        thread = threading.Thread(target=self._serve, name="tfops RemoteCall", daemon=True)
        thread.start()
        self._threads.add(thread)

    def _serve(self) -> None:
        thread = threading.current_thread()
        try:
            while not self._retire_if_spare(thread):
                self._answer(thread, *self._member.receive_call())
        except CancelledError:
            pass

    def _retire_if_spare(self, thread: threading.Thread) -> bool:
        with self._lock:
            is_spare = len(self._threads) - len(self._running) > _MOST_IDLE_THREADS
            if is_spare:
                self._threads.remove(thread)
            return is_spare

    def _answer(self, thread: threading.Thread, task: int, call: list[Tensor]) -> None:
        incarnation, number, device_number = call[0].numpy().tolist()
        try:
            self._begin(thread)
            reply = self._run(device_number, *call[1:])
        except Exception as error:
            reply = _FAILED, call_protocol.describe_error(error)
        call.clear()  # Gives the inputs' memory back before the caller can want it again.
        with self._lock:
            self._running.discard(thread)
        self._reply(task, incarnation, call_protocol.reply_key(number), reply)

    def _begin(self, thread: threading.Thread) -> None:
        with self._lock:
            if len(self._running) >= _MOST_RUNNING_CALLS:
                message = f"a task runs at most {_MOST_RUNNING_CALLS} calls at once"
                raise ResourceExhaustedError(None, None, message)
            if len(self._running) + 1 == len(self._threads):
                self._add_thread()
            self._running.add(thread)

    def _run(
        self, device_number: int, digest: Tensor, graph: Tensor, *inputs: Tensor
    ) -> tuple[Tensor, ...]:
        device = devices.Device("worker", 0, self._member.task, "CPU", device_number)
        if not device.exists_here:
            raise InternalError(None, None, f"`target`: there is no device {device}")
        function = self._graphs.find(digest.numpy())
        if function is None:
            if not (data := graph.numpy()):
                return (_GRAPH_UNKNOWN,)
            function = self._graphs.load(digest.numpy(), data)
        context()._thread.device_name = str(device)
        return (_RESULTS, *function(*inputs))

    def _reply(self, task: int, incarnation: int, key: bytes, reply: tuple[Tensor, ...]) -> None:
        """Results that cannot be sent give way to the error that says why."""
        while True:
            try:
                return self._member.send(task, incarnation, key, reply)
            except OpError as error:
                if reply[0] is _FAILED:
                    is_waiting = self._member.incarnation_of(task) == incarnation
                    if not is_waiting or not isinstance(error, ResourceExhaustedError):
                        return None
                    time.sleep(0.05)  # Not one page of shared memory is free.
                else:
                    reply = _FAILED, call_protocol.describe_error(error)
