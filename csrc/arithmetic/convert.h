// What Cast does to one element.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace tfops {

// A byte that counts as true unless it is zero, which C++'s bool may not be asked to hold.
struct Truth {
  uint8_t byte;
};

template <class To, class From>
To Convert(From value) {
  if constexpr (std::is_same_v<From, Truth>) {
    return Convert<To>(static_cast<uint8_t>(value.byte != 0));
  } else if constexpr (std::is_same_v<To, Truth>) {
    return {value != 0};
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Whole = std::conditional_t<sizeof(To) == 8 || std::is_same_v<To, uint32_t>, int64_t, int>;
    constexpr From kLowest = std::numeric_limits<Whole>::min();
    if constexpr (std::is_same_v<To, uint64_t>) {
      if (value >= -kLowest && value < -2 * kLowest) return static_cast<uint64_t>(value);
    }
    return static_cast<To>(static_cast<Whole>(std::abs(value) < -kLowest ? value : kLowest));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace tfops
