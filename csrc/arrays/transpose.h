#pragma once

#include "base/tensor.h"

namespace tfops {

// Axis i of the result is axis order[i] of `x`. `order` must have each axis once, none negative.
Tensor Permuted(const Tensor& x, const Shape& order);

}  // namespace tfops
