# distutils: language = c++
"""The record of the calls that depend on watched tensors.

A tensor is known by its address. A tape keeps each tensor that it knows, so none is reused.
"""

cimport cython
from libcpp.unordered_set cimport unordered_set

from tfops._native.cpp cimport DType
from tfops._native.dispatch cimport Op
from tfops._native.plan cimport tensors_in
from tfops._native.tensor cimport Tensor, owned

from tfops._base.dtype import BY_ENUM

ctypedef unordered_set[size_t] Addresses

# A variant may carry floats.
cdef unsigned long long continuous_dtypes = (1 << <int>DType.kVariant) + sum(
    [1 << number for number, dtype in BY_ENUM.items() if dtype.is_floating or dtype.is_complex]
)


cpdef bint is_continuous(Tensor tensor) except -1:
    """Whether the dtype is one that has gradients."""
    cdef int number = <int>tensor.value.dtype() if type(tensor) is Tensor else tensor.dtype._enum
    return (continuous_dtypes >> number) & 1


cdef object pinned(argument):
    """The argument, safe from its caller's writes and from DLPack's."""
    if type(argument) is Tensor:
        argument = owned(argument)
        (<Tensor>argument).is_kept = True
    elif type(argument) is tuple:
        for item in <tuple>argument:
            pinned(item)
    return argument


cdef inline size_t address(value) noexcept:
    return <size_t><void*>value


@cython.final
cdef class Call:
    """One call of an op, for its rules. Each argument is an attribute, and so is the `result`."""

    cdef readonly Op op
    cdef readonly tuple arguments
    cdef readonly object result
    cdef readonly list outputs
    # (argument, index, tensor) for each watched input. The index counts within a list argument, or
    # within all the call's tensors for an op with one rule for the call.
    cdef list edges

    def __init__(self, Op op not None, tuple arguments not None):
        self.op, self.arguments = op, arguments

    def __getattribute__(self, name):
        cdef Py_ssize_t i
        cdef tuple names = self.op.argument_names
        for i in range(len(names)):
            if names[i] is name:
                return self.arguments[i]
        if name in names:
            return self.arguments[names.index(name)]
        return object.__getattribute__(self, name)

    def replace(self, **changes):
        """A call of the same op, with these arguments changed."""
        named = zip(self.op.argument_names, self.arguments)
        return Call(self.op, tuple([changes.get(name, value) for name, value in named]))


@cython.final
cdef class Tape:
    """With `watches_resources`, a handle is watched once used, if its resource is `trainable`."""

    cdef Addresses known
    cdef list calls
    cdef readonly list watched
    cdef bint watches_resources

    def __cinit__(self, bint watches_resources):
        self.calls, self.watched, self.watches_resources = [], [], watches_resources

    cpdef watch(self, Tensor tensor):
        if not self.known.count(address(tensor)):
            self.watched.append(tensor)
            self.known.insert(address(tensor))

    cdef bint follows(self, Tensor tensor) except -1:
        if self.known.count(address(tensor)):
            return True
        if self.watches_resources and tensor.value.dtype() == DType.kResource:
            if getattr(tensor.owner, "trainable", False):
                self.watch(tensor)
                return True
        return False

    cdef list watched_inputs(self, Op op, tuple arguments):
        cdef list edges = []
        cdef Py_ssize_t position, index
        if op.call_rule is not None or op.gradient_rules is None:
            for index, tensor in enumerate(tensors_in(arguments)):
                if self.follows(tensor):
                    edges.append((None, index, tensor))
            return edges
        for position in range(len(arguments)):
            if op.gradient_rules[position] is None:
                continue
            argument = arguments[position]
            if type(argument) is tuple:
                for index, tensor in enumerate(<tuple>argument):
                    if self.follows(tensor):
                        edges.append((position, index, tensor))
            elif self.follows(argument):
                edges.append((position, None, argument))
        return edges

    def record(self, Op op not None, tuple arguments not None, result):
        if result is None:
            return
        cdef list edges = self.watched_inputs(op, arguments)
        # A kernel that returns its input has changed nothing, not even the address.
        if not edges or (<tuple>edges[0])[2] is result:
            return
        cdef Call call = Call.__new__(Call)
        call.op, call.edges, call.result = op, edges, result
        call.outputs = op.outputs.flatten(result)
        # Not a comprehension: Cython 3.3's releases an item twice if its list cannot grow.
        cdef list kept = []
        for each in arguments:
            kept.append(pinned(each))
        call.arguments = tuple(kept)
        self.calls.append(call)
        for output in call.outputs:
            pinned(output)
            if is_continuous(output):
                self.known.insert(address(output))

    def calls_from(self, sources):
        """The calls that depend on the sources, as (call, op, outputs, edges that do)."""
        cdef Addresses reached
        cdef Call call
        cdef list found = []
        for source in sources:
            reached.insert(address(source))
        for call in self.calls:
            edges = [edge for edge in call.edges if reached.count(address((<tuple>edge)[2]))]
            if edges:
                # A handle may pass through a call, but its gradient does not.
                outputs = [each if is_continuous(each) else None for each in call.outputs]
                found.append((call, call.op, outputs, edges))
                for output in outputs:
                    reached.insert(address(output))
        return found

    def clear(self):
        self.known.clear()
        self.calls, self.watched = [], []

    def copy(self):
        cdef Tape other = Tape(self.watches_resources)
        other.known.insert(self.known.begin(), self.known.end())
        other.calls, other.watched = self.calls[:], self.watched[:]
        return other

    def knows(self, tensor):
        return self.known.count(address(tensor)) > 0
