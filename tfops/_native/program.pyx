# distutils: language = c++
"""Runs a graph that nobody watches, as the instructions of csrc/kernel/sequence.h."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from tfops._native.containers cimport append_integers
from tfops._native.cpp cimport DType, Shape, Value
from tfops._native.host cimport raise_error
from tfops._native.kernels cimport BuiltKernel, Kernel, Pointers, value_of
from tfops._native.tensor cimport Tensor, new_tensor

import contextvars
from time import perf_counter_ns

from tfops._base.errors import OpError, ResourceExhaustedError


cdef extern from "kernel/sequence.h" namespace "tfops::Sequence":
    cpdef enum class Action(int):
        kRun
        kTry
        kHost
        kCopy
        kJump
        kJumpUnless

    cdef cppclass Instruction:
        Action action
        const Kernel* kernel
        Shape inputs
        int64_t first_output
        int64_t output_count
        Shape dead
        int64_t target

    cdef cppclass Timing:
        int64_t calls
        int64_t nanoseconds

    cdef cppclass Frame:
        Pointers inputs
        vector[Timing] timings
        size_t position

cdef extern from "kernel/sequence.h" namespace "tfops":
    cdef cppclass Sequence:
        void Begin(int64_t input_count)
        void AddConstant(const Value& constant) except +raise_error
        void Add(const Instruction& instruction) except +raise_error
        size_t size()
        void Prepare(Frame& frame, bint is_timed) except +raise_error
        void Run(Frame& frame) except +raise_error
        bint WaitsForHost(const Frame& frame)
        void Resume(Frame& frame)
        const Value& ValueOf(Frame& frame, int64_t number)
        Value& PlaceOf(Frame& frame, int64_t number)

cdef extern from *:
    """
    static void tfops_assign(tfops::Tensor& target, const tfops::Tensor& source) {
      target = source.is_borrowed() ? source.Copy() : source;
    }
    """
    void assign "tfops_assign"(Value& target, const Value& source) except +raise_error


# What counts this thread's time by op. It has `add(line, calls, nanoseconds)` and `nanoseconds`.
current_timer = contextvars.ContextVar("tfops_timer", default=None)
cdef object get_timer = current_timer.get


def blame(error, str op not None, places):
    """Raises a node's error. `places` describe the node, and then those whose functions hold it."""
    if isinstance(error, MemoryError):
        message = "\n  in ".join([f"{op}: out of memory", *places])
        raise ResourceExhaustedError(None, op, message) from error
    error._name_op(op)
    for place in places:
        error._add_place(place)
    raise error


@cython.final
cdef class Program:
    """Its `lines` are those of `_graph/assembly.py`, and `results` are the numbers of values."""

    cdef Sequence sequence
    cdef tuple lines, constants
    cdef Shape results
    cdef int64_t input_count

    def __init__(self, int64_t input_count, constants, lines, results):
        cdef Instruction instruction
        self.input_count, self.constants, self.lines = input_count, tuple(constants), tuple(lines)
        self.sequence.Begin(input_count)
        append_integers(self.results, results)
        for constant in self.constants:
            self.sequence.AddConstant(value_of(constant)[0])
        for line in self.lines:
            instruction.action, instruction.target = line.action, line.target
            instruction.first_output = line.outputs.start if line.outputs else input_count
            instruction.output_count = len(line.outputs)
            instruction.inputs, instruction.dead = Shape(), Shape()
            append_integers(instruction.inputs, line.inputs)
            append_integers(instruction.dead, line.dead)
            if instruction.action in (Action.kRun, Action.kTry):
                instruction.kernel = &(<BuiltKernel?>line.kernel).kernel
            self.sequence.Add(instruction)

    cdef Tensor tensor_at(self, Frame& frame, int64_t number, tuple inputs, dict handles):
        """Only its own object knows what a handle refers to."""
        if self.sequence.ValueOf(frame, number).dtype() == DType.kResource:
            if number < 0:
                return self.constants[~number]
            return inputs[number] if number < self.input_count else handles[number]
        cdef Tensor tensor = new_tensor()
        assign(tensor.value, self.sequence.ValueOf(frame, number))
        return tensor

    cdef int run_on_host(self, Frame& frame, tuple inputs, dict handles) except -1:
        cdef Tensor tensor
        line = self.lines[frame.position]
        arguments = [self.tensor_at(frame, number, inputs, handles) for number in line.inputs]
        outputs = line.kernel(arguments)
        for number, tensor in zip(line.outputs, outputs):
            assign(self.sequence.PlaceOf(frame, number), tensor.value)
            if tensor.value.dtype() == DType.kResource:
                handles[number] = tensor
        for number in line.dead:
            handles.pop(number, None)
        return 0

    cdef int time_on_host(self, Frame& frame, tuple inputs, dict handles, timer) except -1:
        """The graphs that the node calls count their own time."""
        start = perf_counter_ns() - timer.nanoseconds
        self.run_on_host(frame, inputs, handles)
        frame.timings[frame.position].calls += 1
        frame.timings[frame.position].nanoseconds += perf_counter_ns() - timer.nanoseconds - start
        return 0

    def __call__(self, tuple inputs not None):
        """The inputs must fit the graph."""
        cdef Frame frame
        cdef dict handles = None
        cdef size_t i
        if len(inputs) != self.input_count:
            raise TypeError(f"expected {self.input_count} inputs")
        timer = get_timer()
        self.sequence.Prepare(frame, timer is not None)
        for i in range(<size_t>len(inputs)):
            frame.inputs.data()[i] = value_of(inputs[i])
        while frame.position < self.sequence.size():
            try:
                if not self.sequence.WaitsForHost(frame):
                    self.sequence.Run(frame)
                else:
                    handles = {} if handles is None else handles
                    if timer is None:
                        self.run_on_host(frame, inputs, handles)
                    else:
                        self.time_on_host(frame, inputs, handles, timer)
                    self.sequence.Resume(frame)
            except (OpError, MemoryError) as error:
                line = self.lines[frame.position]
                blame(error, line.op, line.places)
            if frame.position < self.sequence.size():
                PyErr_CheckSignals()
        for i in range(frame.timings.size()):
            timer.add(self.lines[i], frame.timings[i].calls, frame.timings[i].nanoseconds)
        cdef list results = []
        for i in range(self.results.size()):
            results.append(self.tensor_at(frame, self.results[i], inputs, handles))
        return results
