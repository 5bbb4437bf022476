# distutils: language = c++
"""The one place where an op's outputs become a flat list, and become its result again."""

cimport cython


cdef Py_ssize_t length_from(argument) except? -1:
    return len(<tuple>argument) if type(argument) is tuple else argument


@cython.final
cdef class OutputLayout:
    """Each output is one tensor or a list. The result is None, the only output, or all of them.

    `counted_by` has, for a list, the position of the argument that gives its length, by its value
    or its own length. An op's only list may have None there, if its kernel is not native.
    """

    def __init__(self, tuple names not None, tuple are_lists not None, tuple counted_by not None):
        self.names, self.are_lists, self.counted_by = names, are_lists, counted_by
        self.is_one_tensor = are_lists == (False,)

    cpdef Py_ssize_t count(self, tuple arguments) except? -1:
        """The number of tensors, without those of a list that no argument counts."""
        cdef Py_ssize_t i, total = 0
        for i in range(len(self.names)):
            if self.are_lists[i] is False:
                total += 1
            elif self.counted_by[i] is not None:
                total += length_from(arguments[self.counted_by[i]])
        return total

    cpdef list flatten(self, result):
        """Takes a result, or anything in its form, such as the specs from a shape rule."""
        if self.is_one_tensor:
            return [result]
        if len(self.names) < 2:
            return list(result) if self.names else []
        cdef list flat = []
        cdef Py_ssize_t i
        for i in range(len(self.names)):
            if self.are_lists[i] is False:
                flat.append(result[i])
            else:
                flat.extend(result[i])
        return flat

    cpdef object regroup(self, list flat, tuple arguments):
        if len(self.names) < 2:
            return flat[0] if self.is_one_tensor else flat if self.names else None
        cdef list groups = []
        cdef Py_ssize_t i, length, first = 0
        for i in range(len(self.names)):
            if self.are_lists[i] is False:
                groups.append(flat[first])
                first += 1
                continue
            if self.counted_by[i] is None:
                length = len(flat) - self.count(arguments)
            else:
                length = length_from(arguments[self.counted_by[i]])
            groups.append(flat[first:first + length])
            first += length
        if first != len(flat):
            raise ValueError(f"{len(flat)} tensors are not the outputs {self.names}")
        return groups
