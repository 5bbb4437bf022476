# distutils: language = c++
"""The kernels of the count ops."""

from libc.stdint cimport int64_t
from libcpp.utility cimport move

from tfops._native.cpp cimport Value
from tfops._native.host cimport raise_error
from tfops._native.tensor cimport Tensor, new_tensor


cdef extern from "count/count.h" namespace "tfops":
    cdef struct CountOptions:
        bint binary_output
        int64_t minlength
        int64_t maxlength

    cdef cppclass Counts:
        Value indices
        Value values
        Value dense_shape

    Counts CountDense(
        const Value& values, const Value& weights, const CountOptions& options
    ) except +raise_error
    Counts CountRagged(
        const Value& splits, const Value& values, const Value& weights, const CountOptions& options
    ) except +raise_error
    Counts CountSparse(
        const Value& indices, const Value& values, const Value& dense_shape, const Value& weights,
        const CountOptions& options
    ) except +raise_error


cdef tuple outputs_of(Counts& counts):
    cdef Tensor indices = new_tensor(), values = new_tensor(), dense_shape = new_tensor()
    indices.value = move(counts.indices)
    values.value = move(counts.values)
    dense_shape.value = move(counts.dense_shape)
    return indices, values, dense_shape


def dense(Tensor values not None, Tensor weights not None, binary_output, minlength, maxlength):
    cdef CountOptions options = CountOptions(binary_output, minlength, maxlength)
    cdef Counts counts = CountDense(values.value, weights.value, options)
    return outputs_of(counts)


def ragged(
    Tensor splits not None,
    Tensor values not None,
    Tensor weights not None,
    binary_output,
    minlength,
    maxlength,
):
    cdef CountOptions options = CountOptions(binary_output, minlength, maxlength)
    cdef Counts counts = CountRagged(splits.value, values.value, weights.value, options)
    return outputs_of(counts)


def sparse(
    Tensor indices not None,
    Tensor values not None,
    Tensor dense_shape not None,
    Tensor weights not None,
    binary_output,
    minlength,
    maxlength,
):
    cdef CountOptions options = CountOptions(binary_output, minlength, maxlength)
    cdef Counts counts = CountSparse(
        indices.value, values.value, dense_shape.value, weights.value, options
    )
    return outputs_of(counts)
