from libc.stdint cimport uint64_t
from libcpp.memory cimport shared_ptr, unique_ptr
from libcpp.optional cimport optional
from libcpp.string cimport string
from libcpp.vector cimport vector

from tfops._native.cpp cimport DType, Value
from tfops._native.host cimport raise_error
from tfops._native.tensor cimport Tensor
from tfops._native.waiting cimport Deadline

ctypedef const Value* ValuePointer


cdef extern from "rendezvous/member.h" namespace "tfops::rendezvous":
    cdef cppclass Lease:
        pass

    cdef cppclass Body:
        vector[Value] tensors
        vector[size_t] borrowed

    cdef cppclass Message:
        Body body
        shared_ptr[Lease] lease

    cdef struct Wait:
        double seconds
        bint spin

    cdef cppclass NativeMember "tfops::rendezvous::Member":
        @staticmethod
        unique_ptr[NativeMember] TryJoin(
            const string& root, const string& group, int task, int task_count, double seconds
        ) except +raise_error
        bint AwaitComplete(double seconds) except +raise_error
        void Leave() except +raise_error
        bint IsInherited()
        uint64_t IncarnationOf(int task) except +raise_error
        void Send(
            int peer, uint64_t incarnation, const string& key, const vector[ValuePointer]& tensors
        ) except +raise_error
        bint Receive(
            int peer, uint64_t incarnation, const string& key, optional[DType] dtype, Wait wait,
            Message* message
        ) except +raise_error
        void Accept(int peer, Message* message) except +raise_error
        void PutBack(int peer, const Message& message) except +raise_error
        void SendCall(
            int peer, uint64_t incarnation, const vector[ValuePointer]& tensors
        ) except +raise_error
        int ReceiveCall(Wait wait, Message* message) except +raise_error


cdef class Member:
    cdef unique_ptr[NativeMember] engine
    cdef readonly int task
    cdef readonly int task_count
    cdef list abandoned  # The calls that nobody waits for, whose replies would stay in memory.

    cdef int send_one(self, int peer, const string& key, Tensor tensor) except -1
    cdef list receive_tensors(
        self, int peer, uint64_t incarnation, const string& key, optional[DType] dtype,
        Deadline deadline
    )
    cdef list accept(self, int peer, Message& message)
    cdef list receive_reply(self, int peer, uint64_t incarnation, bytes key, Deadline deadline)
    cdef int discard_late_replies(self) except -1
