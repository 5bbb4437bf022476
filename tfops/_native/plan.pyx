# distutils: language = c++
"""Runs a graph: each node's kernel in turn, on a frame that holds the graph's values by number."""

cimport cython
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from tfops._native.containers cimport append_integers
from tfops._native.cpp cimport DType, Shape
from tfops._native.dispatch cimport (
    Dispatcher,
    Op,
    PyObject_Vectorcall,
    PySequence_Fast_ITEMS,
    ThreadState,
)
from tfops._native.tensor cimport Tensor

from tfops._native.operand import methods
from tfops._base.errors import OpError, ResourceExhaustedError, invalid_argument


@cython.final
cdef class Slot:
    """Stands for a tensor in a node's arguments."""

    cdef readonly Py_ssize_t number

    def __init__(self, Py_ssize_t number):
        self.number = number

    def __repr__(self):
        return f"%{self.number}"


@cython.final
cdef class Closure:
    """A graph with the values of its last inputs. Called with the others, it returns a list."""

    def __init__(self, graph, tuple captures not None):
        self.graph, self.captures = graph, captures

    def __call__(self, *inputs):
        cdef Plan plan = self.graph.plan
        cdef ThreadState state = plan.dispatcher.watchers()
        if state is not None and state.trace is not None:
            return state.trace.inline(self.graph, inputs + self.captures)
        return plan.run(inputs, self.captures, state)


cdef int collect(argument, list found) except -1:
    if isinstance(argument, Tensor) or type(argument) is Slot:
        found.append(argument)
    elif type(argument) is Closure:
        found.extend((<Closure>argument).captures)
    elif type(argument) is tuple or type(argument) is list:
        for item in argument:
            collect(item, found)
    return 0


cpdef list tensors_in(arguments):
    """The tensors or slots in an op's arguments, those in lists and closures too, in order."""
    found = []
    collect(arguments, found)
    return found


cpdef object map_tensors(function, argument):
    """The argument with `function` applied to each item that `tensors_in` lists."""
    if isinstance(argument, Tensor) or type(argument) is Slot:
        return function(argument)
    if type(argument) is Closure:
        return Closure(argument.graph, map_tensors(function, argument.captures))
    if type(argument) is tuple:
        return tuple([map_tensors(function, item) for item in <tuple>argument])
    return argument


cdef object resolve(argument, list frame):
    """`map_tensors`, for looking slots up in a frame."""
    cdef Closure closure
    if type(argument) is Slot:
        return frame[(<Slot>argument).number]
    if type(argument) is Closure:
        closure = Closure.__new__(Closure)
        closure.graph = (<Closure>argument).graph
        closure.captures = resolve((<Closure>argument).captures, frame)
        return closure
    if type(argument) is not tuple:
        return argument
    cdef Py_ssize_t i, count = len(<tuple>argument)
    cdef tuple resolved = PyTuple_New(count)
    for i in range(count):
        item = resolve((<tuple>argument)[i], frame)
        Py_INCREF(item)
        PyTuple_SET_ITEM(resolved, i, item)
    return resolved


@cython.final
cdef class Step:
    """One node. Its outputs fill the slots from `first_output` on; `last_uses` are then freed."""

    cdef Op op
    cdef object kernel
    cdef tuple arguments
    cdef Py_ssize_t first_output, output_count
    cdef vector[int64_t] last_uses
    cdef str place

    def __init__(
        self, Op op not None, kernel, tuple arguments not None, first_output, output_count,
        last_uses, place,
    ):
        if len(arguments) != len(op.argument_names):
            raise ValueError(f"{op.name} has {len(op.argument_names)} arguments")
        self.op, self.kernel, self.arguments, self.place = op, kernel, arguments, place
        self.first_output, self.output_count = first_output, output_count
        append_integers(self.last_uses, last_uses)

    cdef int run(self, list frame, Dispatcher dispatcher, ThreadState state) except -1:
        cdef Py_ssize_t i
        cdef tuple arguments = resolve(self.arguments, frame)
        result = PyObject_Vectorcall(
            self.kernel, PySequence_Fast_ITEMS(arguments), self.op.kernel_arity, NULL
        )
        if state is not None:
            dispatcher.record(state, self.op, arguments, result)
            if self.op.calls_functions and state.tapes:
                result = methods["link"](result, tensors_in(arguments))
        if type(result) is Tensor:
            frame[self.first_output] = result
        else:
            for i in range(self.output_count):
                frame[self.first_output + i] = result[i]
        for i in self.last_uses:
            frame[i] = None
        return 0


@cython.final
cdef class InputCheck:
    cdef int dtype
    cdef bint knows_rank
    cdef Shape lengths  # -1 where unknown.

    def __init__(self, spec):
        self.dtype, self.knows_rank = spec.dtype._enum, spec.shape.rank is not None
        lengths = [-1 if length is None else length for length in spec.shape.dims or ()]
        append_integers(self.lengths, lengths)

    cdef bint passes(self, value) noexcept:
        if type(value) is not Tensor or <int>(<Tensor>value).value.dtype() != self.dtype:
            return False
        if not self.knows_rank:
            return True
        cdef const Shape* shape = &(<Tensor>value).value.shape()
        cdef size_t axis
        if shape.size() != self.lengths.size():
            return False
        for axis in range(shape.size()):
            if self.lengths[axis] >= 0 and self.lengths[axis] != shape[0][axis]:
                return False
        return True


@cython.final
cdef class Plan:
    """`frame` has a place for each value, and holds the constants."""

    cdef Dispatcher dispatcher
    cdef str name
    cdef tuple specs
    cdef list checks, frame, steps
    cdef vector[int64_t] outputs

    def __init__(self, Dispatcher dispatcher not None, name, specs, frame, steps, outputs):
        self.dispatcher, self.name, self.specs = dispatcher, name, specs
        self.checks = [InputCheck(spec) for spec in specs]
        self.frame, self.steps = frame, [<Step?>step for step in steps]
        append_integers(self.outputs, outputs)

    def accepts(self, tuple inputs not None):
        """Whether these are fit to be the first inputs."""
        cdef Py_ssize_t i
        for i in range(len(inputs)):
            if i == len(self.checks) or not (<InputCheck>self.checks[i]).passes(inputs[i]):
                return False
        return True

    cdef list run(self, tuple inputs, tuple captures, ThreadState state):
        cdef Py_ssize_t i, count = len(inputs)
        cdef Step step = None
        cdef list frame = self.frame[:]
        if count + len(captures) != len(self.checks):
            raise invalid_argument(
                f"{self.name} takes {len(self.checks) - len(captures)} inputs, but got {count}"
            )
        for i in range(len(self.checks)):
            value = inputs[i] if i < count else captures[i - count]
            if not (<InputCheck>self.checks[i]).passes(value):
                methods["refuse_input"](self.name, i, self.specs[i], value)
            frame[i] = value
        try:
            for item in self.steps:
                step = <Step>item
                step.run(frame, self.dispatcher, state)
        except OpError as error:
            error._name_op(step.op.name)
            error._add_place(step.place)
            raise
        except MemoryError as error:
            message = f"{step.op.name}: out of memory\n  in {step.place}"
            raise ResourceExhaustedError(None, step.op.name, message) from error
        return [frame[i] for i in self.outputs]


def layout_key(tuple values not None):
    """Bytes that tell dtypes and shapes apart, or None unless each value is a tensor of data."""
    cdef vector[int64_t] words
    cdef int64_t axis
    cdef Tensor tensor
    for value in values:
        if type(value) is not Tensor or (<Tensor>value).value.dtype() == DType.kResource:
            return None
        tensor = <Tensor>value
        words.push_back(-<int64_t>tensor.value.dtype())
        for axis in range(tensor.value.rank()):
            words.push_back(tensor.value.shape()[axis])
    return (<char*>words.data())[:words.size() * sizeof(int64_t)] if values else b""


def have_dtypes(values, tuple dtypes not None):
    """Whether `values` is a list of tensors of exactly these dtypes."""
    cdef Py_ssize_t i
    if type(values) is not list or len(<list>values) != len(dtypes):
        return False
    for i in range(len(dtypes)):
        value = (<list>values)[i]
        if type(value) is not Tensor or <int>(<Tensor>value).value.dtype() != dtypes[i]._enum:
            return False
    return True


def truth(Tensor tensor not None):
    """A scalar is true unless it is zero or "". Any other tensor is true if it has elements."""
    if tensor.value.rank() > 0:
        return tensor.value.size() > 0
    if tensor.value.dtype() == DType.kBool:
        return tensor.value.bytes()[0] != 0
    return bool(tensor)
