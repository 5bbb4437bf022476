// One bit for each byte of a batch of strings.
//
// The strings of a tensor lie end to end, so they are scanned as one text, 64 bytes at a time and
// with no branch on what the bytes are. With the number of marks before each block, the place of
// any byte in a result is one popcount away, and so any part of the result can be written alone.
//
//   text    "to be " "or"        rank(6) is 4: the second string starts at byte 4 of "tobeor"
//   marks    110110   11
//
// Threads   Another thread may rewrite the text. Sizes and places come from the marks alone.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/memory.h"
#include "base/tensor.h"

namespace tfops {

// The bytes of all the strings of a tensor.
inline std::string_view AllBytes(const Tensor& strings) {
  const int64_t first = strings.strings().Offset(0);
  const int64_t size = strings.strings().Offset(strings.size()) - first;
  return {strings.strings().bytes + first, static_cast<size_t>(size)};
}

class ByteSet {
 public:
  constexpr ByteSet() = default;
  constexpr explicit ByteSet(std::string_view members) {
    for (const char member : members) Add(member);
  }

  constexpr void Add(uint8_t byte) { rows_[byte >> 7][byte & 15] |= 1 << (byte >> 4 & 7); }
  bool Has(uint8_t byte) const { return rows_[byte >> 7][byte & 15] >> (byte >> 4 & 7) & 1; }
  ByteSet Complement() const;
  // For the bytes under 128 or the others: by low nibble, one bit for each high nibble.
  const uint8_t* rows(int half) const { return rows_[half]; }

 private:
  uint8_t rows_[2][16] = {};
};

inline constexpr ByteSet kWhitespace(" \t\n\v\f\r");

class Marks {
 public:
  static constexpr int kBlock = 64;

  explicit Marks(int64_t size);  // The caller fills the blocks.
  Marks(std::string_view text, const ByteSet& members);

  // There is always a block for the position `size`. Bits from there on are 0.
  int64_t block_count() const { return size_ / kBlock + 1; }
  uint64_t& block(int64_t number) const { return blocks_[number].bits; }
  bool Has(size_t at) const { return block(at / kBlock) >> at % kBlock & 1; }
  void Set(size_t at, bool marked) { block(at / kBlock) |= uint64_t{marked} << at % kBlock; }

  // The first marked position in [at, end), or `end`.
  int64_t Next(int64_t at, int64_t end) const { return Find(at, end, 0); }
  int64_t NextUnmarked(int64_t at, int64_t end) const { return Find(at, end, ~uint64_t{0}); }

  // Call this before the three below. Returns the number of marks.
  int64_t Count();
  int64_t BeforeBlock(int64_t number) const { return blocks_[number].before; }
  int64_t Rank(size_t at) const {
    const Block& found = blocks_[at / kBlock];
    return found.before + __builtin_popcountll(found.bits & ((uint64_t{1} << at % kBlock) - 1));
  }
  // The marked bytes, followed by the padding of a string tensor.
  Buffer Select(std::string_view text) const;

 private:
  struct Block {
    uint64_t bits;
    int64_t before;
  };

  int64_t Find(int64_t at, int64_t end, uint64_t flip) const {
    for (; at < end; at = (at | (kBlock - 1)) + 1) {
      const uint64_t rest = (block(size_t(at) / kBlock) ^ flip) >> size_t(at) % kBlock;
      if (rest != 0) return std::min(end, at + __builtin_ctzll(rest));
    }
    return end;
  }

  int64_t size_;
  Scratch<Block> blocks_;
};

// Writes, for each string and for the end of the last, the number of marks before it.
void RankStrings(const Marks& marks, const Tensor& strings, int64_t* ranks);

}  // namespace tfops
