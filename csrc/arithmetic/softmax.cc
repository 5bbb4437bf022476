// Softmax along the last axis.
#include "arithmetic/softmax.h"

#include "arithmetic/elementwise.h"
#include "arithmetic/short_floats.h"

namespace tfops {
namespace {

template <bool kIsLog>
Kernel Softmax(const Attributes& attributes) {
  const Routine& of_floats = FloatRoutine(kIsLog ? "LogSoftmax" : "Softmax");
  const auto exp = [loop = attributes.loops.For(DType::kFloat64)](double* x, int64_t count) {
    RunLoop(loop, x, x, count);
  };
  return WithShortFloats([&of_floats, exp](Inputs in, Outputs out) {
    const Tensor& logits = in[0];
    if (logits.rank() == 0) FailArgument("`logits` needs an axis, but is ", Describe(logits));
    const int64_t width = std::max<int64_t>(logits.shape().back(), 1);
    if (logits.dtype() == DType::kFloat32) {
      out[0] = RunRoutine(of_floats, logits, width, logits.shape());
      return;
    }
    if (logits.dtype() != DType::kFloat64) FailDType("logits", logits, "floats");
    out[0] = Tensor::Allocate(logits.dtype(), logits.shape());
    ForPieces(logits.size() / width, 4 * width, [&](int64_t begin, int64_t end) {
      NormalizeRows<kIsLog>(exp, logits.data<double>() + begin * width,
                            out[0].mutable_data<double>() + begin * width, end - begin, width);
    });
  });
}

const KernelEntry kKernels[] = {{"Softmax", Softmax<false>}, {"LogSoftmax", Softmax<true>}};

}  // namespace
}  // namespace tfops
