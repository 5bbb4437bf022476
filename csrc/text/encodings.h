// The encodings of text. Each has `Read`, as ReadUtf8, and those of Unicode have `Write`.
#pragma once

#include "base/bits.h"
#include "text/utf8.h"

namespace tfops {

struct Utf8 {
  static constexpr bool kExtendsAscii = true;
  static Character Read(const char* at, const char* end) { return ReadUtf8(at, end); }
  static int Write(uint32_t point, char* to) { return WriteUtf8(point, to); }
};

// ASCII and Latin-1, whose bytes are the code points under `limit`.
template <int limit>
struct OneByte {
  static constexpr bool kExtendsAscii = true;
  static Character Read(const char* at, const char*) {
    const uint8_t byte = *at;
    return {byte < limit ? byte : kMalformed, 1};
  }
};

template <bool big_endian>
struct Utf16 {
  static constexpr bool kExtendsAscii = false;
  static uint16_t Ordered(uint16_t unit) { return big_endian ? __builtin_bswap16(unit) : unit; }

  static Character Read(const char* at, const char* end) {
    if (end - at < 2) return {kMalformed, 1};
    const uint16_t first = Ordered(Load<uint16_t>(at));
    if (!IsSurrogate(first)) return {first, 2};
    if (first >= 0xdc00) return {kMalformed, 2};
    if (end - at < 4) return {kMalformed, static_cast<int>(end - at)};
    const uint16_t second = Ordered(Load<uint16_t>(at + 2));
    if (!IsSurrogate(second) || second < 0xdc00) return {kMalformed, 2};
    return {0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff)), 4};
  }

  static int Write(uint32_t point, char* to) {
    if (point < 0x10000) return Store(to, Ordered(point)), 2;
    Store(to, Ordered(0xd800 | (point - 0x10000) >> 10));
    Store(to + 2, Ordered(0xdc00 | (point & 0x3ff)));
    return 4;
  }
};

template <bool big_endian>
struct Utf32 {
  static constexpr bool kExtendsAscii = false;
  static uint32_t Ordered(uint32_t unit) { return big_endian ? __builtin_bswap32(unit) : unit; }

  static Character Read(const char* at, const char* end) {
    if (end - at < 4) return {kMalformed, static_cast<int>(end - at)};
    const uint32_t point = Ordered(Load<uint32_t>(at));
    return {IsCharacter(point) ? static_cast<int32_t>(point) : kMalformed, 4};
  }

  static int Write(uint32_t point, char* to) { return Store(to, Ordered(point)), 4; }
};

}  // namespace tfops
