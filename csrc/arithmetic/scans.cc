// Cumsum: running sums along an axis.
#include "arrays/walk.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

// Sums `length` rows of `width` elements, which lie `step` elements apart.
template <class T>
void SumInTurn(const T* x, T* sums, int64_t length, int64_t width, int64_t step) {
  if (length == 0) return;
  std::copy_n(x, width, sums);
  if (width == 1) {
    T total = *sums;
    for (int64_t i = 1; i < length; ++i) sums[i * step] = total += x[i * step];
    return;
  }
  for (int64_t i = 1; i < length; ++i) {
    const T *const row = x + i * step, *const before = sums + (i - 1) * step;
    for (int64_t j = 0; j < width; ++j) sums[i * step + j] = before[j] + row[j];
  }
}

template <class T>
Tensor RunningSums(const Tensor& x, int64_t axis, bool is_exclusive, bool is_reversed) {
  Tensor result = Tensor::Allocate(x.dtype(), x.shape());
  if (x.size() == 0) return result;
  const int64_t length = x.shape()[axis], width = x.shape().Product(axis + 1, x.rank());
  const int64_t step = is_reversed ? -width : width;
  ForPieces(x.shape().Product(0, axis), length * width, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      const int64_t first = (block * length + (is_reversed ? length - 1 : 0)) * width;
      T* sums = result.mutable_data<T>() + first;
      if (is_exclusive) {
        std::fill_n(sums, width, T{0});
        if (length > 1) sums += step;
      }
      SumInTurn(x.data<T>() + first, sums, length - is_exclusive, width, step);
    }
  });
  return result;
}

// Integers are added as unsigned ones, which wrap.
auto RunningSumsFor(const Tensor& x) {
  if (x.dtype() == DType::kInt32) return RunningSums<uint32_t>;
  if (x.dtype() == DType::kInt64) return RunningSums<uint64_t>;
  if (x.dtype() == DType::kFloat64) return RunningSums<double>;
  CheckDType("x", x, DType::kFloat32);
  return RunningSums<float>;
}

Kernel Cumsum(const Attributes& attributes) {
  const bool is_exclusive = attributes.Bool("exclusive"), is_reversed = attributes.Bool("reverse");
  return [=](Inputs in, Outputs out) {
    const int64_t axis = CheckedAxis("axis", ReadScalar("axis", in[1]), in[0].rank());
    out[0] = RunningSumsFor(in[0])(in[0], axis, is_exclusive, is_reversed);
  };
}

const KernelEntry kCumsum("Cumsum", Cumsum);

}  // namespace
}  // namespace tfops
