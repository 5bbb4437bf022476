#include "arithmetic/segments.h"

#include <type_traits>

#include "arithmetic/short_floats.h"
#include "arrays/strided.h"
#include "base/cpu.h"
#include "kernel/arguments.h"

namespace tfops {
namespace {

template <class T, class Id>
void AddRows(const T* rows, const Id* ids, int64_t height, int64_t width, T* sums, int64_t count) {
  WithBestIsa([=](auto) {
    for (int64_t i = 0; i < height; ++i) {
      const int64_t id = ids[i];
      if (TFOPS_UNLIKELY(id >= count)) FailIndex("segment_ids", i, id, count);
      if (id < 0) continue;
      T* __restrict const sum = sums + id * width;
      const T* __restrict const row = rows + i * width;
      if (width == 1) {
        *sum += *row;
      } else {
        for (int64_t column = 0; column < width; ++column) sum[column] += row[column];
      }
    }
  });
}

// Signed integers are added as unsigned ones, which wrap.
template <class T>
auto Summable(T zero) {
  if constexpr (std::is_integral_v<T>) {
    return std::make_unsigned_t<T>{};
  } else {
    return zero;
  }
}

Kernel UnsortedSegmentSum(const Attributes&) {
  return WithShortFloats([](Inputs in, Outputs out) {
    if (in[2].rank() != 0) FailArgument("`num_segments` must be a count, but is ", Describe(in[2]));
    out[0] = SumRows(in[0], in[1], ReadInteger("num_segments", in[2]));
  });
}

const KernelEntry kSum("UnsortedSegmentSum", UnsortedSegmentSum);

}  // namespace

Tensor SumRows(const Tensor& data, const Tensor& segment_ids, int64_t count) {
  const KernelScope scope;
  const Tensor ids = AsIndices("segment_ids", segment_ids);
  if (count < 0) FailArgument("`num_segments` must be a count, but is ", count);
  if (data.rank() < ids.rank() || data.shape().Part(0, ids.rank()) != ids.shape()) {
    FailArgument("the shape of `data`, ", Describe(data.shape()),
                 ", must start with that of `segment_ids`, ", Describe(ids.shape()));
  }
  const Shape row = data.shape().Part(ids.rank(), data.rank());
  Tensor sums = Zeros(data.dtype(), row.With(0, count));
  ReleaseHostFor(ids.size() + data.size() / 16);
  const bool is_number = WithRealType(PartOf(data.dtype()), [&](auto zero) {
    using T = decltype(Summable(zero));
    const int64_t width = row.Product(0, row.size()) * (SizeOf(data.dtype()) / sizeof(T));
    WithIntegers(ids, [&](auto* id) {
      AddRows(data.data<T>(), id, ids.size(), width, sums.mutable_data<T>(), count);
    });
  });
  if (!is_number) FailDType("data", data, "numbers");
  return sums;
}

}  // namespace tfops
