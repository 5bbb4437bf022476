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

// The order of the additions is the same for any width of vector.
inline float MeanSquare(const float* values, int64_t dim) {
  constexpr int kLanes = 8;
  float sums[kLanes] = {};
  int64_t j = 0;
  for (; j + kLanes <= dim; j += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) sums[lane] += values[j + lane] * values[j + lane];
  }
  float total =
      ((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]));
  for (; j < dim; ++j) total += values[j] * values[j];
  return total / dim;
}

template <class Isa>
void Powers(Isa isa, const float* bases, double exponent, float* powers, int64_t count) {
  if (exponent == 0.5) return SquareRoots(isa, bases, powers, count);
  for (int64_t i = 0; i < count; ++i) powers[i] = std::pow(double{bases[i]}, exponent);
}

template <class Isa>
void FtrlStep(Isa isa, const Optimizer& ftrl, float* record, const float* gradients, int64_t dim,
              float rate) {
  const float l1 = ftrl.l1, pull = 2 * ftrl.shrinkage;
  const float ridge =
      2 * (static_cast<float>(ftrl.l2) + static_cast<float>(ftrl.beta) / (2 * rate));
  float before[kChunk], after[kChunk];
  for (int64_t first = 0; first < dim; first += kChunk) {
    const int64_t count = std::min(kChunk, dim - first);
    const float* __restrict const gradient = gradients + first;
    float* __restrict const row = record + first;
    float* __restrict const squares = record + dim + first;
    float* __restrict const linear = record + 2 * dim + first;
    Powers(isa, squares, -ftrl.power, before, count);
    for (int64_t i = 0; i < count; ++i) squares[i] += gradient[i] * gradient[i];
    Powers(isa, squares, -ftrl.power, after, count);
    for (int64_t i = 0; i < count; ++i) {
      linear[i] += (gradient[i] + pull * row[i]) - (after[i] - before[i]) / rate * row[i];
      after[i] = after[i] / rate + ridge;
      const float sum = linear[i], raised = sum < -l1 ? -l1 : sum;
      row[i] = ((raised > l1 ? l1 : raised) - sum) / after[i];
    }
    // An element that has had only zeros for gradients would be 0 / 0.
    for (int64_t i = 0; i < count; ++i) row[i] = after[i] == 0 ? 0 : row[i];
  }
}

}  // namespace

int64_t Optimizer::StateWidth(int64_t dim) const {
  if (rule == Rule::kAdam || rule == Rule::kFtrl) return 2 * dim;
  if (rule == Rule::kAdagrad) return dim;
  return rule == Rule::kRowwiseAdagrad ? 1 : 0;
}

void Optimizer::FillFirstState(float* state, int64_t dim) const {
  const int64_t width = StateWidth(dim), first_part = std::min(width, dim);
  std::fill_n(state, first_part, static_cast<float>(initial_state));
  std::fill_n(state + first_part, width - first_part, 0.0f);
}

float Optimizer::RateAt(int64_t step) const {
  if (rule != Rule::kAdam) return learning_rate;
  return learning_rate * (std::sqrt(1 - std::pow(beta_2, step)) / (1 - std::pow(beta_1, step)));
}

void Optimizer::Update(float* const* records, int64_t known, const float* gradients, int64_t count,
                       int64_t dim, float rate) const {
  const int64_t width = dim + StateWidth(dim);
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
      } else if (rule == Rule::kRowwiseAdagrad) {
        row[dim] += MeanSquare(gradient, dim);
        const float own_rate = rate / (std::sqrt(row[dim]) + floor);
        for (int64_t j = 0; j < dim; ++j) row[j] -= own_rate * gradient[j];
      } else if (rule == Rule::kFtrl) {
        FtrlStep(isa, *this, row, gradient, dim, rate);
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
