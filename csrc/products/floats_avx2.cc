// The float32 product with AVX2 and FMA.
//
// A *tile* of the result, up to 6 rows by 2 vectors, stays in registers for a whole run of the
// depth. Each step broadcasts one element of each row of the left factor, which is read in place.
//
// The columns are cut into *strips* of 8 to 16. A strip's second vector ends where the strip ends,
// and so may overlap its first. Only a result of under 8 columns needs masks.
//
// The right factor is read in place if it is small or is used once. Otherwise a block of it is
// *packed*, strip after strip, and stays in the second cache while all the rows pass by.
#include <algorithm>

#include "arrays/turn_tile.h"
#include "base/memory.h"
#include "products/floats.h"

#if TFOPS_HAS_AVX2
#define TFOPS_UNROLL _Pragma("GCC unroll 8")

namespace tfops {
namespace {

constexpr int kTileRows = 6;
constexpr int64_t kFewRows = 8;  // Too few to repay packing.
constexpr int64_t kStrip = 2 * kLanes;
constexpr int64_t kFirstCache = 6 << 10;    // The floats that it keeps beside the left factor.
constexpr int64_t kSecondCache = 48 << 10;  // The same for a packed block.

// One run of the depth, for some columns.
struct Block {
  int64_t depth, columns;
  Steps left;
  const float* b;
  int64_t b_step;
  bool is_packed;
  int64_t out_step;
  const float* start =
      nullptr;    // The sums of this run so far, in rows of `columns`, if it has begun.
  bool is_first;  // Later runs add to the result.
  Finish finish;  // Nothing, unless this is the last run.
};

// Takes up to `widest` of the columns that remain, but never leaves under a vector.
int64_t NextWidth(int64_t remaining, int64_t widest) {
  if (remaining <= widest) return remaining;
  return std::min(widest, remaining - kLanes);
}

TFOPS_FMA inline __m256i FirstLanes(int64_t count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

template <bool kIsMasked>
TFOPS_FMA inline __m256 Load(const float* from, __m256i mask) {
  return kIsMasked ? _mm256_maskload_ps(from, mask) : _mm256_loadu_ps(from);
}

// `b` and `out` point to the tile's first column, which is `column` of the block.
template <int kRows, int kVectors, bool kIsMasked = false>
[[gnu::always_inline]] TFOPS_FMA inline void MultiplyTile(const Block& block, const float* a,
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
[[gnu::flatten]] TFOPS_FMA void MultiplyBands(const Block& given, const float* all_a,
                                              float* all_out, int64_t first, int64_t last) {
  const Block block = given;  // Which no store to the result can change.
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

void MultiplyRows(const Block& block, const float* a, float* out, int64_t rows) {
  static constexpr decltype(&MultiplyBands<1>) kShortBands[] = {
      MultiplyBands<1>, MultiplyBands<2>, MultiplyBands<3>, MultiplyBands<4>, MultiplyBands<5>};
  const int64_t rest = rows % kTileRows, whole = rows - rest;
  if (whole > 0) MultiplyBands<kTileRows>(block, a, out, 0, whole);
  if (rest > 0) kShortBands[rest - 1](block, a, out, whole, rows);
}

// The rows of a transposed left factor are copied first, since they lie all over memory.
TFOPS_FMA void MultiplyTransposedRows(Block block, const float* a, float* out, int64_t rows) {
  constexpr int64_t kHeight = 4 * kTileRows;
  const int64_t step = block.left.column;
  alignas(64) float copy[kRun * kHeight];
  for (; rows >= kHeight; rows -= kHeight, a += kHeight, out += kHeight * block.out_step) {
    for (int64_t term = 0; term < block.depth; ++term) {
      for (int64_t i = 0; i < kHeight; i += kLanes) {
        _mm256_store_ps(copy + term * kHeight + i, _mm256_loadu_ps(a + term * step + i));
      }
    }
    block.left.column = kHeight;
    MultiplyRows(block, copy, out, kHeight);
  }
  block.left.column = step;
  MultiplyRows(block, a, out, rows);
}

// A few rows use a large right factor only once. They go through a run in stages, with their sums
// in `room`, so that it is read along memory and not down its columns.
void MultiplyFewRows(Block block, const float* a, float* out, int64_t rows, float* room) {
  constexpr int64_t kStage = 8;
  Block stage = block;
  stage.depth = kStage;
  stage.out_step = block.columns;
  stage.is_first = true;
  stage.finish = {};
  for (; block.depth > kStage; block.depth -= kStage, a += kStage * block.left.column) {
    MultiplyRows(stage, a, room, rows);
    block.start = stage.start = room;
    block.b = stage.b += kStage * block.b_step;
  }
  MultiplyRows(block, a, out, rows);
}

// Writes each strip as `depth` rows that are kStrip apart.
[[gnu::flatten]] TFOPS_FMA void Pack(const float* b, Steps steps, int64_t depth, int64_t columns,
                                     float* packed) {
  // A few rows at a time, so that reads run along memory.
  const int64_t stage = steps.column == 1 ? kLanes : depth;
  for (int64_t begin = 0; begin < depth; begin += stage) {
    const int64_t end = std::min(depth, begin + stage);
    float* to = packed;
    for (int64_t column = 0, width; column < columns; column += width, to += depth * kStrip) {
      width = NextWidth(columns - column, kStrip);
      const float* const from = b + column * steps.column;
      const int64_t second = width - kLanes;
      if (width >= kLanes && steps.column == 1) {
        for (int64_t term = begin; term < end; ++term) {
          const float* const row = from + term * steps.row;
          _mm256_store_ps(to + term * kStrip, _mm256_loadu_ps(row));
          _mm256_storeu_ps(to + term * kStrip + second, _mm256_loadu_ps(row + second));
        }
      } else if (width >= kLanes && steps.row == 1 && depth >= kTile) {
        for (int64_t i = 0; i < width; i += kLanes) {
          for (int64_t next = 0; next < depth; next += kTile) {
            const int64_t term = std::min(next, depth - kTile), lane = std::min(i, second);
            TurnTile(Avx2{}, reinterpret_cast<const uint32_t*>(from + lane * steps.column + term),
                     steps.column, reinterpret_cast<uint32_t*>(to + term * kStrip + lane), kStrip);
          }
        }
      } else {
        for (int64_t term = begin; term < end; ++term) {
          for (int64_t i = 0; i < width; ++i) {
            to[term * kStrip + i] = from[term * steps.row + i * steps.column];
          }
        }
      }
    }
  }
}

void MultiplyTiles(const FloatProduct& product) {
  const Steps left = product.left, right = product.right;
  const int64_t run = std::min(product.depth, kRun);
  const bool has_rows = right.column == 1 || product.columns == 1;
  const bool is_small = run * right.row <= kFirstCache || run * product.columns <= kFirstCache / 8;
  const bool is_packed = !has_rows || (product.rows > kFewRows && !is_small);

  const bool is_staged = !is_packed && !is_small && product.columns > 4 * kStrip &&
                         product.depth * right.row > kSecondCache;

  int64_t widest = is_staged ? kFirstCache / product.rows / kStrip * kStrip : product.columns;
  alignas(64) float near[kFirstCache];
  Scratch<float> far;
  float* packed = near;
  if (is_packed && (product.columns + kStrip) * run > kFirstCache) {
    // A transposed factor is read along memory however narrow the block is.
    const int64_t room = !has_rows && product.rows <= 4 * kTileRows ? kFirstCache : kSecondCache;
    widest = std::min(room / run, product.columns + kStrip - 1) / kStrip * kStrip;
    if (widest * run > kFirstCache) {
      far = Scratch<float>(widest * run + kStrip);
      packed = far.data() + -reinterpret_cast<uintptr_t>(far.data()) % 64 / sizeof(float);
    }
  }

  for (int64_t column = 0, width; column < product.columns; column += width) {
    width = NextWidth(product.columns - column, widest);
    for (int64_t term = 0; term < product.depth; term += kRun) {
      const float* const a = product.a + term * left.column;
      const float* const b = product.b + term * right.row + column * right.column;
      Block block;
      block.depth = std::min(kRun, product.depth - term);
      block.columns = width;
      block.left = left;
      block.b = is_packed ? packed : b;
      block.b_step = is_packed ? kStrip : right.row;
      block.is_packed = is_packed;
      block.out_step = product.out_step;
      block.is_first = term == 0;
      if (term + kRun >= product.depth) block.finish = product.finish.From(column);
      if (is_packed) Pack(b, right, block.depth, width, packed);
      if (is_staged) {
        MultiplyFewRows(block, a, product.out + column, product.rows, near);
      } else if (left.row == 1 && block.depth * left.column > kFirstCache) {
        MultiplyTransposedRows(block, a, product.out + column, product.rows);
      } else {
        MultiplyRows(block, a, product.out + column, product.rows);
      }
    }
  }
}

// The dots of a vector with kCount lines that are `step` apart, in the first lanes.
template <int kCount>
TFOPS_FMA inline __m256 Dots(const float* lines, int64_t step, const float* vector, int64_t depth) {
  __m256 totals = _mm256_setzero_ps();
  for (int64_t term = 0; term < depth;) {
    const int64_t end = std::min(depth, term + kRunOfDots);
    __m256 sums[kLanes] = {};
    for (; term + kLanes <= end; term += kLanes) {
      const __m256 y = _mm256_loadu_ps(vector + term);
      TFOPS_UNROLL for (int i = 0; i < kCount; ++i) {
        sums[i] = _mm256_fmadd_ps(_mm256_loadu_ps(lines + i * step + term), y, sums[i]);
      }
    }
    if (term < end) {
      const __m256i mask = FirstLanes(end - term);
      const __m256 y = _mm256_maskload_ps(vector + term, mask);
      TFOPS_UNROLL for (int i = 0; i < kCount; ++i) {
        sums[i] = _mm256_fmadd_ps(_mm256_maskload_ps(lines + i * step + term, mask), y, sums[i]);
      }
      term = end;
    }
    const __m256 low =
        _mm256_hadd_ps(_mm256_hadd_ps(sums[0], sums[1]), _mm256_hadd_ps(sums[2], sums[3]));
    const __m256 high = kCount == 1 ? sums[4]
                                    : _mm256_hadd_ps(_mm256_hadd_ps(sums[4], sums[5]),
                                                     _mm256_hadd_ps(sums[6], sums[7]));
    totals += _mm256_permute2f128_ps(low, high, 0x20) + _mm256_permute2f128_ps(low, high, 0x31);
  }
  return totals;
}

[[gnu::flatten]] TFOPS_FMA void MultiplyDots(const FloatProduct& product) {
  const bool is_row = product.rows == 1;
  const float* const lines = is_row ? product.b : product.a;
  const float* const vector = is_row ? product.a : product.b;
  const int64_t step = is_row ? product.right.column : product.left.row;
  const int64_t count = product.rows * product.columns, out_step = is_row ? 1 : product.out_step;
  float* const out = product.out;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const __m256 dots = Dots<kLanes>(lines + i * step, step, vector, product.depth);
    if (out_step == 1) {
      _mm256_storeu_ps(out + i, dots);
    } else {
      for (int lane = 0; lane < kLanes; ++lane) out[(i + lane) * out_step] = dots[lane];
    }
  }
  for (; i < count; ++i) out[i * out_step] = Dots<1>(lines + i * step, 0, vector, product.depth)[0];
  const Finish finish = product.finish;
  if (finish.bias == nullptr && !finish.relu) return;
  for (i = 0; i < count; ++i) out[i * out_step] = finish(out[i * out_step], is_row ? i : 0);
}

}  // namespace

void MultiplyFloats(Avx2, const FloatProduct& product) {
  if (product.is_dots) return MultiplyDots(product);
  const bool is_column = product.columns == 1 && product.left.row == 1 && product.out_step == 1;
  if (!is_column || product.finish.bias != nullptr) return MultiplyTiles(product);
  // A transposed matrix times a column is a row times that matrix, which fills the vectors.
  FloatProduct turned = product;
  std::swap(turned.a, turned.b);
  std::swap(turned.rows, turned.columns);
  turned.left = {product.right.column, product.right.row};
  turned.right = {product.left.column, product.left.row};
  MultiplyTiles(turned);
}

}  // namespace tfops
#endif
