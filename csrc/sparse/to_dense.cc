// The kernels that make a dense tensor from a sparse one.
#include "arithmetic/cast.h"
#include "arithmetic/segments.h"
#include "arithmetic/short_floats.h"
#include "arrays/overwrite.h"
#include "arrays/strided.h"
#include "kernel/arguments.h"
#include "sparse/entries.h"

namespace tfops {
namespace {

void CheckStrictOrder(const Tensor& indices, const Tensor& positions) {
  const int64_t *const first = positions.data<int64_t>(), *const last = first + positions.size();
  const int64_t* const fault = std::adjacent_find(first, last, std::greater_equal<>());
  if (fault == last) return;
  FailArgument(DescribeIndex("sparse_indices", indices, fault + 1 - first), ", which is ",
               fault[0] == fault[1] ? "repeated" : "out of order; see sparse.reorder");
}

Kernel SparseToDense(const Attributes& attributes) {
  return [validates = attributes.Bool("validate_indices")](Inputs in, Outputs out) {
    constexpr PartNames kNames{"sparse_indices", "sparse_values", "output_shape"};
    Tensor indices = Cast(in[0], DType::kInt64);
    if (indices.rank() < 2) indices.Reshape({indices.size(), 1});  // Indices into a vector.
    const Tensor values = in[2].rank() == 0 ? BroadcastTo(in[2], {indices.shape()[0]}) : in[2];
    const Shape shape = ReadDenseShape(kNames, indices, &values, in[1]);
    if (in[3].dtype() != values.dtype() || in[3].rank() != 0) {
      FailArgument("`default_value` must be a scalar of ", NameOf(values.dtype()), ", but is ",
                   Describe(in[3]));
    }
    const int64_t size = CountElements(kNames.shape, shape);
    const Tensor positions = Positions(kNames.indices, indices, shape, StridesOf(shape));
    if (validates) CheckStrictOrder(indices, positions);
    // A single element would be a view of the input, which must not be written to.
    Tensor dense = size == 1 ? in[3].Copy().View(shape) : BroadcastTo(in[3], shape);
    out[0] = OverwriteRows(std::move(dense), size, values, positions, kNames.indices);
  };
}

// A vector has one row of bins, and any other tensor one for each index on its first axis.
Kernel SparseBincount(const Attributes& attributes) {
  return [is_binary = attributes.Bool("binary_output")](Inputs in, Outputs out) {
    const Tensor &indices = in[0], &weights = in[4];
    const Tensor values = AsIndices("values", in[1]);
    const Shape shape =
        ReadDenseShape({"indices", "values", "dense_shape"}, indices, &values, in[2]);
    const int64_t size = ReadScalar("size", in[3]), count = values.size(), rank = shape.size();
    if (rank == 0) FailArgument("`dense_shape` must have an axis, but is []");
    if (size < 0) FailArgument("`size` must not be negative, but is ", size);
    if (weights.size() > 0 && weights.shape() != values.shape()) {
      FailArgument("`weights` must be empty or like `values`, ", Describe(values.shape()),
                   ", but is ", Describe(weights));
    }
    const Shape bins = rank == 1 ? Shape{size} : Shape{shape[0], size};
    const int64_t total = ElementCount(bins);

    Shape strides(rank, 0);
    if (rank > 1) strides[0] = size;
    Tensor places = Positions("indices", indices, shape, strides);
    WithIntegers(values, [&, place = places.mutable_data<int64_t>()](auto* data) {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t value = data[i];
        if (TFOPS_UNLIKELY(value < 0 && rank == 1)) {
          FailArgument("`values` must not be negative, but holds ", value);
        }
        place[i] = value >= 0 && value < size ? place[i] + value : -1;
      }
    });

    Tensor addends = weights;
    if (is_binary || weights.size() == 0) {
      addends = BroadcastTo(Cast(Tensor::Scalar(DType::kInt32, 1), weights.dtype()), {count});
    }
    out[0] = is_binary
                 ? OverwriteRows(Zeros(weights.dtype(), bins), total, addends, places, "values")
                 : SumRows(addends, places, total).View(bins);
  };
}

// float32 is added as float64, since a long sum in turn would lose its small terms.
Tensor SumOverAxes(const Tensor& indices, const Tensor& values, const Tensor& dense_shape,
                   const Tensor& axes, bool keeps_axes) {
  const Shape shape = ReadDenseShape(kInputNames, indices, &values, dense_shape);
  const int64_t rank = shape.size();
  Shape is_summed(rank, 0), with_ones, without;
  for (const int64_t axis : ReadIntegers("reduction_axes", axes)) {
    is_summed[CheckedAxis("reduction_axes", axis, rank)] = 1;
  }
  for (int64_t axis = 0; axis < rank; ++axis) {
    with_ones.push_back(is_summed[axis] ? 1 : shape[axis]);
    if (!is_summed[axis]) without.push_back(shape[axis]);
  }
  const int64_t count = ElementCount(with_ones);
  Shape strides = StridesOf(with_ones);
  for (int64_t axis = 0; axis < rank; ++axis) strides[axis] *= !is_summed[axis];

  const Tensor places = Positions(kInputNames.indices, indices, shape, strides);
  const DType wide = values.dtype() == DType::kFloat32 ? DType::kFloat64 : values.dtype();
  const Tensor sums = Cast(SumRows(Cast(values, wide), places, count), values.dtype());
  return sums.View(keeps_axes ? with_ones : without);
}

Kernel SparseReduceSum(const Attributes& attributes) {
  const Kernel values_first =
      WithShortFloats([keeps_axes = attributes.Bool("keep_dims")](Inputs in, Outputs out) {
        out[0] = SumOverAxes(in[1], in[0], in[2], in[3], keeps_axes);
      });
  return [values_first](Inputs in, Outputs out) {
    const Tensor* const swapped[] = {&in[1], &in[0], &in[2], &in[3]};
    values_first({swapped, 4}, out);
  };
}

const KernelEntry kKernels[] = {
    {"SparseToDense", SparseToDense},
    {"SparseBincount", SparseBincount},
    {"SparseReduceSum", SparseReduceSum},
};

}  // namespace
}  // namespace tfops
