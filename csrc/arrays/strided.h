// The results whose elements lie at regular strides in one tensor.
#pragma once

#include <cstdint>

#include "arrays/walk.h"
#include "base/tensor.h"

namespace tfops {

// The elements of `source` that `walk` visits from `first`. If they are consecutive, it is a view.
Tensor CopyStrided(const Tensor& source, int64_t first, const Walk<1>& walk, Shape shape);

Tensor BroadcastTo(const Tensor& input, Shape shape);

// Zeros, or empty strings.
Tensor Zeros(DType dtype, Shape shape);

// The part of `source` that has [begin, begin + length) on `axis`.
Tensor SliceAxis(const Tensor& source, int64_t axis, int64_t begin, int64_t length);

}  // namespace tfops
