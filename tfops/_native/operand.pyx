# distutils: language = c++
"""Python's operators, for tensors and for whatever stands for one."""

# Methods that the layers above supply, by name.
cdef dict supplied = {}
methods = supplied


cdef class Operand:
    """A subclass other than Tensor has `dtype`, `shape` and `_as_tensor()`."""

    # NumPy then leaves `array + tensor` to us.
    __array_priority__ = 100

    def __add__(self, other):
        return supplied["add"](self, other)

    def __radd__(self, other):
        return supplied["add"](other, self)

    def __sub__(self, other):
        return supplied["subtract"](self, other)

    def __rsub__(self, other):
        return supplied["subtract"](other, self)

    def __mul__(self, other):
        return supplied["multiply"](self, other)

    def __rmul__(self, other):
        return supplied["multiply"](other, self)

    def __truediv__(self, other):
        return supplied["divide"](self, other)

    def __rtruediv__(self, other):
        return supplied["divide"](other, self)

    def __floordiv__(self, other):
        return supplied["floordiv"](self, other)

    def __rfloordiv__(self, other):
        return supplied["floordiv"](other, self)

    def __mod__(self, other):
        return supplied["floormod"](self, other)

    def __rmod__(self, other):
        return supplied["floormod"](other, self)

    def __matmul__(self, other):
        return supplied["matmul"](self, other)

    def __rmatmul__(self, other):
        return supplied["matmul"](other, self)

    def __pow__(self, other):
        return supplied["pow"](self, other)

    def __rpow__(self, other):
        return supplied["pow"](other, self)

    def __and__(self, other):
        return supplied["logical_and"](self, other)

    def __rand__(self, other):
        return supplied["logical_and"](other, self)

    def __or__(self, other):
        return supplied["logical_or"](self, other)

    def __ror__(self, other):
        return supplied["logical_or"](other, self)

    def __xor__(self, other):
        return supplied["logical_xor"](self, other)

    def __rxor__(self, other):
        return supplied["logical_xor"](other, self)

    def __eq__(self, other):
        return supplied["equal"](self, other)

    def __ne__(self, other):
        return supplied["not_equal"](self, other)

    def __lt__(self, other):
        return supplied["less"](self, other)

    def __le__(self, other):
        return supplied["less_equal"](self, other)

    def __gt__(self, other):
        return supplied["greater"](self, other)

    def __ge__(self, other):
        return supplied["greater_equal"](self, other)

    def __getitem__(self, key):
        return supplied["getitem"](self, key)

    def __neg__(self):
        return supplied["negative"](self)

    def __abs__(self):
        return supplied["abs"](self)

    def __invert__(self):
        return supplied["logical_not"](self)
