# distutils: language = c++
"""The rows that left an embedding table, on their way to its handler.

This is compiled so that no signal handler runs between its steps. Ctrl-C thus cannot come between
a write and the queueing of its rows, or between their delivery and their leaving the queue.
"""

cimport cython
from cpython.pythread cimport PyThread_get_thread_ident

import os
import threading
import weakref

# Seconds to wait for another thread's handler, which may in turn be waiting for this thread.
cdef object PATIENCE = 1.0

cdef object queues = weakref.WeakSet()


@cython.no_gc
cdef class Batch:
    cdef tuple keys_and_rows
    cdef Batch newer


@cython.no_gc  # It is in no cycle, and only `clear` may free its batches.
cdef class EvictionQueue:
    """Any thread may add and deliver. Batches reach the handler one at a time, oldest first."""

    cdef Batch oldest, newest
    cdef object writing  # Held from a write until its rows are queued, which keeps their order.
    cdef object delivering
    cdef long deliverer  # The thread that holds `delivering`, or 0.
    cdef object __weakref__

    def __cinit__(self):
        self.reset()
        queues.add(self)

    def __dealloc__(self):
        EvictionQueue.clear(self)

    cdef reset(self):
        self.writing, self.delivering = threading.RLock(), threading.Lock()
        self.deliverer = 0
        self.clear()

    cpdef clear(self):
        """Frees one batch at a time. If each freed the next, the stack could overflow."""
        cdef Batch batch
        while self.oldest is not None:
            batch = self.oldest
            self.oldest, batch.newer = batch.newer, None
        self.newest = None

    def __bool__(self):
        return self.oldest is not None

    cdef append(self, Batch batch, tuple keys_and_rows):
        if keys_and_rows is None:
            return
        batch.keys_and_rows = keys_and_rows
        if self.oldest is None:
            self.oldest = batch
        else:
            self.newest.newer = batch
        self.newest = batch

    def write(self, method, *arguments):
        """Calls a method that returns the keys and rows that left, or None, and queues them."""
        cdef Batch batch = Batch.__new__(Batch)  # Nothing may fail once the write has applied.
        self.writing.acquire()
        try:
            self.append(batch, method(*arguments))
        finally:
            self.writing.release()

    def find_or_create(self, method, *arguments):
        """As `write`, for a lookup that creates rows. Returns what it found."""
        cdef Batch batch = Batch.__new__(Batch)
        self.writing.acquire()
        try:
            found, evicted = method(*arguments)
            self.append(batch, evicted)
        finally:
            self.writing.release()
        return found

    def deliver(self, handler):
        """Hands over every batch. One whose call raises stays first in the queue.

        While a handler runs, later batches are left to the thread that called it. Another thread
        that has added some waits a while, so that they do not pile up.
        """
        cdef long this_thread = PyThread_get_thread_ident()
        cdef Batch batch
        if self.deliverer == this_thread:
            return
        delivering = self.delivering
        if not delivering.acquire(True, 0 if self.oldest is self.newest else PATIENCE):
            return
        self.deliverer = this_thread
        try:
            while self.oldest is not None:
                batch = self.oldest
                handler(*batch.keys_and_rows)
                if self.oldest is batch:  # The handler may have cleared the queue.
                    self.oldest = batch.newer
            self.newest = None
        finally:
            self.deliverer = 0
            delivering.release()


def leave_batches_to_parent():
    """The parent delivers what waited at the fork. The threads that held the locks are gone."""
    for queue in queues:
        (<EvictionQueue>queue).reset()


os.register_at_fork(after_in_child=leave_batches_to_parent)
