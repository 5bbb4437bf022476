#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "arithmetic/row_folds.h"

namespace tfops {

// A plain loop would spend more on choosing its vector code than on a short row.
template <class Body>
void ForShortRow(int64_t width, const Body& body) {
  int64_t i = 0;
  for (; i + 8 <= width; i += 8) {
#pragma GCC unroll 1
    for (int lane = 0; lane < 8; ++lane) body(i + lane);
  }
  for (int lane = 0; lane < (width & 7); ++lane) body(i + lane);
}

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
    FoldRows(from, peaks, count, width, Lowest<T>(), Extreme<true>());
    for (int64_t row = 0; row < count; ++row) {
      const T peak = peaks[row];
      ForShortRow(width, [&](int64_t i) { to[row * width + i] = from[row * width + i] - peak; });
    }
    exp(to, count * width);
    FoldRows(to, totals, count, width, T{0}, Total());
    for (int64_t row = 0; row < count; ++row) {
      totals[row] = kIsLog ? std::log(totals[row]) : 1 / totals[row];
    }
    for (int64_t row = 0; row < count; ++row, from += width, to += width) {
      const T peak = peaks[row], total = totals[row];
      ForShortRow(width,
                  [&](int64_t i) { to[i] = kIsLog ? from[i] - peak - total : to[i] * total; });
    }
  }
}

}  // namespace tfops
