#include "chains/rows.h"

#include "base/cpu.h"

namespace tfops {
namespace {

// A word full of copies of the element.
uint64_t Repeated(const char* element, int64_t size) {
  if (size == 4) return Load<uint32_t>(element) * 0x0000000100000001u;
  if (size == 1) return Load<uint8_t>(element) * 0x0101010101010101u;
  return size == 2 ? Load<uint16_t>(element) * 0x0001000100010001u : Load<uint64_t>(element);
}

// The last store overlaps the one before, which is harmless since both start at an element.
void FillRow(char* to, uint64_t word, int64_t bytes) {
  if (bytes >= 32) {
    typedef uint64_t Chunk __attribute__((vector_size(32), aligned(1), may_alias));
    const Chunk chunk = {word, word, word, word};
    for (int64_t at = 0; at < bytes - 32; at += 32) *reinterpret_cast<Chunk*>(to + at) = chunk;
    *reinterpret_cast<Chunk*>(to + bytes - 32) = chunk;
  } else if (bytes >= 8) {
    for (int64_t at = 0; at < bytes - 8; at += 8) Store(to + at, word);
    Store(to + bytes - 8, word);
  } else {
    CopyShort(to, reinterpret_cast<const char*>(&word), bytes & 7);
  }
}

}  // namespace

void CopyRows(char* to, const char* from, int64_t rows, int64_t bytes, int64_t stride) {
  WithBestIsa([&](auto) {
    const int64_t count = rows, length = bytes, step = stride;  // No store can change these.
    char* const first = to;
    const char* const source = from;
    for (int64_t row = 0; row < count; ++row)
      CopyRow(first + row * length, source + row * step, length);
  });
}

void SpreadRows(char* to, const char* from, int64_t rows, int64_t width, int64_t size) {
  WithBestIsa([&](auto) {
    const int64_t count = rows, length = width * size, step = size;
    char* const first = to;
    const char* const source = from;
    for (int64_t row = 0; row < count; ++row) {
      FillRow(first + row * length, Repeated(source + row * step, step), length);
    }
  });
}

void ReadRows(char* to, const char* from, int64_t size, const Walk<1>& walk, int64_t begin,
              int64_t end) {
  const bool repeats = walk.steps()[0] == 0;
  WithBestIsa([&](auto) {
    char* next = to;
    const char* const source = from;
    const int64_t element = size;
    walk.ForRows(begin, end, [&](int64_t, const auto& at, int64_t count) {
      const char* const first = source + at[0] * element;
      if (repeats) {
        FillRow(next, Repeated(first, element), count * element);
      } else {
        CopyRow(next, first, count * element);
      }
      next += count * element;
    });
  });
}

}  // namespace tfops
