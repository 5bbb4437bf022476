// Copying rows of floats that lie anywhere in memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "base/bits.h"
#include "base/cpu.h"
#include "base/tensor.h"
#include "base/thread_pool.h"

namespace tfops {

inline constexpr int64_t kRowsAhead = 12;

// The hardware follows a longer row by itself.
inline void PrefetchRow(const float* row, int64_t width) {
  const int64_t reach = std::min<int64_t>(width, 128);
  for (int64_t column = 0; column < reach; column += 16) Prefetch(row + column);
  Prefetch(row + reach - 1);
}

// memcpy without the call, which costs as much as copying a typical row.
inline void CopyRow(float* to, const float* from, int64_t width) {
  if (width < 8 || width > 256) {
    std::memcpy(to, from, width * sizeof(float));
    return;
  }
  for (int64_t column = 0; column + 8 < width; column += 8) {
    std::memcpy(to + column, from + column, 8 * sizeof(float));
    asm("");  // Keeps the loop from becoming a call again.
  }
  std::memcpy(to + width - 8, from + width - 8, 8 * sizeof(float));
}

// Calls body(begin, end) on the pool, for ranges that are worth a task each.
template <class Body>
void ForRowRanges(int64_t count, int64_t width, const Body& body) {
  ParallelRanges(count, std::max<int64_t>(1, (1 << 16) / (width + 16)), body);
}

// Copies source(i) to row i of `out`, for i in [begin, end). A null source is skipped.
template <class Source>
void CopyRowRange(float* out, int64_t begin, int64_t end, int64_t width, Source source) {
  WithBestIsa([=](auto) {
    for (int64_t i = begin; i < end; ++i) {
      if (i + kRowsAhead < end) {
        if (const float* ahead = source(i + kRowsAhead)) PrefetchRow(ahead, width);
      }
      if (const float* row = source(i)) CopyRow(out + i * width, row, width);
    }
  });
}

// Row places[i] of the float32 matrices `parts` laid end to end, as places.shape + [width].
Tensor StitchRows(const std::vector<const Tensor*>& parts, const Tensor& places, int64_t width);

}  // namespace tfops
