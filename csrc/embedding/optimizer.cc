#include "embedding/optimizer.h"

#include <algorithm>
#include <cmath>

#include "base/cpu.h"
#include "embedding/rows.h"

namespace tfops {
namespace {

constexpr int64_t kChunk = 64;

// Compilers leave std::sqrt scalar, since it may set errno. They vectorise the other loops.
void SquareRoots(Portable, const float* squares, float* roots, int64_t count) {
  for (int64_t i = 0; i < count; ++i) roots[i] = std::sqrt(squares[i]);
}

#if TFOPS_HAS_AVX2
TFOPS_AVX2 inline void SquareRoots(Avx2, const float* squares, float* roots, int64_t count) {
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    _mm256_storeu_ps(roots + i, _mm256_sqrt_ps(_mm256_loadu_ps(squares + i)));
  }
  SquareRoots(Portable{}, squares + i, roots + i, count - i);
}
#endif

// row -= rate * direction / (sqrt(squares) + epsilon)
template <class Isa>
void ScaledStep(Isa isa, float* __restrict row, const float* direction, const float* squares,
                int64_t dim, float rate, float epsilon) {
  float roots[kChunk];
  for (int64_t first = 0; first < dim; first += kChunk) {
    const int64_t count = std::min(kChunk, dim - first);
    SquareRoots(isa, squares + first, roots, count);
    for (int64_t i = 0; i < count; ++i) {
      row[first + i] -= rate * (direction[first + i] / (roots[i] + epsilon));
    }
  }
}

}  // namespace

float Optimizer::RateAt(int64_t step) const {
  if (rule != Rule::kAdam) return learning_rate;
  return learning_rate * (std::sqrt(1 - std::pow(beta_2, step)) / (1 - std::pow(beta_1, step)));
}

void Optimizer::Update(float* const* records, int64_t known, const float* gradients, int64_t count,
                       int64_t dim, float rate) const {
  const int64_t width = dim * (1 + state_parts());
  WithBestIsa([=](auto isa) {
    const float floor = epsilon;
    const float share_1 = 1 - beta_1, share_2 = 1 - beta_2;
    for (int64_t i = 0; i < count; ++i) {
      if (i + kRowsAhead < known) PrefetchRow(records[i + kRowsAhead], width);
      float* const row = records[i];
      const float* __restrict const gradient = gradients + i * dim;
      if (rule == Rule::kSgd) {
        for (int64_t j = 0; j < dim; ++j) row[j] -= rate * gradient[j];
      } else if (rule == Rule::kAdagrad) {
        float* const squares = row + dim;
        for (int64_t j = 0; j < dim; ++j) squares[j] += gradient[j] * gradient[j];
        ScaledStep(isa, row, gradient, squares, dim, rate, floor);
      } else {
        float* const means = row + dim;
        float* const squares = means + dim;
        for (int64_t j = 0; j < dim; ++j) {
          means[j] += (gradient[j] - means[j]) * share_1;
          squares[j] += (gradient[j] * gradient[j] - squares[j]) * share_2;
        }
        ScaledStep(isa, row, means, squares, dim, rate, floor);
      }
    }
  });
}

}  // namespace tfops
