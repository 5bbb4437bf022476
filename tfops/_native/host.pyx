# distutils: language = c++
"""What the kernels need from Python (errors, the GIL), and the switches of the process."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libcpp.string cimport string

from tfops._base.errors import from_code


cdef extern from "base/error.h" namespace "tfops":
    void DescribeCurrentException(int* code, string* message) except +

cdef extern from "base/cpu.h" namespace "tfops":
    bint UsesAvx2()
    void AllowAvx2(bint allowed)
    void AllowAvx512(bint allowed)

cdef extern from "base/thread_pool.h" namespace "tfops":
    void SetThreadCount(int count)
    int RequestedThreadCount()
    int ThreadCount()

cdef extern from "base/cpu_quota.h" namespace "tfops":
    int ReadCpuQuota(const char* root) except +

cdef extern from *:
    """
    #include <unistd.h>

    #include "base/host.h"

    static void* tfops_release_gil() { return PyEval_SaveThread(); }

    static void tfops_resume_gil(void* state) {
      // At exit, Python before 3.14 ends a daemon thread here by unwinding its stack, which would
      // abort the process inside the calling destructor. The thread sleeps for good instead.
      struct Parking {
        bool armed = true;
        ~Parking() { while (armed) pause(); }
      } parking;
      PyEval_RestoreThread(static_cast<PyThreadState*>(state));
      parking.armed = false;
    }

    static void tfops_drop(void* object) { Py_DECREF(static_cast<PyObject*>(object)); }

    static void tfops_set_gil_hooks() {
      tfops::SetHostHooks(tfops_release_gil, tfops_resume_gil, tfops_drop);
    }
    """
    void tfops_set_gil_hooks()


cdef int raise_error() except -1:
    cdef int code = 0
    cdef string message
    DescribeCurrentException(&code, &message)
    # `message.decode` would copy the string, outside any `try`.
    raise from_code(code, PyUnicode_DecodeUTF8(message.data(), message.size(), "backslashreplace"))


def uses_avx2():
    return UsesAvx2()


def allow_avx2(bint allowed):
    AllowAvx2(allowed)


def allow_avx512(bint allowed):
    AllowAvx512(allowed)


def set_thread_count(int count):
    SetThreadCount(count)


def requested_thread_count():
    return RequestedThreadCount()


def thread_count():
    return ThreadCount()


def read_cpu_quota(bytes root not None):
    return ReadCpuQuota(root)


tfops_set_gil_hooks()
