#pragma once

#include <cstdint>
#include <cstring>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void*) == 8,
              "tfops needs a 64-bit little-endian platform");

#define TFOPS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

namespace tfops {

// Load and Store take any alignment.
template <class T>
T Load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void Store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

// Up to 7 bytes as a zero-extended little-endian word.
inline uint64_t LoadPartial(const char* from, size_t size) {
  if (size >= 4) {
    return Load<uint32_t>(from) | uint64_t{Load<uint32_t>(from + size - 4)} << 8 * (size - 4);
  }
  const auto byte = [&](size_t index) {
    return uint64_t{Load<uint8_t>(from + index)} << 8 * index;
  };
  return size == 0 ? 0 : byte(0) | byte(size / 2) | byte(size - 1);
}

// memcpy without the call, for the few bytes that a typical token has.
inline void CopyShort(char* to, const char* from, size_t size) {
  if (size > 16) {
    std::memcpy(to, from, size);
  } else if (size >= 8) {
    Store(to, Load<uint64_t>(from));
    Store(to + size - 8, Load<uint64_t>(from + size - 8));
  } else if (size >= 4) {
    Store(to, Load<uint32_t>(from));
    Store(to + size - 4, Load<uint32_t>(from + size - 4));
  } else if (size > 0) {
    to[0] = from[0];
    to[size / 2] = from[size / 2];
    to[size - 1] = from[size - 1];
  }
}

// GCC takes a function that only prefetches for one with no effect, and drops the calls to it that
// it has not yet inlined. The empty asm is an effect.
inline void Prefetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

// `count` is from 1 to 63.
inline uint64_t RotateRight(uint64_t bits, int count) {
  return bits >> count | bits << (64 - count);
}

// The number of bits needed to write `value`.
inline int BitWidth(uint64_t value) { return value == 0 ? 0 : 64 - __builtin_clzll(value); }

inline uint64_t RoundUp(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// `condition ? yes : no` for conditions that a branch predictor cannot learn.
inline uint64_t Select(bool condition, uint64_t yes, uint64_t no) {
  return no ^ ((yes ^ no) & (0 - uint64_t{condition}));
}

}  // namespace tfops
