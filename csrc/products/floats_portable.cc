// The order of additions of floats.h, spelled out.
#include <algorithm>
#include <cmath>

#include "products/floats.h"

namespace tfops {
namespace {

float Dot(const float* a, const float* b, int64_t depth) {
  float total = 0;
  for (int64_t begin = 0; begin < depth; begin += kRunOfDots) {
    const int64_t end = std::min(depth, begin + kRunOfDots);
    float lanes[kLanes] = {};
    for (int64_t first = begin; first < end; first += kLanes) {
      for (int64_t i = 0; i < std::min(kLanes, end - first); ++i) {
        lanes[i] = std::fma(a[first + i], b[first + i], lanes[i]);
      }
    }
    for (int64_t count = kLanes / 2; count > 0; count /= 2) {
      for (int64_t i = 0; i < count; ++i) lanes[i] = lanes[2 * i] + lanes[2 * i + 1];
    }
    total += lanes[0];
  }
  return total;
}

// Neighbouring columns are summed side by side, which the compiler can vectorise.
void MultiplyRow(const FloatProduct& product, const float* a, float* out) {
  constexpr int64_t kWidth = 64;
  for (int64_t left = 0; left < product.columns; left += kWidth) {
    const int64_t width = std::min(kWidth, product.columns - left);
    for (int64_t begin = 0; begin < product.depth; begin += kRun) {
      float sums[kWidth] = {};
      for (int64_t term = begin; term < std::min(product.depth, begin + kRun); ++term) {
        const float x = a[term * product.left.column];
        const float* const b = product.b + term * product.right.row + left * product.right.column;
        for (int64_t i = 0; i < width; ++i) {
          sums[i] = std::fma(x, b[i * product.right.column], sums[i]);
        }
      }
      for (int64_t i = 0; i < width; ++i) {
        out[left + i] = begin == 0 ? sums[i] : out[left + i] + sums[i];
      }
    }
  }
}

}  // namespace

void MultiplyFloats(Portable, const FloatProduct& product) {
  for (int64_t row = 0; row < product.rows; ++row) {
    const float* const a = product.a + row * product.left.row;
    float* const out = product.out + row * product.out_step;
    if (!product.is_dots) MultiplyRow(product, a, out);
    for (int64_t i = 0; i < product.columns; ++i) {
      if (product.is_dots) out[i] = Dot(a, product.b + i * product.right.column, product.depth);
      out[i] = product.finish(out[i], i);
    }
  }
}

}  // namespace tfops
