# The one translator from C++ exceptions: declare kernels with `except +raise_error`.
cdef int raise_error() except -1
