// A strip takes two vectors. The second ends where the strip ends, and so may overlap the first.
// Only a result of under 8 columns needs masks.
#include "products/tiles.h"

#if TFOPS_HAS_AVX2
namespace tfops {
namespace {

template <bool kIsMasked>
TFOPS_FMA inline __m256 Load(const float* from, __m256i mask) {
  return kIsMasked ? _mm256_maskload_ps(from, mask) : _mm256_loadu_ps(from);
}

// `b` and `out` point to the tile's first column, which is `column` of the block.
template <int kRows, int kVectors, bool kIsMasked = false>
[[gnu::always_inline]] TFOPS_FMA inline void MultiplyTile(const TileBlock& block, const float* a,
                                                          const float* b, const float* start,
                                                          float* out, int64_t column,
                                                          int64_t width) {
  const __m256i mask = FirstLanes(width);
  int64_t at[kVectors];
  TFOPS_UNROLL for (int v = 0; v < kVectors; ++v) at[v] = v * kLanes;
  if (kVectors > 1) at[kVectors - 1] = width - kLanes;

  __m256 sums[kRows][kVectors];
  const auto each = [&](auto visit) TFOPS_FMA {
    TFOPS_UNROLL for (int r = 0; r < kRows; ++r) {
      TFOPS_UNROLL for (int v = 0; v < kVectors; ++v) {
        visit(sums[r][v], out + r * block.out_step + at[v], column + at[v]);
      }
    }
  };
  each([](__m256& sum, float*, int64_t) TFOPS_FMA { sum = _mm256_setzero_ps(); });
  if (start != nullptr) {
    TFOPS_UNROLL for (int r = 0; r < kRows; ++r) {
      TFOPS_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = Load<kIsMasked>(start + r * block.columns + column + at[v], mask);
      }
    }
  }
  const Steps left = block.left;
  const int64_t b_step = block.b_step;
  int64_t terms = block.depth;
  do {
    __m256 ys[kVectors];
    TFOPS_UNROLL for (int v = 0; v < kVectors; ++v) ys[v] = Load<kIsMasked>(b + at[v], mask);
    TFOPS_UNROLL for (int r = 0; r < kRows; ++r) {
      const __m256 x = _mm256_set1_ps(a[r * left.row]);
      TFOPS_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = _mm256_fmadd_ps(x, ys[v], sums[r][v]);
      }
    }
    a += left.column;
    b += b_step;
  } while (--terms > 0);

  if (!block.is_first) {
    each([&](__m256& sum, float* to, int64_t) TFOPS_FMA { sum += Load<kIsMasked>(to, mask); });
  }
  if (const float* const bias = block.finish.bias) {
    each([&](__m256& sum, float*, int64_t i) TFOPS_FMA { sum += Load<kIsMasked>(bias + i, mask); });
  }
  if (block.finish.relu) {
    each([](__m256& sum, float*, int64_t) TFOPS_FMA { sum = _mm256_max_ps(__m256{}, sum); });
  }
  each([&](__m256& sum, float* to, int64_t) TFOPS_FMA {
    kIsMasked ? _mm256_maskstore_ps(to, mask, sum) : _mm256_storeu_ps(to, sum);
  });
}

// Multiplies the rows in [first, last), in bands of kRows.
template <int kRows>
[[gnu::flatten]] TFOPS_FMA void MultiplyBands(const TileBlock& given, const float* all_a,
                                              float* all_out, int64_t first, int64_t last) {
  const TileBlock block = given;  // Which no store to the result can change.
  for (int64_t row = first; row < last; row += kRows) {
    const float* const a = all_a + row * block.left.row;
    const float* const start = block.start == nullptr ? nullptr : block.start + row * block.columns;
    float* const out = all_out + row * block.out_step;
    const float* b = block.b;
    if (block.columns < kLanes) {
      MultiplyTile<kRows, 1, true>(block, a, b, start, out, 0, block.columns);
      continue;
    }
    int64_t column = 0;
    if constexpr (kRows <= 3) {
      // Few rows need wide tiles, to have enough sums under way at once.
      constexpr int kVectors = kRows == 1 ? 8 : 4;
      constexpr int64_t kWide = kVectors * kLanes;
      for (; !block.is_packed && NextWidth(block.columns - column, kWide) == kWide;
           column += kWide, b += kWide) {
        MultiplyTile<kRows, kVectors>(block, a, b, start, out + column, column, kWide);
      }
    }
    while (column < block.columns) {
      const int64_t width = NextWidth(block.columns - column, kStrip);
      if (width == kLanes) {
        MultiplyTile<kRows, 1>(block, a, b, start, out + column, column, width);
      } else {
        MultiplyTile<kRows, 2>(block, a, b, start, out + column, column, width);
      }
      column += width;
      b += block.is_packed ? block.depth * kStrip : width;
    }
  }
}

}  // namespace

void MultiplyRows(Avx2, const TileBlock& block, const float* a, float* out, int64_t rows) {
  static constexpr decltype(&MultiplyBands<1>) kShortBands[] = {
      MultiplyBands<1>, MultiplyBands<2>, MultiplyBands<3>, MultiplyBands<4>, MultiplyBands<5>};
  const int64_t rest = rows % kTileRows, whole = rows - rest;
  if (whole > 0) MultiplyBands<kTileRows>(block, a, out, 0, whole);
  if (rest > 0) kShortBands[rest - 1](block, a, out, whole, rows);
}

}  // namespace tfops
#endif
