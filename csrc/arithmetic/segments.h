// The shape of `data` starts with that of `segment_ids`, and a negative id drops its row.
#pragma once

#include <cstdint>

#include "base/tensor.h"

namespace tfops {

// Adds each row of `data`, in order, to the row among `count` of zeros that its id names.
Tensor SumRows(const Tensor& data, const Tensor& segment_ids, int64_t count);

// The same, onto the `count` rows of a tensor that the caller has allocated.
void AddRowsTo(Tensor& totals, int64_t count, const Tensor& data, const Tensor& segment_ids);

}  // namespace tfops
