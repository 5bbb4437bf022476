# Fills C++ containers from Python objects. Use these, not Cython's own conversions, nor a container
# returned or assigned by value: Cython copies those outside any `try`, so the process aborts if
# memory runs out.

from libc.stdint cimport int64_t
from libcpp.string cimport string

from tfops._native.cpp cimport Shape


cdef inline int append_integers(Shape& target, integers) except -1:
    for integer in integers:
        target.push_back(<int64_t>integer)
    return 0


cdef inline int append_bytes(string& target, bytes content) except -1:
    target.append(<const char*>content, <size_t>len(content))
    return 0
