// A strip takes one vector, under a mask, and a tile has up to four strips.
#include "products/tiles.h"

#if TFOPS_HAS_AVX2
namespace tfops {
namespace {

constexpr int kTileStrips = 4;

// `b` points to the tile's first strip, which starts at `column` of the block. A tile that kIsWhole
// has no narrow strip.
template <int kRows, int kStrips, bool kIsWhole>
[[gnu::always_inline]] TFOPS_AVX512 inline void MultiplyTile(const TileBlock& block, const float* a,
                                                             const float* b, const float* start,
                                                             float* out, int64_t column) {
  int64_t columns[kStrips], at[kStrips];
  __mmask16 masks[kStrips];
  int64_t next = column;
  TFOPS_UNROLL for (int s = 0; s < kStrips; ++s) {
    const int64_t width = kIsWhole ? kStrip : NextWidth(block.columns - next, kStrip);
    columns[s] = next;
    at[s] = block.is_packed ? s * block.depth * kStrip : next - column;
    masks[s] = (1 << width) - 1;
    next += width;
  }
  const auto load = [&](const float* from, int s) TFOPS_AVX512 {
    return kIsWhole ? _mm512_loadu_ps(from) : _mm512_maskz_loadu_ps(masks[s], from);
  };
  __m512 sums[kRows][kStrips];
  const auto each = [&](auto visit) TFOPS_AVX512 {
    TFOPS_UNROLL for (int r = 0; r < kRows; ++r) {
      TFOPS_UNROLL for (int s = 0; s < kStrips; ++s) visit(sums[r][s], r, s);
    }
  };
  each([](__m512& sum, int, int) TFOPS_AVX512 { sum = _mm512_setzero_ps(); });
  if (start != nullptr) {
    each([&](__m512& sum, int r, int s)
             TFOPS_AVX512 { sum = load(start + r * block.columns + columns[s], s); });
  }
  const Steps left = block.left;
  const int64_t b_step = block.b_step;
  int64_t terms = block.depth;
  do {
    __m512 ys[kStrips];
    TFOPS_UNROLL for (int s = 0; s < kStrips; ++s) ys[s] = load(b + at[s], s);
    each([&](__m512& sum, int r, int s)
             TFOPS_AVX512 { sum = _mm512_fmadd_ps(_mm512_set1_ps(a[r * left.row]), ys[s], sum); });
    a += left.column;
    b += b_step;
  } while (--terms > 0);

  const float* const bias = block.finish.bias;
  each([&](__m512& sum, int r, int s) TFOPS_AVX512 {
    float* const to = out + r * block.out_step + columns[s];
    if (!block.is_first) sum += load(to, s);
    if (bias != nullptr) sum += load(bias + columns[s], s);
    if (block.finish.relu) sum = _mm512_maskz_max_ps(masks[s], __m512{}, sum);
    _mm512_mask_storeu_ps(to, masks[s], sum);
  });
}

// Multiplies the rows in [first, last), in bands of kRows.
template <int kRows>
[[gnu::flatten]] TFOPS_AVX512 void MultiplyBands(const TileBlock& given, const float* all_a,
                                                 float* all_out, int64_t first, int64_t last) {
  const TileBlock block = given;  // Which no store to the result can change.
  // Few rows need wide tiles, to have enough sums under way at once.
  constexpr int kStrips = kRows == 1 ? 2 * kTileStrips : kTileStrips;
  constexpr int64_t kWide = kStrips * kStrip;
  const int64_t strip_step = block.is_packed ? block.depth * kStrip : kStrip;
  for (int64_t row = first; row < last; row += kRows) {
    const float* const a = all_a + row * block.left.row;
    const float* const start = block.start == nullptr ? nullptr : block.start + row * block.columns;
    float* const out = all_out + row * block.out_step;
    const float* b = block.b;
    int64_t column = 0;
    for (; NextWidth(block.columns - column, kWide) == kWide;
         column += kWide, b += kStrips * strip_step) {
      MultiplyTile<kRows, kStrips, true>(block, a, b, start, out, column);
    }
    while (column < block.columns) {
      const int64_t left = block.columns - column;
      int64_t width = left;
      if (left <= kStrip) {
        MultiplyTile<kRows, 1, false>(block, a, b, start, out, column);
      } else if (left <= 2 * kStrip) {
        MultiplyTile<kRows, 2, false>(block, a, b, start, out, column);
      } else if (left <= 3 * kStrip) {
        MultiplyTile<kRows, 3, false>(block, a, b, start, out, column);
      } else {
        MultiplyTile<kRows, 4, false>(block, a, b, start, out, column);
        width = NextWidth(left, kTileStrips * kStrip);
      }
      column += width;
      b += block.is_packed ? kTileStrips * strip_step : width;
    }
  }
}

}  // namespace

void MultiplyRows(Avx512, const TileBlock& block, const float* a, float* out, int64_t rows) {
  static constexpr decltype(&MultiplyBands<1>) kShortBands[] = {
      MultiplyBands<1>, MultiplyBands<2>, MultiplyBands<3>, MultiplyBands<4>, MultiplyBands<5>};
  const int64_t rest = rows % kTileRows, whole = rows - rest;
  if (whole > 0) MultiplyBands<kTileRows>(block, a, out, 0, whole);
  if (rest > 0) kShortBands[rest - 1](block, a, out, whole, rows);
}

}  // namespace tfops
#endif
