// Transposes one square of elements.
#pragma once

#include <cstdint>

#include "base/cpu.h"

namespace tfops {

inline constexpr int64_t kTile = 8;

// The steps are from one row to the next.
template <class T>
void TurnTile(Portable, const T* from, int64_t from_step, T* to, int64_t to_step) {
  for (int64_t row = 0; row < kTile; ++row) {
    for (int64_t i = 0; i < kTile; ++i) to[row * to_step + i] = from[i * from_step + row];
  }
}

#if TFOPS_HAS_AVX2
TFOPS_AVX2 inline void TurnTile(Avx2, const uint64_t* from, int64_t from_step, uint64_t* to,
                                int64_t to_step) {
  TurnTile(Portable{}, from, from_step, to, to_step);
}

// Each register gets four columns of two rows, so the rest needs no move across its halves.
TFOPS_AVX2 inline void TurnTile(Avx2, const uint32_t* from, int64_t from_step, uint32_t* to,
                                int64_t to_step) {
  for (int64_t half = 0; half < 2; ++half, from += 4, to += 4 * to_step) {
    __m256 rows[4];
    for (int64_t i = 0; i < 4; ++i) {
      const float* const row = reinterpret_cast<const float*>(from + i * from_step);
      rows[i] = _mm256_set_m128(_mm_loadu_ps(row + 4 * from_step), _mm_loadu_ps(row));
    }
    const __m256 pairs[] = {
        _mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3]),
        _mm256_unpackhi_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[2], rows[3])};
    for (int64_t i = 0; i < 4; i += 2) {
      float* const row = reinterpret_cast<float*>(to + i * to_step);
      _mm256_storeu_ps(row, _mm256_shuffle_ps(pairs[i], pairs[i + 1], 0x44));
      _mm256_storeu_ps(row + to_step, _mm256_shuffle_ps(pairs[i], pairs[i + 1], 0xEE));
    }
  }
}
#endif

}  // namespace tfops
