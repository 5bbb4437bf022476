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
from libc.stdint cimport INT64_MIN, int64_t, uint64_t

from tfops._native.cpp cimport DType
from tfops._native.kernels cimport NativeKernel
from tfops._native.operand cimport Operand
from tfops._native.readers cimport read_quickly
from tfops._native.tables cimport NativeTable, engine_or_null
from tfops._native.tensor cimport Tensor

import threading

from tfops._base.errors import OpError, ResourceExhaustedError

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


cdef class Converter:
    """How one kind of argument is converted. Subclasses add the fallback, `convert`."""

    def __init__(
        self, FastRule rule=NEVER, int64_t number=INT64_MIN, exact_type=None, uint64_t dtypes=0
    ):
        self.rule, self.number, self.exact_type, self.dtypes = rule, number, exact_type, dtypes

    @cython.final
    cdef object convert_quickly(self, value, tuple arguments):
        """Returns None to decline."""
        cdef NativeTable* engine
        cdef Tensor tensor
        cdef int overflow = 0
        if self.rule == EXACT_TYPE:
            if type(value) is str and self.exact_type is bytes:
                return encoded(value)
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
        if self.rule >= OPERAND:
            return self.convert_operand(value, arguments) if self.rule == OPERAND else (
                self.convert_compound(value, arguments)
            )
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

    @cython.final
    cdef object convert_operand(self, value, tuple arguments):
        cdef int wanted = 0
        partner = arguments[self.number] if self.number >= 0 else None
        if type(partner) is type(value) and type(partner) in (int, float):
            partner = read_quickly(partner, 0)
        if type(partner) is Tensor:
            wanted = <int>(<Tensor>partner).value.dtype()
        elif isinstance(partner, Operand):
            wanted = partner.dtype._enum
        if type(value) is not Tensor:
            if isinstance(value, Operand):
                value = None if isinstance(value, Tensor) else value._as_tensor()
            elif wanted != 0 or self.number < 0:
                is_real = wanted == <int>DType.kFloat32 or wanted == <int>DType.kFloat64
                if is_real and type(value) is int and -0x1000000 <= value <= 0x1000000:
                    value = float(value)
                value = read_quickly(value, wanted)
            if type(value) is not Tensor:
                return None
        cdef int found = <int>(<Tensor>value).value.dtype()
        return value if (self.dtypes >> found) & 1 and wanted in (0, found) else None

    @cython.final
    cdef object convert_compound(self, value, tuple arguments):
        if self.rule == IN_PYTHON:
            try:
                return self.convert(value, arguments)
            except Exception:
                return None
        if type(value) is not list and type(value) is not tuple:
            return None
        for item in value:
            if type(item) is not Tensor or (<Tensor>item).value.is_borrowed():
                return None
        if self.number == 1 and not are_alike(value):
            return None
        return tuple(value)


cdef object encoded(str text):
    try:
        return text.encode()
    except UnicodeEncodeError:
        return None


cdef bint are_alike(tensors) except -1:
    if not tensors:
        return False
    cdef DType dtype = (<Tensor>tensors[0]).value.dtype()
    for tensor in tensors:
        if (<Tensor>tensor).value.dtype() != dtype:
            return False
    return dtype != DType.kResource


cdef class Op:
    """What an op's declaration says. Every tuple has one item per argument, `name` last."""

    def __init__(
        self, *, name, argument_names, converters, defaults, kernel, kernel_arity, outputs,
        result_type, prepare_rule, shape_rule, fold_rule, gradient_rules, call_rule, is_stateful,
        is_eager, calls_functions, runs_once, names_resources,
    ):
        self.name, self.argument_names, self.converters = name, argument_names, converters
        self.defaults, self.kernel, self.kernel_arity = defaults, kernel, kernel_arity
        self.outputs, self.result_type = outputs, result_type
        self.prepare_rule, self.shape_rule, self.fold_rule = prepare_rule, shape_rule, fold_rule
        self.gradient_rules, self.call_rule = gradient_rules, call_rule
        self.is_stateful, self.is_eager = is_stateful, is_eager
        self.calls_functions, self.runs_once = calls_functions, runs_once
        self.names_resources = names_resources

    @cython.final
    cdef Py_ssize_t position_of(self, keyword) except -1:
        cdef Py_ssize_t i
        for i in range(len(self.argument_names)):
            if PyTuple_GET_ITEM(self.argument_names, i) == <PyObject*>keyword:
                return i
        if keyword not in self.argument_names:
            raise TypeError(f"{self.name} got an unexpected keyword argument {keyword!r}")
        return self.argument_names.index(keyword)

    @cython.final
    cdef tuple bind(self, PyObject** values, Py_ssize_t positionals, tuple keywords):
        cdef Py_ssize_t i, position, count = len(self.argument_names)
        if positionals > count:
            raise TypeError(f"{self.name} takes at most {count} arguments, but got {positionals}")
        cdef tuple arguments = PyTuple_New(count)
        for i in range(positionals):
            fill(arguments, i, <object>values[i])
        for i in range(len(keywords)):
            # Most callers keep to the declared order.
            position, keyword = positionals + i, PyTuple_GET_ITEM(keywords, i)
            if position >= count or PyTuple_GET_ITEM(self.argument_names, position) != keyword:
                position = self.position_of(<object>keyword)
            if PyTuple_GET_ITEM(arguments, position) != NULL:
                raise TypeError(f"{self.name} got multiple values for {keywords[i]!r}")
            fill(arguments, position, <object>values[positionals + i])
        for i in range(positionals, count):
            if PyTuple_GET_ITEM(arguments, i) == NULL:
                if self.defaults[i] is required:
                    raise TypeError(f"{self.name} needs the argument {self.argument_names[i]!r}")
                fill(arguments, i, self.defaults[i])
        return arguments

    @cython.final
    cdef bint convert_quickly(self, tuple arguments) except -1:
        """Converts in place, up to the first argument that needs the fallback."""
        cdef Py_ssize_t i
        for i in range(len(arguments)):
            value, converter = PyTuple_GET_ITEM(arguments, i), PyTuple_GET_ITEM(self.converters, i)
            if value == PyTuple_GET_ITEM(self.defaults, i):
                continue
            converted = (<Converter>converter).convert_quickly(<object>value, arguments)
            if converted is None:
                return False
            if <PyObject*>converted != value:
                Py_XDECREF(value)
                fill(arguments, i, converted)
        return True


class Redirect(Exception):
    """From the fallback: the call is no job for the op. Its argument gives the result instead."""


cdef object required = object()
REQUIRED = required


cdef inline void fill(tuple items, Py_ssize_t position, value) noexcept:
    Py_INCREF(value)
    PyTuple_SET_ITEM(items, position, value)


@cython.final
cdef class ThreadState:
    """What one thread is in the middle of. Change it through `Dispatcher._watch`."""

    def __cinit__(self):
        self.tapes = ()


cdef class Dispatcher:
    """The hot part of the Context, which adds `_convert` (the fallback) and `_notify`."""

    def __cinit__(self):
        self.threads = threading.local()

    cpdef ThreadState _state(self):
        try:
            return <ThreadState>self.threads.state
        except AttributeError:
            self.threads.state = ThreadState()
            return <ThreadState>self.threads.state

    cpdef _watch(self, tuple tapes, trace):
        """Sets this thread's active tapes and the graph that it is tracing."""
        cdef ThreadState state = self._state()
        self.watching_threads -= len(state.tapes) > 0 or state.trace is not None
        state.tapes, state.trace = tapes, trace
        self.watching_threads += len(tapes) > 0 or trace is not None

    @cython.final
    cdef ThreadState watchers(self):
        """The thread's state, or None if nobody watches its calls."""
        if self.watching_threads == 0 and not self._has_callbacks:
            return None
        cdef ThreadState state = self._state()
        return state if state.tapes or state.trace is not None or self._has_callbacks else None

    @cython.final
    cdef object execute(self, Op op, tuple arguments):
        cdef ThreadState state = None
        instead = None
        if self.watching_threads != 0 or self._has_callbacks:
            state = self.watchers()
        try:
            if state is not None and state.trace is not None:
                arguments, result = state.trace.add(op, arguments)
            else:
                if self.force_fallback or not op.is_eager or not op.convert_quickly(arguments):
                    arguments = self._convert(op, arguments)
                if type(op.kernel) is NativeKernel:
                    result = (<NativeKernel>op.kernel).call(arguments)
                else:
                    result = PyObject_Vectorcall(
                        op.kernel, PySequence_Fast_ITEMS(arguments), op.kernel_arity, NULL
                    )
        except Redirect as redirect:
            instead = redirect.args[0]
        except OpError as error:
            error._name_op(op.name)
            raise
        except MemoryError as error:
            raise ResourceExhaustedError(None, op.name, f"{op.name}: out of memory") from error
        if instead is not None:
            return instead()
        if op.result_type is not None:
            result = tuple.__new__(op.result_type, result)
        if state is not None:
            self.record(state, op, arguments, result)
        return result

    @cython.final
    cdef int record(self, ThreadState state, Op op, tuple arguments, result) except -1:
        """The one place where a finished call is shown to those who watch."""
        # Where an op ran functions, the tapes have seen the ops in them.
        if state.trace is not None or not op.calls_functions:
            for tape in state.tapes:
                tape.record(op, arguments, result)
        if self._has_callbacks and state.trace is None:
            self._notify(op, arguments, result)
        return 0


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

    @property
    def __signature__(self):
        return self._make_signature()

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
