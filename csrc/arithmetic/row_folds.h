// Folds consecutive elements into one. Each works in lanes, which get vector instructions, and
// costs less on a short row than a call of NumPy's loop does. The order depends only on the count.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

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

// These three combine floats, or vectors of them. A NaN stays.
struct Total {
  static constexpr float kStart = 0;
  template <class T>
  T operator()(T total, T each) const {
    return total + each;
  }
};

struct Largest {
  static constexpr float kStart = Lowest<float>();
  template <class T>
  T operator()(T best, T each) const {
    return ((each > best) | (each != each)) ? each : best;
  }
};

struct Smallest {
  static constexpr float kStart = Highest<float>();
  template <class T>
  T operator()(T best, T each) const {
    return ((each < best) | (each != each)) ? each : best;
  }
};

// Four floats, which every CPU that we run on holds in one register.
using Quad = float __attribute__((vector_size(16)));

inline Quad LoadQuad(const float* x) {
  Quad quad;
  std::memcpy(&quad, x, sizeof quad);
  return quad;
}

template <class Combine>
float FoldQuad(Quad x, Combine combine) {
  x = combine(x, Quad{x[2], x[3], x[2], x[3]});
  return combine(x, Quad{x[1], x[1], x[3], x[3]})[0];
}

// `count` is a multiple of kFoldLanes.
template <class T, class Combine>
[[gnu::noinline]] T FoldLongRow(const T* x, int64_t count, T start, Combine combine) {
  return WithBestIsa([=](auto) {
    T lanes[kFoldLanes];
    for (T& lane : lanes) lane = start;
    for (int64_t i = 0; i < count; i += kFoldLanes) {
#pragma GCC unroll 4  // Fully unrolled first, a choice between floats would stay scalar.
      for (int64_t lane = 0; lane < kFoldLanes; ++lane) {
        lanes[lane] = combine(lanes[lane], x[i + lane]);
      }
    }
    if constexpr (std::is_same_v<T, float>) {
      const auto pair = [&](int lane) {
        return combine(LoadQuad(lanes + lane), LoadQuad(lanes + lane + 16));
      };
      return FoldQuad(combine(combine(pair(0), pair(8)), combine(pair(4), pair(12))), combine);
    } else {
      for (int64_t width = kFoldLanes / 2; width > 0; width /= 2) {
        for (int64_t lane = 0; lane < width; ++lane) {
          lanes[lane] = combine(lanes[lane], lanes[lane + width]);
        }
      }
      return lanes[0];
    }
  });
}

template <class T, class Combine>
T FoldInLanes(const T* x, int64_t count, T start, Combine combine) {
  constexpr bool kHasQuads = std::is_same_v<T, float>;
  int64_t done = count < (kHasQuads ? 4 : 1) * kFoldLanes ? 0 : count / kFoldLanes * kFoldLanes;
  T total = done > 0 ? FoldLongRow(x, done, start, combine) : start;
  if constexpr (kHasQuads) {
    if (done + 8 <= count) {
      Quad even = {total, start, start, start}, odd = {start, start, start, start};
      for (; done + 8 <= count; done += 8) {
        even = combine(even, LoadQuad(x + done));
        odd = combine(odd, LoadQuad(x + done + 4));
      }
      total = FoldQuad(combine(even, odd), combine);
    }
    for (int left = count - done; left > 0; --left) {
      total = combine(total, x[count - left]);
      if (left > 7) __builtin_unreachable();  // So the compiler spends no code on a long loop.
    }
  } else {
    for (; done < count; ++done) total = combine(total, x[done]);
  }
  return total;
}

template <class T>
T SumOf(const T* x, int64_t count);

// Adding a long row by halves keeps the error small.
template <class T>
[[gnu::noinline]] T SumOfHalves(const T* x, int64_t count) {
  const int64_t half = count / 2 / kFoldLanes * kFoldLanes;
  return SumOf(x, half) + SumOf(x + half, count - half);
}

template <class T>
T SumOf(const T* x, int64_t count) {
  return count > 64 * kFoldLanes ? SumOfHalves(x, count) : FoldInLanes(x, count, T{0}, Total());
}

// Picks the larger or the smaller, and passes over a NaN.
template <bool kLargest>
struct Extreme {
  template <class T>
  T operator()(T best, T each) const {
    return (kLargest ? each > best : each < best) ? each : best;
  }
};

template <bool kLargest, class T>
T ExtremeOf(const T* x, int64_t count) {
  return FoldInLanes(x, count, kLargest ? Lowest<T>() : Highest<T>(), Extreme<kLargest>());
}

// FoldInLanes of four short rows, which share the steps across lanes.
template <class Combine>
Quad FoldFourRows(const float* x, int64_t width, float start, Combine combine) {
  Quad totals = {start, start, start, start};
  int64_t done = 0;
  if (width >= 8) {
    Quad even[] = {totals, totals, totals, totals}, odd[] = {totals, totals, totals, totals};
    for (; done + 8 <= width; done += 8) {
      for (int row = 0; row < 4; ++row) {
        even[row] = combine(even[row], LoadQuad(x + row * width + done));
        odd[row] = combine(odd[row], LoadQuad(x + row * width + done + 4));
      }
    }
    const auto halve = [&](int row) {
      const Quad a = combine(even[row], odd[row]), b = combine(even[row + 1], odd[row + 1]);
      return combine(Quad{a[0], a[1], b[0], b[1]}, Quad{a[2], a[3], b[2], b[3]});
    };
    const Quad a = halve(0), b = halve(2);
    totals = combine(Quad{a[0], a[2], b[0], b[2]}, Quad{a[1], a[3], b[1], b[3]});
  }
  for (; done < width; ++done) {
    const float* const column = x + done;
    totals = combine(totals, Quad{column[0], column[width], column[2 * width], column[3 * width]});
  }
  return totals;
}

// Folds each row of a matrix into one element.
template <class T, class Combine>
void FoldRows(const T* x, T* totals, int64_t rows, int64_t width, T start, Combine combine) {
  int64_t row = 0;
  if constexpr (std::is_same_v<T, float>) {
    for (; width < 4 * kFoldLanes && row + 4 <= rows; row += 4) {
      const Quad four = FoldFourRows(x + row * width, width, start, combine);
      std::memcpy(totals + row, &four, sizeof four);
    }
  }
  for (; row < rows; ++row) {
    if constexpr (std::is_same_v<Combine, Total>) {
      totals[row] = SumOf(x + row * width, width);
    } else {
      totals[row] = FoldInLanes(x + row * width, width, start, combine);
    }
  }
}

}  // namespace tfops
