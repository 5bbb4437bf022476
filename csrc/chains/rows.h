// Lays out the rows of a block, so that one loop can run over all of them however short they are.
#pragma once

#include <cstdint>
#include <cstring>

#include "arrays/walk.h"
#include "base/bits.h"

namespace tfops {

// memcpy without the call, unless the row is long.
inline void CopyRow(char* to, const char* from, int64_t bytes) {
  if (bytes <= 16 || bytes > 512) return CopyShort(to, from, bytes);
  if (bytes < 32) {
    std::memcpy(to, from, 16);
    std::memcpy(to + bytes - 16, from + bytes - 16, 16);
    return;
  }
  typedef char Chunk __attribute__((vector_size(32), aligned(1), may_alias));
  const auto copy = [=](int64_t at) {
    *reinterpret_cast<Chunk*>(to + at) = *reinterpret_cast<const Chunk*>(from + at);
  };
  for (int64_t at = 0; at < bytes - 32; at += 32) copy(at);
  copy(bytes - 32);
}

// Takes the first `bytes` of each row, where rows start `stride` bytes apart.
void CopyRows(char* to, const char* from, int64_t rows, int64_t bytes, int64_t stride);

// Writes each of `rows` elements `width` times. Their `size` is 1, 2, 4 or 8 bytes.
void SpreadRows(char* to, const char* from, int64_t rows, int64_t width, int64_t size);

// Writes the elements [begin, end) that a walk visits, whose rows have the step 0 or 1.
// The size is as above.
void ReadRows(char* to, const char* from, int64_t size, const Walk<1>& walk, int64_t begin,
              int64_t end);

}  // namespace tfops
