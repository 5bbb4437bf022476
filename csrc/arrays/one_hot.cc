#include "arithmetic/cast.h"
#include "arrays/overwrite.h"
#include "arrays/strided.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

Kernel OneHot(const Attributes& attributes) {
  return [given_axis = attributes.Int("axis")](Inputs in, Outputs out) {
    const Tensor indices = AsIndices("indices", in[0]);
    const Tensor &on = in[2], &off = in[3];
    const int64_t depth = ReadScalar("depth", in[1]), rank = indices.rank();
    if (depth < 0) FailArgument("`depth` must not be negative, but is ", depth);
    if (given_axis < -1 || given_axis > rank) {
      FailArgument("`axis` must be from -1 to ", rank, ", but is ", given_axis);
    }
    if (on.rank() != 0 || off.rank() != 0 || on.dtype() != off.dtype()) {
      FailArgument("`on_value` and `off_value` must be scalars of one dtype, but are ",
                   Describe(on), " and ", Describe(off));
    }
    const int64_t axis = given_axis < 0 ? rank : given_axis;
    const int64_t width = indices.shape().Product(axis, rank);
    Tensor all_off = BroadcastTo(off, indices.shape().With(axis, depth));
    const int64_t size = all_off.size();
    if (size == 1) all_off = all_off.Copy();  // It would be a view of the input.

    Tensor places = Tensor::Allocate(DType::kInt64, indices.shape());
    WithIntegers(indices, [&](auto* data) {
      for (int64_t i = 0; i < indices.size(); ++i) {
        const int64_t index = data[i], column = width == 1 ? 0 : i % width;
        const bool is_inside = index >= 0 && index < depth;
        places.mutable_data<int64_t>()[i] =
            is_inside ? (i - column) * depth + index * width + column : -1;
      }
    });
    out[0] =
        OverwriteRows(std::move(all_off), size, BroadcastTo(on, places.shape()), places, "indices");
  };
}

Tensor OnesLike(const Tensor& x) {
  return BroadcastTo(Cast(Tensor::Scalar(DType::kInt32, 1), x.dtype()), x.shape());
}

const KernelEntry kKernels[] = {{"OneHot", OneHot}, {"OnesLike", Plain<OnesLike>}};

}  // namespace
}  // namespace tfops
