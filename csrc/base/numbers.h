// Reads a number from text, as TensorFlow does and whatever the locale is.
//
// Spaces may surround it, and it may start with a plus. An integer is decimal and must fit. A float
// is whatever strtod reads: hexadecimal, "inf" and "nan" too, and an overflow gives infinity.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

#include "base/bits.h"

namespace tfops {

// For any of int32, int64, uint32, uint64, float and double.
template <class Number>
bool ParseAnyNumber(std::string_view text, Number& number);

// Returns false if the text is no such number. Short decimals, the common case, need no call.
template <class Number>
bool ParseNumber(std::string_view text, Number& number) {
  // So few digits are exact in a double, or fit in the integer.
  constexpr int kLongest = std::is_integral_v<Number> ? std::numeric_limits<Number>::digits10 : 15;
  const char* const end = text.data() + text.size();
  const bool negative = std::is_signed_v<Number> && !text.empty() && text[0] == '-';
  const char* at = text.data() + negative;
  if (at == end || end - at > kLongest) return ParseAnyNumber(text, number);

  uint64_t digits = 0;
  const auto read_digits = [&] {
    const char* const first = at;
    for (; at != end && static_cast<unsigned char>(*at - '0') < 10; ++at) {
      digits = 10 * digits + (*at - '0');
    }
    return at - first;
  };
  const bool has_whole_part = read_digits() > 0;
  if constexpr (std::is_integral_v<Number>) {
    if (at != end) return ParseAnyNumber(text, number);
    number = static_cast<Number>(negative ? 0 - digits : digits);
  } else {
    static constexpr double kPowers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                         1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    const int64_t places = at != end && *at == '.' ? (++at, read_digits()) : 0;
    if (at != end || !has_whole_part) return ParseAnyNumber(text, number);
    // Both operands are exact, so this is the nearest double. Rounding that to a float is right
    // too, unless it lies halfway between two floats.
    const double nearest = static_cast<int64_t>(digits) / kPowers[places];
    const bool is_halfway = (Load<uint64_t>(&nearest) & 0x1fffffff) == 0x10000000;
    if (std::is_same_v<Number, float> && is_halfway) return ParseAnyNumber(text, number);
    number = static_cast<Number>(negative ? -nearest : nearest);
  }
  return true;
}

}  // namespace tfops
