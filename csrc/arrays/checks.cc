// The checks of a graph, for when they pass. If one throws, the op that it stands for says why.
#include <cmath>

#include "arrays/walk.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

void Holds(Inputs in, Outputs) {
  CheckDType("condition", in[0], DType::kBool);
  if (in[0].rank() != 0 || *in[0].bytes() == 0) FailArgument("`condition` does not hold");
}

Kernel OfShape(const Attributes& attributes) {
  return [lengths = attributes.Ints("lengths")](Inputs in, Outputs out) {
    const Shape& shape = in[0].shape();
    const auto fits = [](int64_t wanted, int64_t length) { return wanted < 0 || wanted == length; };
    if (!std::equal(lengths.begin(), lengths.end(), shape.begin(), shape.end(), fits)) {
      FailArgument("`input` has another shape");
    }
    out[0] = in[0];
  };
}

Tensor Finite(const Tensor& tensor) {
  const bool is_float = WithFloatType(tensor.dtype(), [&](auto zero) {
    ForPieces(tensor.size(), 1, [x = tensor.data<decltype(zero)>()](int64_t begin, int64_t end) {
      int faults = 0;
      for (int64_t i = begin; i < end; ++i) faults |= !std::isfinite(x[i]);
      if (faults != 0) FailArgument("`tensor` is not finite");
    });
  });
  if (!is_float) FailDType("tensor", tensor, "float32 or float64");
  return tensor;
}

const KernelEntry kKernels[] = {
    {"_Holds", Direct<Holds>}, {"_OfShape", OfShape}, {"_Finite", Plain<Finite>}};

}  // namespace
}  // namespace tfops
