// Finds how many of some ascending boundaries each number has reached. A NaN has reached them all.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "arrays/walk.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

using Boundaries = std::vector<float>;

constexpr int kBlock = 32;  // Numbers that are placed side by side.

// Up to this many bytes of boundaries, comparing with each in vectors beats a search.
constexpr size_t kMostCompared = 512;

template <class T>
void CompareWithEach(const T* x, const Boundaries& boundaries, int32_t* buckets) {
  using Count = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  Count above[kBlock] = {};
  for (const T boundary : boundaries) {
#pragma GCC unroll 8  // Fully unrolled first, the comparisons would stay scalar.
    for (int i = 0; i < kBlock; ++i) above[i] += x[i] < boundary;
  }
  for (int i = 0; i < kBlock; ++i) buckets[i] = boundaries.size() - above[i];
}

// Binary searches in step and without branches, so that their loads overlap.
template <class T>
void Search(const T* x, const Boundaries& boundaries, int32_t* buckets) {
  const float* const boundary = boundaries.data();
  int32_t first[kBlock] = {};
  for (int32_t length = boundaries.size(); length > 1; length -= length / 2) {
    const int32_t half = length / 2;
#pragma GCC unroll 8
    for (int i = 0; i < kBlock; ++i)
      first[i] += half & -int32_t{!(x[i] < boundary[first[i] + half])};
  }
  for (int i = 0; i < kBlock; ++i) buckets[i] = first[i] + !(x[i] < boundary[first[i]]);
}

// Integers are compared as float32, as in TensorFlow.
template <class Number>
void Place(const Number* numbers, int64_t count, const Boundaries& boundaries, bool has_nan,
           int32_t* buckets) {
  using T = std::conditional_t<std::is_same_v<Number, double>, double, float>;
  // With a NaN among the boundaries the answer depends on the path, which must be upper_bound's.
  const int64_t in_blocks = has_nan ? 0 : count / kBlock * kBlock;
  WithBestIsa([&](auto) {
    for (int64_t first = 0; first < in_blocks; first += kBlock) {
      T x[kBlock];
      std::copy_n(numbers + first, kBlock, x);
      if (boundaries.size() * sizeof(T) <= kMostCompared) {
        CompareWithEach(x, boundaries, buckets + first);
      } else {
        Search(x, boundaries, buckets + first);
      }
    }
  });
  for (int64_t i = in_blocks; i < count; ++i) {
    const T x = numbers[i];
    buckets[i] = std::upper_bound(boundaries.begin(), boundaries.end(), x) - boundaries.begin();
  }
}

// The attribute holds the bytes of float32s.
Boundaries ReadBoundaries(const std::string& bytes) {
  Boundaries boundaries(bytes.size() / sizeof(float));
  if (boundaries.size() > INT32_MAX)
    FailArgument("`boundaries` has more elements than int32 counts");
  for (size_t i = 0; i < boundaries.size(); ++i) {
    boundaries[i] = Load<float>(bytes.data() + i * sizeof(float));
    if (i > 0 && boundaries[i] < boundaries[i - 1]) {
      FailArgument("`boundaries` must be sorted, but element ", i, ", ",
                   std::to_string(boundaries[i]), ", is less than the one before it");
    }
  }
  return boundaries;
}

Kernel Bucketize(const Attributes& attributes) {
  const Boundaries boundaries = ReadBoundaries(attributes.Bytes("boundaries"));
  const bool has_nan =
      std::any_of(boundaries.begin(), boundaries.end(), [](float x) { return std::isnan(x); });
  return [boundaries, has_nan](Inputs in, Outputs out) {
    out[0] = Tensor::Allocate(DType::kInt32, in[0].shape());
    const auto place = [&](auto* numbers) {
      ForPieces(in[0].size(), 2, [&](int64_t begin, int64_t end) {
        Place(numbers + begin, end - begin, boundaries, has_nan,
              out[0].mutable_data<int32_t>() + begin);
      });
    };
    if (in[0].dtype() == DType::kInt32 || in[0].dtype() == DType::kInt64)
      return WithIntegers(in[0], place);
    if (!WithFloatType(in[0].dtype(), [&](auto zero) { place(in[0].data<decltype(zero)>()); })) {
      FailDType("input", in[0], "int32, int64, float32 or float64");
    }
  };
}

// tf.Transform's rule: a number that equals a boundary stays below it, and the last does not count.
Tensor PlaceInQuantiles(const Tensor& numbers, const Tensor& boundaries) {
  CheckDType("float_values", numbers, DType::kFloat32);
  CheckDType("bucket_boundaries", boundaries, DType::kFloat32);
  if (boundaries.rank() != 1) {
    FailArgument("`bucket_boundaries` must have a rank of 1, but one is ", Describe(boundaries));
  }
  if (numbers.rank() != 1 && (numbers.rank() != 2 || numbers.shape()[1] != 1)) {
    FailArgument("`float_values` must be vectors or columns, but one is ", Describe(numbers));
  }
  const float* const first = boundaries.data<float>();
  const float* const last = first + std::max<int64_t>(boundaries.size() - 1, 0);
  Tensor buckets = Tensor::Allocate(DType::kInt32, {numbers.size()});
  ForPieces(numbers.size(), 16, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      buckets.mutable_data<int32_t>()[i] =
          std::lower_bound(first, last, numbers.data<float>()[i]) - first;
    }
  });
  return buckets;
}

void BoostedTreesBucketize(Inputs in, Outputs out) {
  const size_t count = out.size();
  if (in.size() != 2 * count) {
    FailArgument("`float_values` has ", count, " features, but `bucket_boundaries` has ",
                 in.size() - count);
  }
  for (size_t i = 0; i < count; ++i) out[i] = PlaceInQuantiles(in[i], in[count + i]);
}

const KernelEntry kKernels[] = {{"Bucketize", Bucketize},
                                {"BoostedTreesBucketize", Direct<BoostedTreesBucketize>}};

}  // namespace
}  // namespace tfops
