# distutils: language = c++
"""This process as a task of a group. See csrc/rendezvous/member.h."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint64_t
from libcpp.memory cimport shared_ptr
from libcpp.optional cimport optional
from libcpp.string cimport string
from libcpp.utility cimport move
from libcpp.vector cimport vector

from tfops._native.containers cimport append_bytes
from tfops._native.cpp cimport DType
from tfops._native.tensor cimport Tensor, hold, new_tensor
from tfops._native.waiting cimport Deadline

from tfops._base.errors import OpError


@cython.final
cdef class SharedMemory:
    """The owner of tensors that are read in place."""

    cdef shared_ptr[Lease] lease


cdef SharedMemory memory_for(Message& message):
    """None if no tensor is read in place."""
    return None if message.body.borrowed.empty() else SharedMemory.__new__(SharedMemory)


cdef list tensors_of(Message& message, SharedMemory memory):
    cdef list tensors = []
    cdef Tensor tensor
    cdef size_t position
    for position in range(message.body.tensors.size()):
        tensor = new_tensor()
        tensor.value = move(message.body.tensors[position])
        tensors.append(tensor)
    for position in message.body.borrowed:
        hold(tensors[position], memory)
    return tensors


cdef int append_values(vector[ValuePointer]& values, tuple tensors) except -1:
    for tensor in tensors:
        values.push_back(&(<Tensor?>tensor).value)
    return 0


@cython.final
cdef class Member:
    """Whatever waits takes a Deadline, and returns None or False once that has passed."""

    def __cinit__(self):
        self.abandoned = []

    def __init__(self):
        raise TypeError("make a Member with `join`")

    def __dealloc__(self):
        if self.engine.get() != NULL and self.engine.get().IsInherited():
            self.engine.release()

    def await_complete(self, Deadline deadline not None):
        cdef double seconds = 0
        while not self.engine.get().AwaitComplete(seconds):
            seconds = deadline.next_wait()
            if seconds < 0:
                return False
        return True

    def leave(self):
        self.engine.get().Leave()

    def incarnation_of(self, int task):
        return self.engine.get().IncarnationOf(task)

    cdef int send_one(self, int peer, const string& key, Tensor tensor) except -1:
        cdef vector[ValuePointer] values
        values.push_back(&tensor.value)
        self.engine.get().Send(peer, 0, key, values)
        return 0

    cdef list receive_tensors(
        self, int peer, uint64_t incarnation, const string& key, optional[DType] dtype,
        Deadline deadline
    ):
        cdef Message message
        cdef Wait wait = Wait(deadline.next_wait(), True)
        while wait.seconds >= 0:
            if self.engine.get().Receive(peer, incarnation, key, dtype, wait, &message):
                return self.accept(peer, message)
            wait = Wait(deadline.next_wait(), False)
        return None

    cdef list accept(self, int peer, Message& message):
        """Python would handle a pending signal just after the call, and drop what that returned."""
        cdef SharedMemory memory
        try:
            memory = memory_for(message)
            tensors = tensors_of(message, memory)
            PyErr_CheckSignals()
        except BaseException:
            self.engine.get().PutBack(peer, message)
            raise
        self.engine.get().Accept(peer, &message)
        if memory is not None:
            memory.lease = message.lease
        return tensors

    def send(self, int peer, uint64_t incarnation, bytes key not None, tuple tensors not None):
        cdef string name
        cdef vector[ValuePointer] values
        append_bytes(name, key)
        append_values(values, tensors)
        self.engine.get().Send(peer, incarnation, name, values)

    def call(
        self, int peer, uint64_t incarnation, tuple tensors not None, bytes reply_key not None,
        Deadline deadline not None
    ):
        """Sends a call and returns its reply. One that comes too late is dropped by a later call.

        No Python code runs between these steps, so an interrupt cannot make it forget a reply.
        """
        cdef vector[ValuePointer] values
        append_values(values, tensors)
        self.discard_late_replies()
        self.engine.get().SendCall(peer, incarnation, values)
        reply = None
        try:
            reply = self.receive_reply(peer, incarnation, reply_key, deadline)
        finally:
            if reply is None:
                self.abandoned.append((peer, incarnation, reply_key))
        return reply

    cdef list receive_reply(self, int peer, uint64_t incarnation, bytes key, Deadline deadline):
        cdef string name
        cdef optional[DType] any_dtype
        append_bytes(name, key)
        return self.receive_tensors(peer, incarnation, name, any_dtype, deadline)

    cdef int discard_late_replies(self) except -1:
        for _ in range(len(self.abandoned)):
            if not self.abandoned:  # Another thread is at it too.
                break
            peer, incarnation, key = self.abandoned.pop(0)
            is_settled = False
            try:
                is_settled = self.receive_reply(peer, incarnation, key, Deadline(0)) is not None
            except OpError:
                is_settled = True  # No reply will come.
            finally:
                if not is_settled:
                    self.abandoned.append((peer, incarnation, key))
        return 0

    def receive_call(self):
        """Waits for a call, and returns its task and tensors. Leaving raises CancelledError."""
        cdef Message message
        cdef int caller = self.engine.get().ReceiveCall(Wait(1, True), &message)
        while caller < 0:
            caller = self.engine.get().ReceiveCall(Wait(1, False), &message)
        cdef SharedMemory memory = memory_for(message)
        if memory is not None:
            memory.lease = message.lease
        return caller, tensors_of(message, memory)


def join(
    bytes root not None, bytes group not None, int task, int task_count, Deadline deadline not None
):
    """Claims the task. The other tasks need not have arrived."""
    cdef string folder, name
    append_bytes(folder, root)
    append_bytes(name, group)
    cdef Member member = Member.__new__(Member)
    member.task, member.task_count = task, task_count
    cdef double seconds
    # Even with no time left, another process gets a moment to finish its own joining.
    while (seconds := deadline.next_wait()) >= 0:
        member.engine = NativeMember.TryJoin(folder, name, task, task_count, max(seconds, 0.1))
        if member.engine.get() != NULL:
            return member
    return None
