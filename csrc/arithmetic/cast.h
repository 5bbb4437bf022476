#pragma once

#include "base/tensor.h"

namespace tfops {

// Among bools, whole-byte integers and floats of 16 bits or more. Integers wrap. A float drops its
// fraction, and beyond int32 (or int64, for those targets) it becomes that type's lowest value
// first.
Tensor Cast(const Tensor& x, DType dtype);

}  // namespace tfops
