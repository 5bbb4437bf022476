// The innermost loops of the float32 product on x86.
//
// A *tile* of the result, of up to 6 rows, stays in registers for a whole run of the depth. Each
// step broadcasts one element of each row of the left factor, which is read in place.
//
// The columns are cut into *strips* of 8 to 16. A *packed* right factor lies strip after strip,
// each as `depth` rows that are kStrip apart.
#pragma once

#include <algorithm>

#include "products/floats.h"

#define TFOPS_UNROLL _Pragma("GCC unroll 8")

namespace tfops {

inline constexpr int kTileRows = 6;
inline constexpr int64_t kStrip = 2 * kLanes;

// One run of the depth, for some columns.
struct TileBlock {
  int64_t depth, columns;
  Steps left;
  const float* b;
  int64_t b_step;
  bool is_packed;
  int64_t out_step;
  // The sums of this run so far, in rows of `columns`, if it has begun.
  const float* start = nullptr;
  bool is_first;  // Later runs add to the result.
  Finish finish;  // Nothing, unless this is the last run.
};

// Takes up to `widest` of the columns that remain, but never leaves under a vector.
inline int64_t NextWidth(int64_t remaining, int64_t widest) {
  if (remaining <= widest) return remaining;
  return std::min(widest, remaining - kLanes);
}

void MultiplyRows(Avx2, const TileBlock& block, const float* a, float* out, int64_t rows);
void MultiplyRows(Avx512, const TileBlock& block, const float* a, float* out, int64_t rows);

#if TFOPS_HAS_AVX2
TFOPS_FMA inline __m256i FirstLanes(int64_t count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
#endif

}  // namespace tfops
