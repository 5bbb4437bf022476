from tfops._native.tensor cimport Tensor


# Converts the common values, or returns None to leave one to the Python layer. `hint` is the enum
# number of the dtype that literals should take, or 0.
cdef Tensor read_quickly(value, int hint)
