# distutils: language = c++
"""Calls a graph. While a tape or a callback watches, its nodes run one by one, as traced."""

cimport cython
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int64_t

from tfops._native.containers cimport append_integers
from tfops._native.cpp cimport DType, Shape
from tfops._native.dispatch cimport (
    Dispatcher,
    Op,
    PyObject_Vectorcall,
    PySequence_Fast_ITEMS,
    ThreadState,
)
from tfops._native.host cimport raise_error
from tfops._native.kernels cimport BuiltKernel, NativeKernel
from tfops._native.tensor cimport Tensor

from tfops._base.errors import OpError, invalid_argument
from tfops._native.program import blame
from tfops._native.resources import derived_values


cdef extern from "kernel/stack_array.h" namespace "tfops":
    cdef cppclass Words "tfops::StackArray<int64_t, 64>":
        void Make(size_t size) except +raise_error
        int64_t* data()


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
        return plan.run(self, inputs, state)


cdef int collect(argument, list found) except -1:
    if isinstance(argument, (Tensor, Slot)):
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
    if isinstance(argument, (Tensor, Slot)):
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
    """One node, whose `kernel` is a BuiltKernel or a function.

    It reads the slots of a frame, fills the slots `outputs`, and frees `last_uses`. Under a tape,
    `link(results, inputs)` gives the results of a node that runs functions.
    """

    cdef Op op
    cdef object kernel, link
    cdef tuple arguments
    cdef Py_ssize_t first_output, output_count
    cdef Shape last_uses
    cdef str place

    def __init__(
        self, Op op not None, kernel, tuple arguments not None, *, outputs=range(0), last_uses=(),
        place="", link=None,
    ):
        if len(arguments) != len(op.argument_names):
            raise ValueError(f"{op.name} has {len(op.argument_names)} arguments")
        if type(kernel) is BuiltKernel and type(op.kernel) is not NativeKernel:
            raise TypeError(f"{op.name} is not native")
        self.op, self.kernel, self.arguments = op, kernel, arguments
        self.first_output, self.output_count = outputs.start, len(outputs)
        self.place, self.link = place, link
        append_integers(self.last_uses, last_uses)

    cdef object result_for(self, tuple arguments):
        if type(self.kernel) is BuiltKernel:
            return (<NativeKernel>self.op.kernel).run(self.kernel, arguments)
        return PyObject_Vectorcall(
            self.kernel, PySequence_Fast_ITEMS(arguments), self.op.kernel_arity, NULL
        )

    def __call__(self, list frame not None):
        """Only returns the outputs, for a node that nobody watches."""
        return self.op.outputs.flatten(self.result_for(resolve(self.arguments, frame)))

    cdef int run(self, list frame, Dispatcher dispatcher, ThreadState state) except -1:
        cdef Py_ssize_t i
        cdef size_t k
        cdef list outputs
        try:
            arguments = <tuple>resolve(self.arguments, frame)
            result = self.result_for(arguments)
            dispatcher.record(state, self.op, arguments, result)
            if self.op.calls_functions and state.tapes:
                result = self.link(result, tensors_in(arguments))
            outputs = self.op.outputs.flatten(result)
        except (OpError, MemoryError) as error:
            blame(error, self.op.name, [self.place])
        for i in range(self.output_count):
            frame[self.first_output + i] = outputs[i]
        for k in range(self.last_uses.size()):
            frame[self.last_uses[k]] = None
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
        cdef Shape* shape = <Shape*>&(<Tensor>value).value.shape()
        cdef size_t axis
        if shape.size() != self.lengths.size():
            return False
        for axis in range(shape.size()):
            if self.lengths[axis] >= 0 and self.lengths[axis] != shape[0][axis]:
                return False
        return True


cdef bint uses_passes = True


def use_passes(bint wanted):
    global uses_passes
    uses_passes = wanted


@cython.final
cdef class Plan:
    """The two ways to run a graph, each of which the graph makes when it is first needed."""

    cdef Dispatcher dispatcher
    cdef list checks, frame, steps
    cdef tuple programs  # What they were made for, the prelude, and the main program.

    def __init__(self, Dispatcher dispatcher not None, specs):
        self.dispatcher, self.checks = dispatcher, [InputCheck(spec) for spec in specs]

    def accepts(self, tuple inputs not None):
        """Whether these are fit to be the first inputs."""
        cdef Py_ssize_t i
        for i in range(len(inputs)):
            if i == len(self.checks) or not (<InputCheck>self.checks[i]).passes(inputs[i]):
                return False
        return True

    cdef list run(self, Closure closure, tuple inputs, ThreadState state):
        graph, captures = closure.graph, closure.captures
        cdef Py_ssize_t i, count = len(self.checks) - len(captures)
        if len(inputs) != count:
            raise invalid_argument(f"{graph.name} takes {count} inputs, but got {len(inputs)}")
        inputs += captures
        for i in range(len(inputs)):
            if not (<InputCheck>self.checks[i]).passes(inputs[i]):
                graph.refuse_input(i, inputs[i])
        if state is not None:
            return self.run_watched(graph, inputs, state)
        key, programs = len(captures) if uses_passes else None, self.programs
        if programs is None or programs[0] != key:
            programs = self.programs = key, *graph.make_programs(uses_passes, len(captures))
        _, prelude, main = programs
        if prelude is None:
            return main(inputs)
        known = derived_values()
        maker, values = known.get(closure, (None, None))
        if maker is not prelude:
            values = tuple(prelude(captures))
            known[closure] = prelude, values
        return main(inputs + values)

    cdef list run_watched(self, graph, tuple inputs, ThreadState state):
        cdef Step step
        if self.steps is None:
            self.frame = [*graph.constants, *[None for e in graph.nodes for _ in e.outputs]]
            self.steps = [<Step?>step for step in graph.make_steps()]
        cdef list frame = [*inputs, *self.frame]
        for step in self.steps:
            step.run(frame, self.dispatcher, state)
        return [frame[number] for number in graph.outputs]


def layout_key(tuple values not None):
    """Bytes that tell dtypes and shapes apart, or None unless each value is a tensor of data."""
    cdef Words words
    cdef int64_t axis, count = 0
    cdef Tensor tensor
    for value in values:
        if type(value) is not Tensor or (<Tensor>value).value.dtype() == DType.kResource:
            return None
        count += 1 + (<Tensor>value).value.rank()
    words.Make(count)
    cdef int64_t* word = words.data()
    for tensor in values:
        word[0] = -<int64_t>tensor.value.dtype()
        for axis in range(tensor.value.rank()):
            word[1 + axis] = tensor.value.shape()[axis]
        word += 1 + tensor.value.rank()
    return (<char*>words.data())[:count * sizeof(int64_t)]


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
