// Code points: their UTF-8 form, and sets of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/shape.h"

namespace tfops {

inline constexpr int32_t kLastCodePoint = 0x10ffff;
inline constexpr int32_t kReplacementCharacter = 0xfffd;
inline constexpr int32_t kMalformed = -1;

inline bool IsAscii(uint64_t bytes) { return (bytes & 0x8080808080808080) == 0; }
inline bool IsContinuation(char byte) { return (byte & 0xc0) == 0x80; }
inline bool IsSurrogate(uint32_t point) { return point >= 0xd800 && point < 0xe000; }
inline bool IsCharacter(uint32_t point) { return point <= kLastCodePoint && !IsSurrogate(point); }

struct Character {
  int32_t point;  // Or kMalformed.
  int size;       // In bytes, at least 1.
};

// Reads the character at `at`, which is before `end`. A malformed one takes as many bytes as could
// have begun a character, as the Unicode standard recommends.
inline Character ReadUtf8(const char* at, const char* end) {
  const uint8_t lead = *at;
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xc2 || lead > 0xf4) return {kMalformed, 1};
  const int size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates, and what is past U+10FFFF.
  uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  int32_t point = lead & (0x7f >> size);
  for (int i = 1; i < size; ++i, lowest = 0x80, highest = 0xbf) {
    const uint8_t byte = i < end - at ? at[i] : 0;
    if (byte < lowest || byte > highest) return {kMalformed, i};
    point = point << 6 | (byte & 0x3f);
  }
  return {point, size};
}

// Returns the number of bytes written, at most 4.
inline int WriteUtf8(uint32_t point, char* to) {
  if (point < 0x80) return *to = point, 1;
  const int size = point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
  for (int i = size - 1; i > 0; --i, point >>= 6) to[i] = 0x80 | (point & 0x3f);
  *to = 0xff00 >> size | point;
  return size;
}

class CodePointSet {
 public:
  // `bounds` ascend: the first member of each run, and then the point after its last.
  explicit CodePointSet(const Shape& bounds) : bounds_(bounds.begin(), bounds.end()) {
    for (size_t i = 0; i + 1 < bounds.size(); i += 2) {
      const int64_t end = std::min<int64_t>(bounds[i + 1], kCommon);
      for (int64_t point = bounds[i]; point < end; ++point) common_[point] = true;
    }
  }

  bool Has(uint32_t point) const {
    if (point < kCommon) return common_[point];
    return (std::upper_bound(bounds_.begin(), bounds_.end(), point) - bounds_.begin()) % 2 == 1;
  }

 private:
  static constexpr uint32_t kCommon = 0x10000;

  std::vector<uint32_t> bounds_;
  std::vector<bool> common_ = std::vector<bool>(kCommon);
};

}  // namespace tfops
