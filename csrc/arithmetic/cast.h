#pragma once

#include "base/tensor.h"

namespace tfops {

// Among bools, whole-byte integers, float32 and float64. Integers wrap. A float drops its fraction,
// and beyond int32 (or int64, for those targets) it becomes that type's lowest value first.
Tensor Cast(const Tensor& x, DType dtype);

}  // namespace tfops
