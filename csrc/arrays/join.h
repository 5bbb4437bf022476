#pragma once

#include <cstdint>

#include "kernel/kernel.h"

namespace tfops {

// Each takes one or more tensors, which errors call `values`.
Tensor Concatenate(Inputs values, int64_t axis);
Tensor Pack(Inputs values, int64_t axis);

}  // namespace tfops
