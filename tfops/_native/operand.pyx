# distutils: language = c++
"""Python's operators, for tensors and for whatever stands for one."""

from tfops._base.loading import load_module

# Python's special methods are written with ops, so a later package supplies them, at first use.
cdef dict methods = {}


cdef object special_method(str name):
    if not methods:
        methods.update(load_module("tfops._tensors.operators").SPECIAL_METHODS)
    return methods[name]


cdef class Operand:
    """A subclass other than Tensor has `dtype`, `shape` and `_as_tensor()`."""

    # NumPy then leaves `array + tensor` to us.
    __array_priority__ = 100

    def __add__(self, other):
        return special_method("__add__")(self, other)

    def __radd__(self, other):
        return special_method("__add__")(other, self)

    def __sub__(self, other):
        return special_method("__sub__")(self, other)

    def __rsub__(self, other):
        return special_method("__sub__")(other, self)

    def __mul__(self, other):
        return special_method("__mul__")(self, other)

    def __rmul__(self, other):
        return special_method("__mul__")(other, self)

    def __truediv__(self, other):
        return special_method("__truediv__")(self, other)

    def __rtruediv__(self, other):
        return special_method("__truediv__")(other, self)

    def __floordiv__(self, other):
        return special_method("__floordiv__")(self, other)

    def __rfloordiv__(self, other):
        return special_method("__floordiv__")(other, self)

    def __mod__(self, other):
        return special_method("__mod__")(self, other)

    def __rmod__(self, other):
        return special_method("__mod__")(other, self)

    def __matmul__(self, other):
        return special_method("__matmul__")(self, other)

    def __rmatmul__(self, other):
        return special_method("__matmul__")(other, self)

    def __pow__(self, other):
        return special_method("__pow__")(self, other)

    def __rpow__(self, other):
        return special_method("__pow__")(other, self)

    def __and__(self, other):
        return special_method("__and__")(self, other)

    def __rand__(self, other):
        return special_method("__and__")(other, self)

    def __or__(self, other):
        return special_method("__or__")(self, other)

    def __ror__(self, other):
        return special_method("__or__")(other, self)

    def __xor__(self, other):
        return special_method("__xor__")(self, other)

    def __rxor__(self, other):
        return special_method("__xor__")(other, self)

    def __eq__(self, other):
        return special_method("__eq__")(self, other)

    def __ne__(self, other):
        return special_method("__ne__")(self, other)

    def __lt__(self, other):
        return special_method("__lt__")(self, other)

    def __le__(self, other):
        return special_method("__le__")(self, other)

    def __gt__(self, other):
        return special_method("__gt__")(self, other)

    def __ge__(self, other):
        return special_method("__ge__")(self, other)

    def __getitem__(self, key):
        return special_method("__getitem__")(self, key)

    def __neg__(self):
        return special_method("__neg__")(self)

    def __abs__(self):
        return special_method("__abs__")(self)

    def __invert__(self):
        return special_method("__invert__")(self)
