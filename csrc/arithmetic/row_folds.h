// Folds consecutive elements into one. Each works in 32 lanes, which get vector instructions, and
// costs less on a short row than a call of NumPy's loop does.
#pragma once

#include <cstdint>
#include <limits>

#include "base/cpu.h"

namespace tfops {

inline constexpr int64_t kFoldLanes = 32;

template <class T>
constexpr T Lowest() {
  using Limits = std::numeric_limits<T>;
  return Limits::has_infinity ? -Limits::infinity() : Limits::min();
}

template <class T>
constexpr T Highest() {
  using Limits = std::numeric_limits<T>;
  return Limits::has_infinity ? Limits::infinity() : Limits::max();
}

template <class T, class Combine>
T FoldInLanes(const T* x, int64_t count, T start, Combine combine) {
  const int64_t whole = count / kFoldLanes * kFoldLanes;
  T total = start;
  if (whole > 0) {
    total = WithBestIsa([=](auto) {
      T lanes[kFoldLanes];
      for (T& lane : lanes) lane = start;
      for (int64_t i = 0; i < whole; i += kFoldLanes) {
#pragma GCC unroll 4  // Fully unrolled first, a choice between floats would stay scalar.
        for (int64_t lane = 0; lane < kFoldLanes; ++lane) {
          lanes[lane] = combine(lanes[lane], x[i + lane]);
        }
      }
      for (int64_t width = kFoldLanes / 2; width > 0; width /= 2) {
        for (int64_t lane = 0; lane < width; ++lane) {
          lanes[lane] = combine(lanes[lane], lanes[lane + width]);
        }
      }
      return lanes[0];
    });
  }
  for (int64_t i = whole; i < count; ++i) total = combine(total, x[i]);
  return total;
}

// Adds a long row by halves, which keeps the error small.
template <class T>
T SumOf(const T* x, int64_t count) {
  if (count > 64 * kFoldLanes) {
    const int64_t half = count / 2 / kFoldLanes * kFoldLanes;
    return SumOf(x, half) + SumOf(x + half, count - half);
  }
  return FoldInLanes(x, count, T{0}, [](T total, T each) { return total + each; });
}

// The largest or the smallest element that is not NaN.
template <bool kLargest, class T>
T ExtremeOf(const T* x, int64_t count) {
  return FoldInLanes(x, count, kLargest ? Lowest<T>() : Highest<T>(), [](T best, T each) {
    return (kLargest ? each > best : each < best) ? each : best;
  });
}

}  // namespace tfops
