// Softmax along the last axis. Short rows share one call of `exp`.
#include <cmath>
#include <cstring>

#include "arithmetic/elementwise.h"
#include "arithmetic/row_folds.h"
#include "arithmetic/short_floats.h"

namespace tfops {
namespace {

void ExpInPlace(const Loop& exp, double* x, int64_t count) { RunLoop(exp, x, x, count); }

// For x <= 0, which needs fewer steps than NumPy's loop takes. exp(x) is 2^n exp(r), with a small
// r. The error is under 2e-7, and a result below the normal floats is 0, as in TensorFlow.
void ExpInPlace(const Loop&, float* x, int64_t count) {
  constexpr float kRounder = 0x1.8p23f;  // Adding it leaves n in the low bits.
  for (int64_t i = 0; i < count; ++i) {
    const float shifted = x[i] * 1.44269504f + kRounder, n = shifted - kRounder;
    const float r = x[i] - n * 0.693359375f + n * 2.12194440e-4f, square = r * r;
    const float near = 1 + (r + square * ((0.49999232f + r * 0.16667115f) +
                                          square * (0.041890147f + r * 0.0083125215f)));
    uint32_t bits;
    std::memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 127) << 23;
    float power;
    std::memcpy(&power, &bits, sizeof bits);
    power *= near;
    std::memcpy(&bits, &power, sizeof bits);
    bits &= x[i] < -87.33f ? 0 : ~0u;  // On the bits, since a choice of floats stays scalar.
    std::memcpy(x + i, &bits, sizeof bits);
  }
}

// At most kBlockElements rows.
template <bool kIsLog, class T>
void NormalizeRows(const Loop& exp, const T* from, T* to, int64_t rows, int64_t width) {
  T peaks[kBlockElements];
  for (int64_t row = 0; row < rows; ++row) {
    const T peak = peaks[row] = ExtremeOf<true>(from + row * width, width);
    for (int64_t i = row * width; i < (row + 1) * width; ++i) to[i] = from[i] - peak;
  }
  ExpInPlace(exp, to, rows * width);
  for (int64_t row = 0; row < rows; ++row, from += width, to += width) {
    const T total = SumOf(to, width);
    if constexpr (kIsLog) {
      const T peak = peaks[row], log_total = std::log(total);
      for (int64_t i = 0; i < width; ++i) to[i] = from[i] - peak - log_total;
    } else {
      const T share = 1 / total;
      for (int64_t i = 0; i < width; ++i) to[i] *= share;
    }
  }
}

template <bool kIsLog>
Kernel Softmax(const Attributes& attributes) {
  return WithShortFloats([loops = attributes.loops](Inputs in, Outputs out) {
    const Tensor& logits = in[0];
    if (logits.rank() == 0) FailArgument("`logits` needs an axis, but is ", Describe(logits));
    const Loop& exp = loops.For(logits.dtype());
    out[0] = Tensor::Allocate(logits.dtype(), logits.shape());
    const int64_t width = std::max<int64_t>(logits.shape().back(), 1);
    const int64_t block = std::max<int64_t>(kBlockElements / width, 1);
    const bool is_float = WithFloatType(logits.dtype(), [&](auto zero) {
      using T = decltype(zero);
      ForPieces(logits.size() / width, 4 * width, [&](int64_t begin, int64_t end) {
        WithBestIsa([&](auto) {
          for (; begin < end; begin += block) {
            NormalizeRows<kIsLog>(exp, logits.data<T>() + begin * width,
                                  out[0].mutable_data<T>() + begin * width,
                                  std::min(block, end - begin), width);
          }
        });
      });
    });
    if (!is_float) FailDType("logits", logits, "floats");
  });
}

const KernelEntry kKernels[] = {{"Softmax", Softmax<false>}, {"LogSoftmax", Softmax<true>}};

}  // namespace
}  // namespace tfops
