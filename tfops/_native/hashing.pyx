# distutils: language = c++
"""The kernels of the hash ops, of AsString, and of a vocabulary lookup with buckets."""

from libc.stdint cimport int64_t, uint64_t
from libcpp.string cimport string

from tfops._native.containers cimport append_bytes
from tfops._native.cpp cimport DType, Shape, Value
from tfops._native.host cimport raise_error
from tfops._native.tables cimport table_of
from tfops._native.tensor cimport Tensor, new_tensor


cdef extern from "hash/buckets.h" namespace "tfops":
    cdef enum class BucketRule(int):
        kFingerprint
        kMurmur
        kSipHash
        kRemainder

    cdef struct Buckets:
        BucketRule rule
        int64_t first
        int64_t count
        uint64_t key0
        uint64_t key1

    Value HashToBuckets(
        const char* argument, const Value& strings, const Buckets& buckets
    ) except +raise_error
    void BucketUnknownKeys(
        const Value& keys, const Buckets& buckets, Value& ids
    ) except +raise_error

cdef extern from "hash/as_string.h" namespace "tfops":
    Value IntegersAsStrings(
        const Value& integers, int64_t width, const string& fill
    ) except +raise_error


FINGERPRINT = <int>BucketRule.kFingerprint
SIPHASH = <int>BucketRule.kSipHash
REMAINDER = <int>BucketRule.kRemainder

cdef int64_t unknown_id = -1


cdef Tensor hashed(const char* argument, Tensor strings, Buckets buckets):
    cdef Tensor result = new_tensor()
    result.value = HashToBuckets(argument, strings.value, buckets)
    return result


def murmur(Tensor strings not None, int64_t count):
    return hashed(b"string_tensor", strings, Buckets(BucketRule.kMurmur, 0, count, 0, 0))


def fingerprint(Tensor strings not None, int64_t count):
    return hashed(b"input", strings, Buckets(BucketRule.kFingerprint, 0, count, 0, 0))


def siphash(Tensor strings not None, int64_t count, key):
    cdef int64_t key0, key1
    key0, key1 = key
    return hashed(b"input", strings, Buckets(BucketRule.kSipHash, 0, count, key0, key1))


def find_or_bucket(
    Tensor handle not None,
    Tensor keys not None,
    int64_t first,
    int64_t count,
    int rule,
    int64_t key0,
    int64_t key1,
):
    cdef Value default_value = Value.Borrow(DType.kInt64, Shape(), &unknown_id)
    cdef Tensor ids = new_tensor()
    ids.value = table_of(handle).engine.get().Find(keys.value, default_value, NULL)
    BucketUnknownKeys(keys.value, Buckets(<BucketRule>rule, first, count, key0, key1), ids.value)
    return ids


def as_strings(Tensor integers not None, int64_t width, bytes fill not None):
    cdef string padding
    append_bytes(padding, fill)
    cdef Tensor result = new_tensor()
    result.value = IntegersAsStrings(integers.value, width, padding)
    return result
