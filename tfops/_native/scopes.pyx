# distutils: language = c++
"""Scopes that Ctrl-C cannot leave half entered or half left.

Python raises KeyboardInterrupt only while it runs Python code, and these methods run none.
"""

cimport cython

from tfops._native.dispatch cimport Dispatcher, ThreadState

import functools


cdef class DecoratingScope:
    """Also a decorator, which enters a new scope for each call."""

    def __call__(self, function):
        @functools.wraps(function)
        def within(*arguments, **keywords):
            with self.fresh():
                return function(*arguments, **keywords)

        return within


@cython.final
cdef class Setting(DecoratingScope):
    """Within it, an attribute has another value."""

    cdef object holder, name, value, before

    def __init__(self, holder, str name, value):
        self.holder, self.name, self.value = holder, name, value

    def fresh(self):
        return Setting(self.holder, self.name, self.value)

    def __enter__(self):
        self.before = getattr(self.holder, self.name)
        setattr(self.holder, self.name, self.value)

    def __exit__(self, kind, error, traceback):
        setattr(self.holder, self.name, self.before)


@cython.final
cdef class Watching(DecoratingScope):
    """Within it, these are the thread's tapes and its trace. It closes a trace of its own."""

    cdef Dispatcher dispatcher
    cdef tuple tapes, tapes_before
    cdef object trace, trace_before

    def __init__(self, Dispatcher dispatcher not None, tuple tapes not None, trace):
        self.dispatcher, self.tapes, self.trace = dispatcher, tapes, trace

    def fresh(self):
        return Watching(self.dispatcher, self.tapes, self.trace)

    def __enter__(self):
        cdef ThreadState state = self.dispatcher._state()
        self.tapes_before, self.trace_before = state.tapes, state.trace
        self.dispatcher._watch(self.tapes, self.trace)
        return self.trace

    def __exit__(self, kind, error, traceback):
        self.dispatcher._watch(self.tapes_before, self.trace_before)
        if self.trace is not None and self.trace is not self.trace_before:
            self.trace.is_open = False
            self.trace.close()


cdef class Recording:
    """The `with` of a GradientTape. A subclass has the method `_open_tape`."""

    cdef Dispatcher dispatcher
    cdef object entered  # The tape, until the `with` ends. It may have been spent by then.
    cdef readonly bint _is_recording

    def __init__(self, Dispatcher dispatcher not None):
        self.dispatcher = dispatcher

    def __enter__(self):
        if self._is_recording:
            raise ValueError("this tape is recording already; nest a second GradientTape instead")
        if self.dispatcher is None:
            raise TypeError("the tape was not initialised")
        tape = self._open_tape()
        self._stop()
        cdef ThreadState state = self.dispatcher._state()
        self.dispatcher._watch(state.tapes + (tape,), state.trace)
        self._is_recording, self.entered = True, tape
        return self

    def __exit__(self, kind, error, traceback):
        self._stop()  # Also if it is spent: a scope that hid the tape meanwhile has put it back.
        self.entered = None

    cpdef _stop(self):
        if self.entered is None:
            return
        cdef ThreadState state = self.dispatcher._state()
        cdef list others = []
        for tape in state.tapes:
            if tape is not self.entered:
                others.append(tape)
        self.dispatcher._watch(tuple(others), state.trace)
        self._is_recording = False
