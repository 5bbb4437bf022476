#pragma once

#include <cstdint>

#include "base/tensor.h"

namespace tfops {

// Adds each row of `data`, in order, to the row among `count` of zeros that its id names. The shape
// of `data` starts with that of `segment_ids`. A negative id drops its row.
Tensor SumRows(const Tensor& data, const Tensor& segment_ids, int64_t count);

}  // namespace tfops
