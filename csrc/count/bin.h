// A value of a row, with its total.
#pragma once

#include <cstdint>
#include <type_traits>

namespace tfops {

// The Weight of a count.
struct Unweighted {};

template <class Weight>
inline constexpr bool kIsWeighted = !std::is_same_v<Weight, Unweighted>;

template <class Weight>
using SumOf = std::conditional_t<!kIsWeighted<Weight>, int64_t,
                                 std::conditional_t<std::is_integral_v<Weight>, __int128, double>>;

template <class Sum>
struct Bin {
  int64_t value;
  Sum sum;
};

// A negative value lands above every cutoff.
inline uint64_t Widen(int64_t value) { return value; }

}  // namespace tfops
