#pragma once

#include <cstdint>

#include "base/tensor.h"

namespace tfops {

// Picks along `axis`. `params` and `indices` share their first `batch_dims` axes.
Tensor Gather(const Tensor& params, const Tensor& indices, int64_t axis, int64_t batch_dims = 0);

}  // namespace tfops
