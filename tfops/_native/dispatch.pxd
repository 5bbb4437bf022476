cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint64_t

from tfops._native.outputs cimport OutputLayout


cdef extern from "Python.h":
    object PyObject_Vectorcall(function, PyObject** arguments, size_t count, PyObject* names)
    PyObject** PySequence_Fast_ITEMS(sequence)


cpdef enum FastRule:
    NEVER  # Only the default is taken as it is.
    ANY_TENSOR
    FIXED_TENSOR  # Of the dtype `number`.
    LIKE_ARGUMENT  # Literals take the dtype of the argument at position `number`.
    TABLE_HANDLE
    TABLE_KEYS  # Literals take the dtype from the table in the first argument.
    TABLE_VALUES
    EXACT_TYPE  # An instance of `exact_type`.
    INTEGER  # An int64 of at least `number`.
    OPERAND  # One of `dtypes`, and that of the argument at position `number` unless it is -1.
    TENSOR_LIST  # If `number` is 1, of one or more tensors with elements of one dtype.
    IN_PYTHON  # An attribute that `convert` handles, while the other arguments stay quick.


cdef class Converter:
    cdef FastRule rule
    cdef int64_t number
    cdef object exact_type
    cdef uint64_t dtypes  # One bit per enum number.

    @cython.final
    cdef object convert_quickly(self, value, tuple arguments)

    @cython.final
    cdef object convert_operand(self, value, tuple arguments)

    @cython.final
    cdef object convert_compound(self, value, tuple arguments)


# `registry.op` explains the rules and the flags.
cdef class Op:
    cdef readonly str name
    cdef readonly tuple argument_names
    cdef readonly tuple converters
    cdef readonly tuple defaults  # Converted already, or REQUIRED.
    cdef readonly object kernel
    cdef readonly Py_ssize_t kernel_arity
    cdef readonly OutputLayout outputs
    cdef readonly object result_type  # The namedtuple for several outputs.
    cdef readonly object prepare_rule, shape_rule, fold_rule
    cdef readonly tuple gradient_rules  # None if the declaration is silent on gradients.
    cdef readonly object call_rule
    cdef readonly bint is_stateful, is_eager, calls_functions, runs_once, names_resources

    @cython.final
    cdef Py_ssize_t position_of(self, keyword) except -1

    @cython.final
    cdef tuple bind(self, PyObject** values, Py_ssize_t positionals, tuple keywords)

    @cython.final
    cdef bint convert_quickly(self, tuple arguments) except -1


@cython.final
cdef class ThreadState:
    cdef readonly tuple tapes
    cdef readonly object trace


cdef class Dispatcher:
    cdef public bint force_fallback
    cdef public bint _has_callbacks
    cdef Py_ssize_t watching_threads  # While there are none, no call looks up its thread.
    cdef object threads

    cpdef ThreadState _state(self)
    cpdef _watch(self, tuple tapes, trace)

    @cython.final
    cdef ThreadState watchers(self)

    @cython.final
    cdef object execute(self, Op op, tuple arguments)

    @cython.final
    cdef int record(self, ThreadState state, Op op, tuple arguments, result) except -1
