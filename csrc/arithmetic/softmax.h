#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "arithmetic/row_folds.h"

namespace tfops {

// Softmax of each row, or its logarithm. Short rows share one call of exp(elements, count), which
// works in place.
template <bool kIsLog, class T, class Exp>
void NormalizeRows(const Exp& exp, const T* __restrict from, T* __restrict to, int64_t rows,
                   int64_t width) {
  constexpr int64_t kMostRows = 256, kMostElements = 2048;
  const int64_t group = std::clamp<int64_t>(kMostElements / width, 1, kMostRows);
  T peaks[kMostRows], totals[kMostRows];
  for (; rows > 0; rows -= group) {
    const int64_t count = std::min(group, rows);
    for (int64_t row = 0; row < count; ++row)
      peaks[row] = ExtremeOf<true>(from + row * width, width);
    for (int64_t row = 0; row < count; ++row) {
      for (int64_t i = row * width; i < (row + 1) * width; ++i) to[i] = from[i] - peaks[row];
    }
    exp(to, count * width);
    for (int64_t row = 0; row < count; ++row) totals[row] = SumOf(to + row * width, width);
    for (int64_t row = 0; row < count; ++row) {
      totals[row] = kIsLog ? std::log(totals[row]) : 1 / totals[row];
    }
    for (int64_t row = 0; row < count; ++row, from += width, to += width) {
      for (int64_t i = 0; i < width; ++i) {
        to[i] = kIsLog ? from[i] - peaks[row] - totals[row] : to[i] * totals[row];
      }
    }
  }
}

}  // namespace tfops
