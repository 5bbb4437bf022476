# distutils: language = c++
"""The life of a call: bind the arguments, convert them, run the kernel, record.

The fast path converts what it can and declines the rest, always before the kernel starts. It
reports no bad argument: those go to the fallback, so that both paths give one answer.
"""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport INT64_MIN, int64_t

from tfops._native.readers cimport read_quickly
from tfops._native.tables cimport Engine, engine_or_null
from tfops._native.tensor cimport Tensor

from tfops.errors import OpError, ResourceExhaustedError

ctypedef object (*vectorcall)(object, PyObject**, size_t, PyObject*)

cdef extern from "Python.h":
    """
    static void tfops_enable_vectorcall(PyTypeObject* type, Py_ssize_t offset) {
      type->tp_vectorcall_offset = offset;
      type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    }
    """
    void tfops_enable_vectorcall(PyTypeObject* type, Py_ssize_t offset)
    Py_ssize_t PyVectorcall_NARGS(size_t count)
    object PyVectorcall_Call(function, arguments, keywords)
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


cdef class Converter:
    """How one kind of argument is converted. Subclasses add the fallback, `convert`."""

    cdef FastRule rule
    cdef int64_t number
    cdef object exact_type

    def __init__(self, FastRule rule=NEVER, int64_t number=INT64_MIN, exact_type=None):
        self.rule, self.number, self.exact_type = rule, number, exact_type

    @cython.final
    cdef object convert_quickly(self, value, tuple arguments):
        """Returns None to decline."""
        cdef Engine* engine
        cdef Tensor tensor
        cdef int overflow = 0
        if self.rule == EXACT_TYPE:
            return value if type(value) is self.exact_type else None
        if self.rule == INTEGER:
            if type(value) is int and PyLong_AsLongLongAndOverflow(value, &overflow) >= self.number:
                return None if overflow else value
            return None
        if self.rule == TABLE_HANDLE:
            return value if engine_or_null(value) != NULL else None
        if self.rule == FIXED_TENSOR:
            tensor = <Tensor>value if type(value) is Tensor else read_quickly(value, self.number)
            return None if tensor is None or <int>tensor.value.dtype() != self.number else tensor
        if self.rule == NEVER:
            return None
        if type(value) is Tensor:
            return value
        if self.rule == ANY_TENSOR:
            return read_quickly(value, 0)
        if self.rule == LIKE_ARGUMENT:
            if type(arguments[self.number]) is not Tensor:
                return None
            return read_quickly(value, <int>(<Tensor>arguments[self.number]).value.dtype())
        engine = engine_or_null(arguments[0])
        return read_quickly(
            value, <int>(engine.key_dtype() if self.rule == TABLE_KEYS else engine.value_dtype())
        )


cdef class Op:
    """What an op's declaration says. Every tuple has one item per argument, `name` last."""

    cdef readonly str name
    cdef readonly tuple argument_names
    cdef readonly tuple converters
    cdef readonly tuple defaults  # Converted already, or REQUIRED.
    cdef readonly object kernel  # None for an op that does not run eagerly.
    cdef readonly object result_type  # The namedtuple for several outputs.
    cdef readonly bint is_stateful
    cdef Py_ssize_t kernel_arity

    def __init__(
        self, name, argument_names, converters, defaults, kernel, kernel_arity, result_type,
        is_stateful,
    ):
        self.name, self.argument_names, self.converters = name, argument_names, converters
        self.defaults, self.kernel, self.kernel_arity = defaults, kernel, kernel_arity
        self.result_type, self.is_stateful = result_type, is_stateful

    cdef Py_ssize_t position_of(self, keyword) except -1:
        cdef Py_ssize_t i
        for i in range(len(self.argument_names)):
            if self.argument_names[i] is keyword:
                return i
        if keyword not in self.argument_names:
            raise TypeError(f"{self.name} got an unexpected keyword argument {keyword!r}")
        return self.argument_names.index(keyword)

    cdef tuple bind(self, PyObject** values, Py_ssize_t positionals, tuple keywords):
        cdef Py_ssize_t i, position, count = len(self.argument_names)
        if positionals > count:
            raise TypeError(f"{self.name} takes at most {count} arguments, but got {positionals}")
        cdef tuple arguments = PyTuple_New(count)
        for i in range(positionals):
            fill(arguments, i, <object>values[i])
        for i in range(len(keywords)):
            position = self.position_of(keywords[i])
            if PyTuple_GET_ITEM(arguments, position) != NULL:
                raise TypeError(f"{self.name} got multiple values for {keywords[i]!r}")
            fill(arguments, position, <object>values[positionals + i])
        for i in range(positionals, count):
            if PyTuple_GET_ITEM(arguments, i) == NULL:
                if self.defaults[i] is required:
                    raise TypeError(f"{self.name} needs the argument {self.argument_names[i]!r}")
                fill(arguments, i, self.defaults[i])
        return arguments

    cdef bint convert_quickly(self, tuple arguments) except -1:
        """Converts in place, up to the first argument that needs the fallback."""
        cdef Py_ssize_t i
        for i in range(len(arguments)):
            value = arguments[i]
            if value is self.defaults[i]:
                continue
            converted = (<Converter>self.converters[i]).convert_quickly(value, arguments)
            if converted is None:
                return False
            if converted is not value:
                Py_XDECREF(PyTuple_GET_ITEM(arguments, i))
                fill(arguments, i, converted)
        return True


cdef object required = object()
REQUIRED = required


cdef inline void fill(tuple items, Py_ssize_t position, value) noexcept:
    Py_INCREF(value)
    PyTuple_SET_ITEM(items, position, value)


cdef class Dispatcher:
    """The hot part of the Context, which adds `_convert` (the fallback) and `_record`."""

    cdef public bint force_fallback
    cdef public bint _is_recording

    @cython.final
    cdef object execute(self, Op op, tuple arguments):
        try:
            if self.force_fallback or op.kernel is None or not op.convert_quickly(arguments):
                arguments = self._convert(op, arguments)
            result = PyObject_Vectorcall(
                op.kernel, PySequence_Fast_ITEMS(arguments), op.kernel_arity, NULL
            )
        except OpError as error:
            error._name_op(op.name)
            raise
        except MemoryError as error:
            raise ResourceExhaustedError(None, op.name, f"{op.name}: out of memory") from error
        if op.result_type is not None:
            result = tuple.__new__(op.result_type, result)
        if self._is_recording:
            self._record(op, arguments, result)
        return result


@cython.final
cdef class OpFunction:
    """An op as users call it. It has a function's attributes, `__signature__` among them."""

    cdef vectorcall entry
    cdef Dispatcher dispatcher
    cdef readonly Op _op
    cdef bint keywords_only
    cdef dict __dict__

    def __cinit__(self, Dispatcher dispatcher not None, Op op not None, bint keywords_only):
        self.entry = call
        self.dispatcher, self._op, self.keywords_only = dispatcher, op, keywords_only

    def __call__(self, *arguments, **keywords):
        return PyVectorcall_Call(self, arguments, keywords)

    def __repr__(self):
        return f"<op {self.__module__}.{self.__name__}>"

    def __reduce__(self):
        return self.__name__


cdef object call(function, PyObject** values, size_t flagged_count, PyObject* keywords):
    cdef OpFunction self = <OpFunction>function
    cdef Py_ssize_t count = PyVectorcall_NARGS(flagged_count)
    if count > 0 and self.keywords_only:
        raise TypeError(
            f"{self._op.name} takes keyword arguments only: {', '.join(self._op.argument_names)}"
        )
    arguments = self._op.bind(values, count, () if keywords == NULL else <tuple>keywords)
    return self.dispatcher.execute(self._op, arguments)


cdef enable_vectorcall():
    """Cython has no syntax for this. It spares each call a tuple and a dict."""
    cdef OpFunction sample = OpFunction(Dispatcher(), Op.__new__(Op), False)
    tfops_enable_vectorcall(
        <PyTypeObject*>OpFunction, <char*>&sample.entry - <char*><PyObject*>sample
    )


enable_vectorcall()
