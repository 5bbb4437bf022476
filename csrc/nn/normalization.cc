// FusedBatchNormV3 in training, for one float32 image whose channels come first. That is how Keras
// 2 writes a layer normalization: each row is a channel. For anything else it throws.
#include <algorithm>
#include <cmath>

#include "arrays/strided.h"
#include "arrays/walk.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

// The mean of term(0) to term(count - 1), added in float64.
template <class Term>
float MeanOf(int64_t count, const Term& term) {
  constexpr int kLanes = 8;
  double lanes[kLanes] = {}, total = 0;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (int k = 0; k < kLanes; ++k) lanes[k] += term(i + k);
  }
  for (; i < count; ++i) total += term(i);
  for (const double lane : lanes) total += lane;
  return total / count;
}

Kernel NormalizeChannels(const Attributes& attributes) {
  return [epsilon = static_cast<float>(attributes.Float("epsilon"))](Inputs in, Outputs out) {
    const Tensor& x = in[0];
    if (x.rank() != 4 || x.shape()[0] != 1 || x.size() == 0) FailArgument("`x` must be one image");
    const int64_t channels = x.shape()[1], length = x.size() / channels;
    for (size_t i = 0; i < 3; ++i) {
      CheckDType("inputs", in[i], DType::kFloat32);
      if (i > 0 && in[i].shape() != Shape{channels}) FailArgument("the channels differ");
    }
    for (size_t i = 0; i < 3; ++i) {
      out[i] = Tensor::Allocate(DType::kFloat32, in[i].shape());
    }
    out[3] = out[1];
    out[4] = Tensor::Allocate(DType::kFloat32, {channels});
    out[5] = Zeros(DType::kFloat32, {});
    const float correction = static_cast<double>(length) / std::max<int64_t>(length - 1, 1);
    ForPieces(channels, 3 * length, [&](int64_t begin, int64_t end) {
      WithBestIsa([&](auto) {
        for (int64_t channel = begin; channel < end; ++channel) {
          const float* __restrict const from = x.data<float>() + channel * length;
          float* __restrict const to = out[0].mutable_data<float>() + channel * length;
          const float mean = MeanOf(length, [=](int64_t i) { return from[i]; });
          const float variance =
              MeanOf(length, [=](int64_t i) { return (from[i] - mean) * (from[i] - mean); });
          const float factor = in[1].data<float>()[channel] / std::sqrt(variance + epsilon);
          const float offset = in[2].data<float>()[channel];
          for (int64_t i = 0; i < length; ++i) to[i] = (from[i] - mean) * factor + offset;
          out[1].mutable_data<float>()[channel] = mean;
          out[2].mutable_data<float>()[channel] = variance * correction;
          out[4].mutable_data<float>()[channel] = variance;
        }
      });
    });
  };
}

const KernelEntry kNormalizeChannels("_NormalizeChannels", NormalizeChannels);

}  // namespace
}  // namespace tfops
