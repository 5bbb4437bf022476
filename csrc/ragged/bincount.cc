// The kernels that count the values of each row in dense bins. A vector is one row.
#include <algorithm>

#include "arithmetic/cast.h"
#include "arithmetic/signless.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "ragged/row_work.h"

namespace tfops {
namespace {

template <class Value, class T>
void CountRows(const char* argument, const Splits& splits, const Value* values, const T* weights,
               bool is_binary, int64_t size, T* bins) {
  ForRows(splits, 1, size + 1, [&](int64_t begin, int64_t end) {
    std::fill_n(bins + begin * size, (end - begin) * size, T{0});
    for (int64_t row = begin; row < end; ++row) {
      T* const own = bins + row * size;
      for (int64_t i = splits[row], limit = splits[row + 1]; i < limit; ++i) {
        const int64_t value = values[i];
        if (value < 0) {
          FailArgument("`", argument, "` must not be negative, but element ", i, " is ", value);
        }
        if (value >= size) continue;
        own[value] = is_binary ? 1 : Wrapping<T>(own[value]) + (weights ? weights[i] : 1);
      }
    }
  });
}

// A matrix with the bins of each row. `argument` names the values.
Tensor CountInBins(const char* argument, const Splits& splits, const Tensor& given,
                   const Tensor& bin_count, const Tensor& weights, bool is_binary) {
  const Tensor values = AsIndices(argument, given);
  const int64_t size = ReadScalar("size", bin_count);
  if (size < 0) FailArgument("`size` must not be negative, but is ", size);
  if (weights.size() != 0 && weights.size() != values.size()) {
    FailArgument("`weights` must be empty or like `", argument, "`, ", Describe(values),
                 ", but is ", Describe(weights));
  }
  CheckedBytes(splits.row_count(), size);
  // Adding ones, a float32 would stop at 2^24.
  const bool needs_more_bits = weights.dtype() == DType::kFloat32 && weights.size() == 0 &&
                               values.size() > 1 << 24 && splits.Longest() > 1 << 24;
  const DType dtype = needs_more_bits ? DType::kInt64 : weights.dtype();
  Tensor bins;
  const bool is_real = WithRealType(dtype, [&](auto zero) {
    using T = Signless<decltype(zero)>;
    bins = Tensor::Allocate(dtype, {splits.row_count(), size});
    if (splits.row_count() == 0) return;
    const T* const factors = weights.size() == 0 ? nullptr : weights.data<T>();
    WithIntegers(values, [&](auto* data) {
      CountRows(argument, splits, data, factors, is_binary, size, bins.mutable_data<T>());
    });
  });
  if (!is_real) FailDType("weights", weights, "integers, float32 or float64");
  return Cast(bins, weights.dtype());
}

Kernel RaggedBincount(const Attributes& attributes) {
  return [is_binary = attributes.Bool("binary_output")](Inputs in, Outputs out) {
    const Splits splits = Splits::Covering("splits", in[0], in[1].size());
    out[0] = CountInBins("values", splits, in[1], in[2], in[3], is_binary);
  };
}

Kernel DenseBincount(const Attributes& attributes) {
  return [is_binary = attributes.Bool("binary_output")](Inputs in, Outputs out) {
    const Tensor& input = in[0];
    if (input.rank() > 2) {
      FailArgument("`input` must have a rank of 0 to 2, but is ", Describe(input));
    }
    const Splits splits = input.rank() == 2 ? Splits::Uniform(input.shape()[0], input.shape()[1])
                                            : Splits::Uniform(1, input.size());
    const Tensor weights = is_binary ? in[2].View({0}) : in[2];
    out[0] = CountInBins("input", splits, input, in[1], weights, is_binary);
    if (input.rank() < 2) out[0].Reshape({out[0].size()});
  };
}

Tensor Bincount(const Tensor& values, const Tensor& size, const Tensor& weights) {
  Tensor bins = CountInBins("arr", Splits::Uniform(1, values.size()), values, size, weights, false);
  bins.Reshape({bins.size()});
  return bins;
}

const KernelEntry kKernels[] = {
    {"RaggedBincount", RaggedBincount},
    {"DenseBincount", DenseBincount},
    {"Bincount", Plain<Bincount>},
};

}  // namespace
}  // namespace tfops
