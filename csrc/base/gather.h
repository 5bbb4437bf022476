#pragma once

#include <cstdint>

#include "base/tensor.h"

namespace tfops {

// The listed rows of `source`, along its first axis. Rows must be in range, except that -1 stands
// for `filler`, or for zeros if that is null.
Tensor GatherRows(const Tensor& source, const int64_t* rows, int64_t count, const Tensor* filler);

}  // namespace tfops
