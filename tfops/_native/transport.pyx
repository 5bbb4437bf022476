# distutils: language = c++
"""This process as a task of a group. See csrc/rendezvous/member.h."""

cimport cython
from libc.stdint cimport uint64_t
from libcpp.memory cimport shared_ptr
from libcpp.optional cimport optional
from libcpp.string cimport string
from libcpp.utility cimport move
from libcpp.vector cimport vector

from tfops._native.containers cimport append_bytes
from tfops._native.cpp cimport DType
from tfops._native.tensor cimport Tensor, new_tensor
from tfops._native.waiting cimport Deadline


@cython.final
cdef class SharedMemory:
    """The owner of tensors that are read in place."""

    cdef shared_ptr[Lease] lease


cdef list tensors_of(Message& message):
    cdef list tensors = []
    cdef Tensor tensor
    cdef SharedMemory memory
    cdef size_t position
    for position in range(message.body.tensors.size()):
        tensor = new_tensor()
        tensor.value = move(message.body.tensors[position])
        tensors.append(tensor)
    if not message.body.borrowed.empty():
        memory = SharedMemory.__new__(SharedMemory)
        memory.lease = message.lease
        for position in message.body.borrowed:
            (<Tensor>tensors[position]).owner = memory
    return tensors


cdef int append_values(vector[ValuePointer]& values, tuple tensors) except -1:
    for tensor in tensors:
        values.push_back(&(<Tensor?>tensor).value)
    return 0


@cython.final
cdef class Member:
    """Whatever waits takes a Deadline, and returns None or False once that has passed."""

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
                return tensors_of(message)
            wait = Wait(deadline.next_wait(), False)
        return None

    def send(self, int peer, uint64_t incarnation, bytes key not None, tuple tensors not None):
        cdef string name
        cdef vector[ValuePointer] values
        append_bytes(name, key)
        append_values(values, tensors)
        self.engine.get().Send(peer, incarnation, name, values)

    def receive(
        self, int peer, uint64_t incarnation, bytes key not None, Deadline deadline not None
    ):
        cdef string name
        cdef optional[DType] any_dtype
        append_bytes(name, key)
        return self.receive_tensors(peer, incarnation, name, any_dtype, deadline)

    def send_call(self, int peer, uint64_t incarnation, tuple tensors not None):
        cdef vector[ValuePointer] values
        append_values(values, tensors)
        self.engine.get().SendCall(peer, incarnation, values)

    def receive_call(self):
        """Waits for a call, and returns its task and tensors. Leaving raises CancelledError."""
        cdef Message message
        cdef int caller = self.engine.get().ReceiveCall(Wait(1, True), &message)
        while caller < 0:
            caller = self.engine.get().ReceiveCall(Wait(1, False), &message)
        return caller, tensors_of(message)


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
