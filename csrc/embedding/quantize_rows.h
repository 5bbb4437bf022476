// Turns rows of floats into codes, each row with its own scale and bias. See run_sums.h.
#pragma once

#include "base/tensor.h"
#include "embedding/run_sums.h"

namespace tfops {

// A float32 matrix as uint8 rows of the form kInt8 or kInt4. The lowest and the highest code stand
// for the ends of a row's range. `keys` serve to name a row that is not finite.
Tensor QuantizeRows(const Tensor& keys, const Tensor& values, Form form);

}  // namespace tfops
