# distutils: language = c++
"""Runs a graph: each step in turn, on a frame that holds the graph's values by number."""

cimport cython
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int64_t
from libcpp.utility cimport move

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
from tfops._native.kernels cimport (
    BuiltKernel,
    Inputs,
    Kernel,
    NativeKernel,
    Outputs,
    Pointers,
    Values,
    value_of,
)
from tfops._native.tensor cimport Tensor, new_tensor

from tfops._base.errors import OpError, ResourceExhaustedError, invalid_argument


cdef extern from "kernel/sequence.h" namespace "tfops":
    cdef cppclass SequenceNode "tfops::Sequence::Node":
        const Kernel* kernel
        Shape inputs
        int64_t first_output
        int64_t output_count
        Shape dead

    cdef cppclass Sequence:
        void Begin(int64_t input_count, const Shape& results) except +raise_error
        void Add(const SequenceNode& node) except +raise_error
        void Run(Inputs inputs, Outputs results, size_t* position) except +raise_error

cdef extern from "kernel/stack_array.h" namespace "tfops":
    cdef cppclass Words "tfops::StackArray<int64_t, 64>":
        void Make(size_t size) except +raise_error
        int64_t* data()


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


cdef class Step:
    """Reads some slots of the frame and fills others. Then `last_uses` are freed."""

    cdef Shape last_uses

    cdef int run(self, list frame, Dispatcher dispatcher, ThreadState state) except -1:
        raise NotImplementedError


@cython.final
cdef class NodeStep(Step):
    """One node, whose `kernel` is a BuiltKernel or a function. It fills the slots `outputs`.

    Under a tape, `link(results, inputs)` gives the results of a node that runs functions.
    """

    cdef Op op
    cdef readonly object kernel
    cdef object link
    cdef tuple arguments
    cdef Py_ssize_t first_output, output_count
    cdef str place

    def __init__(
        self, Op op not None, kernel, tuple arguments not None, *, outputs, last_uses, place, link
    ):
        if len(arguments) != len(op.argument_names):
            raise ValueError(f"{op.name} has {len(op.argument_names)} arguments")
        if type(kernel) is BuiltKernel and type(op.kernel) is not NativeKernel:
            raise TypeError(f"{op.name} is not native")
        self.op, self.kernel, self.arguments = op, kernel, arguments
        self.first_output, self.output_count = outputs.start, len(outputs)
        self.place, self.link = place, link
        append_integers(self.last_uses, last_uses)

    cdef int run(self, list frame, Dispatcher dispatcher, ThreadState state) except -1:
        cdef Py_ssize_t i
        cdef list outputs
        try:
            arguments = <tuple>resolve(self.arguments, frame)
            if type(self.kernel) is BuiltKernel:
                result = (<NativeKernel>self.op.kernel).run(self.kernel, arguments)
            else:
                result = PyObject_Vectorcall(
                    self.kernel, PySequence_Fast_ITEMS(arguments), self.op.kernel_arity, NULL
                )
            if state is not None:
                dispatcher.record(state, self.op, arguments, result)
                if self.op.calls_functions and state.tapes:
                    result = self.link(result, tensors_in(arguments))
            outputs = self.op.outputs.flatten(result)
        except (OpError, MemoryError) as error:
            self.fail(error)
        for i in range(self.output_count):
            frame[self.first_output + i] = outputs[i]
        return 0

    cdef int fail(self, error) except -1:
        if isinstance(error, MemoryError):
            message = f"{self.op.name}: out of memory\n  in {self.place}"
            raise ResourceExhaustedError(None, self.op.name, message) from error
        error._name_op(self.op.name)
        error._add_place(self.place)
        raise error


@cython.final
cdef class NativeRun(Step):
    """Consecutive native nodes, for when nobody watches. See csrc/kernel/sequence.h.

    It takes the slots `imports`. `exports` maps each slot that it fills to a place of the sequence.
    """

    cdef Sequence sequence
    cdef list nodes
    cdef Shape imports, exports

    def __init__(self, *, imports, dict exports not None, last_uses):
        cdef Shape results
        append_integers(results, exports.values())
        append_integers(self.imports, imports)
        append_integers(self.exports, exports)
        append_integers(self.last_uses, last_uses)
        self.sequence.Begin(self.imports.size(), results)
        self.nodes = []

    def add(self, NodeStep step not None, *, inputs, int64_t first_output, dead):
        """The numbers are the sequence's own."""
        cdef SequenceNode node
        node.kernel = &(<BuiltKernel?>step.kernel).kernel
        node.first_output, node.output_count = first_output, step.output_count
        append_integers(node.inputs, inputs)
        append_integers(node.dead, dead)
        self.nodes.append(step)
        self.sequence.Add(node)

    cdef int run(self, list frame, Dispatcher dispatcher, ThreadState state) except -1:
        cdef Pointers inputs
        cdef Values results
        cdef Tensor tensor
        cdef size_t i, position = 0
        cdef size_t input_count = self.imports.size(), result_count = self.exports.size()
        try:
            inputs.Make(input_count)
            results.Make(result_count)
            for i in range(input_count):
                inputs.data()[i] = value_of(frame[self.imports[i]])
            self.sequence.Run(
                Inputs(inputs.data(), input_count), Outputs(results.data(), result_count), &position
            )
            for i in range(result_count):
                tensor = new_tensor()
                tensor.value = move(results.data()[i])
                frame[self.exports[i]] = tensor
        except (OpError, MemoryError) as error:
            (<NodeStep>self.nodes[position]).fail(error)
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


@cython.final
cdef class Plan:
    """`frame` has a place for each value, and holds the constants.

    `watched_steps` has a step for each node, for tapes and callbacks to see. `refuse(position,
    value)` raises the error for an input that does not fit its spec.
    """

    cdef Dispatcher dispatcher
    cdef str name
    cdef object refuse
    cdef list checks, frame, steps, watched_steps
    cdef Shape outputs

    def __init__(
        self, Dispatcher dispatcher not None, *, name, specs, frame, steps, watched_steps, outputs,
        refuse,
    ):
        self.dispatcher, self.name, self.frame, self.refuse = dispatcher, name, frame, refuse
        self.checks = [InputCheck(spec) for spec in specs]
        self.steps = [<Step?>step for step in steps]
        self.watched_steps = [<Step?>step for step in watched_steps]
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
        cdef Step step
        cdef size_t k
        cdef list frame = self.frame[:]
        if count + len(captures) != len(self.checks):
            raise invalid_argument(
                f"{self.name} takes {len(self.checks) - len(captures)} inputs, but got {count}"
            )
        for i in range(len(self.checks)):
            value = inputs[i] if i < count else captures[i - count]
            if not (<InputCheck>self.checks[i]).passes(value):
                self.refuse(i, value)
            frame[i] = value
        for step in self.steps if state is None else self.watched_steps:
            step.run(frame, self.dispatcher, state)
            for k in range(step.last_uses.size()):
                frame[step.last_uses[k]] = None
        cdef list results = []
        for k in range(self.outputs.size()):
            results.append(frame[self.outputs[k]])
        return results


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
