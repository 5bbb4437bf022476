#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace tfops {

// An element and its place as one unsigned number, which is larger for the better element.
template <class T>
struct Candidate {
  using Word = std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t>;
  using Number = std::conditional_t<sizeof(T) <= 4, uint64_t, __uint128_t>;
  static constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);

  static Number Of(T x, uint32_t place) { return Number{Key(x)} << 32 | uint32_t{~place}; }
  static uint32_t Place(Number number) { return ~static_cast<uint32_t>(number); }

  static Word Key(T x) {
    if constexpr (std::is_floating_point_v<T>) {
      const T signless_zero = x + 0;
      Word bits;
      std::memcpy(&bits, &signless_zero, sizeof bits);
      return x != x ? 0 : bits & kSign ? ~bits : bits | kSign;
    } else {
      return std::is_signed_v<T> ? static_cast<Word>(x) ^ kSign : x;
    }
  }
};

}  // namespace tfops
