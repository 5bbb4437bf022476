#include "text/marks.h"

#include <array>
#include <cstring>

#include "arrays/walk.h"
#include "base/cpu.h"

namespace tfops {
namespace {

constexpr int kBlock = Marks::kBlock;

// A block of the text that is safe to load whole: the last one is copied into `spare`.
const char* WholeBlock(std::string_view text, int64_t number, char (&spare)[kBlock]) {
  const size_t first = number * kBlock;
  if (first + kBlock <= text.size()) return text.data() + first;
  std::memset(spare, 0, kBlock);
  CopyShort(spare, text.data() + first, text.size() - first);
  return spare;
}

uint64_t MarkBlock(Portable, const char* bytes, const ByteSet& members) {
  uint64_t bits = 0;
  for (int i = 0; i < kBlock; ++i) bits |= uint64_t{members.Has(bytes[i])} << i;
  return bits;
}

// Both forms may write anything to the rest of the 64 bytes at `to`.
void SelectBlock(Portable, const char* bytes, uint64_t bits, char* to) {
  for (int i = 0; i < kBlock; ++i) {
    *to = bytes[i];
    to += bits >> i & 1;
  }
}

#if TFOPS_HAS_AVX2
TFOPS_AVX2 uint64_t MarkBlock(Avx2, const char* bytes, const ByteSet& members) {
  const __m256i low_rows = _mm256_broadcastsi128_si256(Load<__m128i>(members.rows(0)));
  const __m256i high_rows = _mm256_broadcastsi128_si256(Load<__m128i>(members.rows(1)));
  const __m256i powers = _mm256_set1_epi64x(0x8040201008040201);
  uint64_t bits = 0;
  for (int at = 0; at < kBlock; at += 32) {
    const __m256i text = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes + at));
    // A shuffle gives 0 where the index has its top bit, so each byte reads one of the two tables.
    const __m256i row = _mm256_shuffle_epi8(low_rows, text) |
                        _mm256_shuffle_epi8(high_rows, text ^ _mm256_set1_epi8(-128));
    const __m256i bit =
        _mm256_shuffle_epi8(powers, _mm256_srli_epi16(text, 4) & _mm256_set1_epi8(7));
    const uint32_t found = _mm256_movemask_epi8(_mm256_cmpeq_epi8(row & bit, bit));
    bits |= uint64_t{found} << at;
  }
  return bits;
}

// For each 8 marks, the shuffle that moves the marked bytes to the front.
constexpr std::array<uint64_t, 256> kShuffles = [] {
  std::array<uint64_t, 256> shuffles{};
  for (int marks = 0; marks < 256; ++marks) {
    for (int i = 7; i >= 0; --i) {
      if (marks >> i & 1) shuffles[marks] = shuffles[marks] << 8 | i;
    }
  }
  return shuffles;
}();

TFOPS_AVX2 void SelectBlock(Avx2, const char* bytes, uint64_t bits, char* to) {
  for (int at = 0; at < kBlock; at += 8) {
    const uint8_t marks = bits >> at;
    const __m128i text = _mm_cvtsi64_si128(Load<int64_t>(bytes + at));
    Store(to, _mm_cvtsi128_si64(_mm_shuffle_epi8(text, _mm_cvtsi64_si128(kShuffles[marks]))));
    to += __builtin_popcount(marks);
  }
}
#endif

}  // namespace

ByteSet ByteSet::Complement() const {
  ByteSet others = *this;
  for (auto& half : others.rows_) {
    for (uint8_t& row : half) row = ~row;
  }
  return others;
}

Marks::Marks(int64_t size) : size_(size), blocks_(block_count() + 1) {}

Marks::Marks(std::string_view text, const ByteSet& members) : Marks(text.size()) {
  ForPieces(block_count(), kBlock / 4, [&](int64_t begin, int64_t end) {
    WithBestIsa([&, members](auto isa) {
      char spare[kBlock];
      for (int64_t n = begin; n < end; ++n) {
        block(n) = MarkBlock(isa, WholeBlock(text, n, spare), members);
      }
    });
  });
  block(size_ / kBlock) &= (uint64_t{1} << size_ % kBlock) - 1;
}

int64_t Marks::Count() {
  return WithBestIsa([blocks = blocks_.data(), count = block_count()](auto) {
    int64_t total = 0;
    for (int64_t n = 0; n < count; ++n) {
      blocks[n].before = total;
      total += __builtin_popcountll(blocks[n].bits);
    }
    return blocks[count].before = total;
  });
}

Buffer Marks::Select(std::string_view text) const {
  Buffer selected(BeforeBlock(block_count()) + StringsBuilder::kPadding);
  ForPieces(block_count(), kBlock / 2, [&](int64_t begin, int64_t end) {
    WithBestIsa([=, blocks = blocks_.data(), to = selected.data()](auto isa) {
      char spare[kBlock], last[kBlock];
      const int64_t limit = blocks[end].before;  // What follows is another thread's.
      for (int64_t n = begin; n < end; ++n) {
        const auto [bits, before] = blocks[n];
        const bool has_room = before + kBlock <= limit;
        SelectBlock(isa, WholeBlock(text, n, spare), bits, has_room ? to + before : last);
        if (!has_room) std::memcpy(to + before, last, __builtin_popcountll(bits));
      }
    });
  });
  return selected;
}

void RankStrings(const Marks& marks, const Tensor& strings, int64_t* ranks) {
  ForPieces(strings.size() + 1, 2, [&](int64_t begin, int64_t end) {
    WithBestIsa([&, source = strings.strings()](auto) {
      const int64_t first = source.Offset(0);
      for (int64_t i = begin; i < end; ++i) ranks[i] = marks.Rank(source.Offset(i) - first);
    });
  });
}

}  // namespace tfops
