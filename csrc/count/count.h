// The three count ops. Each checks its arguments, describes its rows and calls CountRows.
//
// Threads   Any number of calls may overlap.
// Memory    Proportional to the number of values, whatever the width or the number of empty rows.
#pragma once

#include <cstdint>

#include "base/tensor.h"

namespace tfops {

struct CountOptions {
  bool binary_output;
  int64_t minlength;  // -1 for none, as is maxlength.
  int64_t maxlength;
};

// A sparse tensor, sorted by row and then by value.
struct Counts {
  Tensor indices;
  Tensor values;
  Tensor dense_shape;
};

Counts CountDense(const Tensor& values, const Tensor& weights, const CountOptions& options);

Counts CountRagged(const Tensor& splits, const Tensor& values, const Tensor& weights,
                   const CountOptions& options);

Counts CountSparse(const Tensor& indices, const Tensor& values, const Tensor& dense_shape,
                   const Tensor& weights, const CountOptions& options);

}  // namespace tfops
