# distutils: language = c++
"""Where Send meets Recv: in a queue of this process, or through the group's transport."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t
from libcpp.optional cimport optional
from libcpp.string cimport string

from tfops._native.containers cimport append_bytes
from tfops._native.cpp cimport DType
from tfops._native.tensor cimport Tensor, kept
from tfops._native.transport cimport Member
from tfops._native.waiting cimport Deadline

import re
import reprlib
from collections import deque
from threading import Lock

from tfops._base.errors import DeadlineExceededError, OpError, invalid_argument


cdef enum:
    NO_TASK = -1
    UNREACHABLE_TASK = 0x7fffffff
    MOST_CACHED_NAMES = 4096

cdef str DEVICE_NAME = (
    r"/|(?:/job:(?P<job>[A-Za-z]\w*|\*)|/replica:(?:(?P<replica>\d{1,9})|\*)"
    r"|/task:(?:(?P<task>\d{1,9})|\*)|/device:(?P<type>[A-Za-z]\w*|\*)(?::(?:\d{1,9}|\*))?"
    r"|/(?P<old_type>cpu|CPU|gpu|GPU):(?:\d{1,9}|\*))*"
)

cdef object short_repr = reprlib.Repr()
short_repr.maxstring = 120


@cython.final
cdef class Endpoint:
    """What a device name says, as far as routing goes."""

    cdef int task  # In the job "worker", which a name with no job means too.
    cdef bint has_type
    cdef bint is_cpu
    cdef string key_part


cdef dict endpoints = {}


cdef Endpoint endpoint_of(str name, str argument):
    cdef Endpoint endpoint = endpoints.get(name)
    if endpoint is not None:
        return endpoint
    parts = re.fullmatch(DEVICE_NAME, name, re.ASCII)
    if parts is None:
        raise invalid_argument(
            f"`{argument}` is {short_repr.repr(name)}, which is not a device name, as '/cpu:0' or "
            "'/job:worker/replica:0/task:1/device:CPU:0' is"
        )
    endpoint = Endpoint.__new__(Endpoint)
    endpoint.task = NO_TASK
    if (parts["job"] or "worker") == "worker" and parts["task"]:
        endpoint.task = UNREACHABLE_TASK if int(parts["replica"] or 0) else int(parts["task"])
    endpoint.has_type = bool(parts["type"] or parts["old_type"])
    endpoint.is_cpu = parts["type"] == "CPU" or parts["old_type"] in ("cpu", "CPU")
    # The channel says which tasks a message is between, so the usual name needs no more bytes.
    is_usual = name == f"/job:worker/replica:0/task:{endpoint.task}/device:CPU:0"
    append_bytes(endpoint.key_part, b";" if is_usual else f";{name}".encode())
    if len(endpoints) >= MOST_CACHED_NAMES:
        endpoints.clear()
    endpoints[name] = endpoint
    return endpoint


cdef int check_name(str tensor_name) except -1:
    if not tensor_name or ";" in tensor_name:
        raise invalid_argument(
            "`tensor_name` must not be empty or hold ';', "
            f"but is {short_repr.repr(tensor_name)}"
        )
    return 0


cdef int encode_key(
    string& key, str tensor_name, Endpoint source, int64_t incarnation, Endpoint destination
) except -1:
    cdef Py_ssize_t size
    cdef const char* data
    try:
        data = PyUnicode_AsUTF8AndSize(tensor_name, &size)
        key.append(data, size)
    except UnicodeEncodeError:
        append_bytes(key, tensor_name.encode("utf-8", "surrogatepass"))
    key.append(source.key_part)
    key.append(destination.key_part)
    key.append(<const char*>&incarnation, sizeof(incarnation))
    return 0


cdef str describe(tuple key):
    tensor_name, send_device, incarnation, recv_device = key
    return (
        f"{short_repr.repr(tensor_name)} from {short_repr.repr(send_device)} "
        f"(incarnation {incarnation}) to {short_repr.repr(recv_device)}"
    )


@cython.final
cdef class Queue:
    cdef object values
    cdef list waiters  # A held lock for each thread that waits.

    def __cinit__(self):
        self.values, self.waiters = deque(), []


@cython.final
cdef class Rendezvous:
    """`send` and `recv` are the kernels of Send and Recv.

    The GIL guards the queues. Making an object can run the collector, and so another thread;
    therefore none is made between looking at a queue and changing it.
    """

    cdef dict queues  # Only those with a value or a waiter.
    cdef public object timeout  # In seconds, or None.
    cdef public Member member

    def __cinit__(self):
        self.queues = {}

    def send(
        self, Tensor tensor not None, str tensor_name not None, str send_device not None,
        int64_t incarnation, str recv_device not None, client_terminated
    ):
        cdef Endpoint source = endpoint_of(send_device, "send_device")
        cdef Endpoint destination = endpoint_of(recv_device, "recv_device")
        check_name(tensor_name)
        cdef Member member = self.member
        cdef string key
        if not crosses_processes(member, source, destination):
            self.put((tensor_name, send_device, incarnation, recv_device), kept(tensor))
            return
        check_own(member, source, "send_device", send_device)
        check_peer(member, destination, "recv_device", recv_device)
        encode_key(key, tensor_name, source, incarnation, destination)
        member.send_one(destination.task, key, tensor)

    def recv(
        self, tensor_type, str tensor_name not None, str send_device not None,
        int64_t incarnation, str recv_device not None, client_terminated
    ):
        cdef Endpoint source = endpoint_of(send_device, "send_device")
        cdef Endpoint destination = endpoint_of(recv_device, "recv_device")
        check_name(tensor_name)
        cdef Member member = self.member
        cdef bint is_own_task = member is not None and destination.task == member.task
        if not destination.is_cpu and (destination.has_type or not is_own_task):
            raise invalid_argument(
                f"`recv_device` is {short_repr.repr(recv_device)}, which names no CPU device"
            )
        cdef DType dtype = <DType><int>tensor_type._enum
        cdef Deadline deadline = Deadline.__new__(Deadline, self.timeout)
        cdef string key
        if not crosses_processes(member, source, destination):
            tensor = self.take(
                (tensor_name, send_device, incarnation, recv_device), tensor_type, deadline
            )
        else:
            check_own(member, destination, "recv_device", recv_device)
            check_peer(member, source, "send_device", send_device)
            encode_key(key, tensor_name, source, incarnation, destination)
            try:
                tensors = member.receive_tensors(
                    source.task, 0, key, optional[DType](dtype), deadline
                )
            except OpError as error:
                wanted = describe((tensor_name, send_device, incarnation, recv_device))
                raise type(error)(None, None, f"cannot receive {wanted}: {error.message}") from None
            tensor = None if tensors is None else tensors[0]
        if tensor is None:
            wanted = describe((tensor_name, send_device, incarnation, recv_device))
            raise DeadlineExceededError(
                None, None, f"{wanted} did not come within {1000 * deadline.seconds:g} ms"
            )
        return tensor

    cdef Queue queue_of(self, tuple key):
        queue = self.queues.get(key)
        return <Queue>(self.queues.setdefault(key, Queue()) if queue is None else queue)

    cdef int put(self, tuple key, Tensor tensor) except -1:
        cdef Queue queue = self.queue_of(key)
        queue.values.append(tensor)
        # All of them, since the first may want another dtype, or be on its way out.
        for waiter in queue.waiters:
            if waiter.locked():
                waiter.release()
        return 0

    cdef Tensor take(self, tuple key, dtype, Deadline deadline):
        """Returns None once the deadline has passed."""
        cdef double seconds
        waiter = Lock()
        waiter.acquire()
        cdef Queue queue = self.queue_of(key)
        queue.waiters.append(waiter)
        try:
            while True:
                # Python would handle a pending signal just after the call, and drop the value.
                PyErr_CheckSignals()
                if queue.values:
                    break
                seconds = deadline.next_wait()
                if seconds < 0:
                    return None
                if not queue.values:  # A signal handler may have let a sender run.
                    waiter.acquire(True, seconds)
            found = queue.values[0].dtype
            if found is not dtype:
                raise invalid_argument(
                    f"cannot receive {describe(key)}: `tensor_type` is {dtype.name}, "
                    f"but the value that was sent is {found.name}"
                )
            return queue.values.popleft()
        finally:
            queue.waiters.remove(waiter)
            if not queue.values and not queue.waiters:
                del self.queues[key]


cdef inline bint crosses_processes(Member member, Endpoint source, Endpoint destination) noexcept:
    return member is not None and (
        source.task not in (NO_TASK, member.task) or destination.task not in (NO_TASK, member.task)
    )


cdef int check_own(Member member, Endpoint endpoint, str argument, str name) except -1:
    if endpoint.task != member.task:
        raise invalid_argument(
            f"between processes, `{argument}` must name this one, as "
            f"'/job:worker/replica:0/task:{member.task}/device:CPU:0' does, "
            f"but it is {short_repr.repr(name)}"
        )
    return 0


cdef int check_peer(Member member, Endpoint endpoint, str argument, str name) except -1:
    if endpoint.task >= member.task_count:
        raise invalid_argument(
            f"`{argument}` is {short_repr.repr(name)}, but the group has only the tasks 0 to "
            f"{member.task_count - 1} of replica 0"
        )
    return 0
