// Counts rows of values, whichever op described them.
#pragma once

#include <cstdint>

#include "base/tensor.h"
#include "count/count.h"

namespace tfops {

// Consecutive runs of the values. Empty rows may be left out.
struct Rows {
  static constexpr int64_t kNoRowAxis = -1;

  static Rows Flat(int64_t length) { return {1, kNoRowAxis, nullptr, length, nullptr}; }

  int64_t Start(int64_t run) const { return splits != nullptr ? splits[run] : run * length; }
  int64_t Number(int64_t run) const { return numbers != nullptr ? numbers[run] : run; }

  int64_t count;
  int64_t height;         // The result's first dimension.
  const int64_t* splits;  // count + 1 starts, or null if every run has `length` values.
  int64_t length;
  const int64_t* numbers;  // Each run's row in the result, or null for 0, 1, 2, ...
};

// Dtypes and shapes have been checked.
Counts CountRows(const Rows& rows, const Tensor& values, const Tensor& weights,
                 const CountOptions& options);

void RefuseNegative(const Tensor& values);

}  // namespace tfops
