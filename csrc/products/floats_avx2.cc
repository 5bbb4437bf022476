// The float32 product on x86: what is fed to the tiles, and the dots.
//
// The right factor is read in place if it is small or is used once. Otherwise a block of it is
// packed, and stays in the second cache while all the rows pass by.
#include <algorithm>

#include "arrays/turn_tile.h"
#include "base/memory.h"
#include "products/tiles.h"

#if TFOPS_HAS_AVX2
namespace tfops {
namespace {

constexpr int64_t kFewRows = 8;             // Too few to repay packing.
constexpr int64_t kFirstCache = 6 << 10;    // The floats that it keeps beside the left factor.
constexpr int64_t kSecondCache = 48 << 10;  // The same for a packed block.

void MultiplyRows(const TileBlock& block, const float* a, float* out, int64_t rows) {
  if (block.columns > kLanes && UsesAvx512()) return MultiplyRows(Avx512{}, block, a, out, rows);
  MultiplyRows(Avx2{}, block, a, out, rows);
}

// The rows of a transposed left factor are copied first, since they lie all over memory.
TFOPS_FMA void MultiplyTransposedRows(TileBlock block, const float* a, float* out, int64_t rows) {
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
void MultiplyFewRows(TileBlock block, const float* a, float* out, int64_t rows, float* room) {
  constexpr int64_t kStage = 8;
  TileBlock stage = block;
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
      TileBlock block;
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
