// Softmax along the last axis. Short rows share one call of NumPy's `exp`.
#include <cmath>

#include "arithmetic/elementwise.h"
#include "arithmetic/row_folds.h"
#include "arithmetic/short_floats.h"

namespace tfops {
namespace {

// At most kBlockElements rows.
template <bool kIsLog, class T>
void NormalizeRows(const Loop& exp, const T* from, T* to, int64_t rows, int64_t width) {
  T peaks[kBlockElements];
  for (int64_t row = 0; row < rows; ++row) {
    const T peak = peaks[row] = ExtremeOf<true>(from + row * width, width);
    for (int64_t i = row * width; i < (row + 1) * width; ++i) to[i] = from[i] - peak;
  }
  RunLoop(exp, to, to, rows * width);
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
