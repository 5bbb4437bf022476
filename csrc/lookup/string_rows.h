// A row of strings as one byte string: every string but the last follows its 8-byte length.
// String values are stored this way, and so are a dense table's vector keys.
#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>

#include "base/bits.h"
#include "base/tensor.h"

namespace tfops {

// `width` is at least 1 in all three.
inline size_t PackedRowBytes(const Strings& strings, int64_t row, int64_t width) {
  return strings.Offset((row + 1) * width) - strings.Offset(row * width) +
         (width - 1) * sizeof(uint64_t);
}

inline void PackRow(const Strings& strings, int64_t row, int64_t width, char* out) {
  for (int64_t column = 0; column < width; ++column) {
    const std::string_view text = strings[row * width + column];
    if (column + 1 < width) {
      Store<uint64_t>(out, text.size());
      out += sizeof(uint64_t);
    }
    CopyShort(out, text.data(), text.size());
    out += text.size();
  }
}

inline void UnpackRow(std::string_view packed, int64_t width, StringsBuilder& out) {
  for (int64_t column = 0; column + 1 < width; ++column) {
    const auto length = Load<uint64_t>(packed.data());
    out.Append(packed.data() + sizeof(uint64_t), length);
    packed.remove_prefix(sizeof(uint64_t) + length);
  }
  out.Append(packed);
}

}  // namespace tfops
