// How much room a batch needs. A table makes all of it before it changes, so that a batch cannot
// fail halfway, and room for every key would be far too much where a few keys repeat.
#pragma once

#include <cstdint>

#include "base/tensor.h"

namespace tfops {

// At least the number of different keys. Those of a large batch that mostly repeats are counted,
// in memory that follows their number. Any other batch counts whole, at the cost of a small sample.
int64_t BoundDistinctKeys(const Tensor& keys);

}  // namespace tfops
