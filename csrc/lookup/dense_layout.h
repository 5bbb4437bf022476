// The bucket arrays of TensorFlow's MutableDenseHashTable, which exist here only in an export.
//
// A key starts at hash % buckets and steps on by 1, 2, 3, ... An integer hashes to itself, a
// string by MurmurHash64A, and a vector key folds the hashes of its elements.
#pragma once

#include <cstdint>

#include "base/tensor.h"
#include "lookup/map.h"

namespace tfops {

// Spreads entries over `bucket_count` rows, a power of two that is no less than their number.
// Both tensors of `entries` and of the result are matrices. Unused rows get `empty_key` and zeros.
Entries LayOutBuckets(const Entries& entries, const Tensor& empty_key, int64_t bucket_count);

}  // namespace tfops
