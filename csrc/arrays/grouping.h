// Finds the equal keys of a batch.
#pragma once

#include <cstdint>

#include "base/tensor.h"

namespace tfops {

// Refuses a dtype that no table has as its keys.
void CheckKeyDType(const Tensor& keys);

// The listed elements of `keys`, as a vector.
Tensor PickKeys(const Tensor& keys, const int64_t* positions, int64_t count);

struct Numbering {
  Tensor firsts;  // int64: where each distinct key first stands, in that order.
  Tensor places;  // int64, shaped like the batch: the number of each key among the distinct ones.
};

Numbering NumberKeys(const Tensor& keys);

struct Groups {
  Tensor keys;    // A vector with each key once.
  Tensor places;  // int64, shaped like the batch: where each of its keys is in `keys`.
};

// The keys come in the order of their first use.
Groups GroupKeys(const Tensor& keys);

}  // namespace tfops
