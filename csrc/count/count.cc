#include "count/count.h"

#include <algorithm>

#include "base/error.h"
#include "base/gather.h"
#include "base/host.h"
#include "count/radix_sort.h"
#include "count/rows.h"

namespace tfops {
namespace {

void RequireRank(const char* argument, const Tensor& tensor, int64_t rank) {
  if (tensor.rank() != rank) {
    FailArgument("`", argument, "` must be a ", rank == 1 ? "vector" : "matrix", ", but has shape ",
                 Describe(tensor.shape()));
  }
}

void RequireIndices(const char* argument, const Tensor& tensor, int64_t rank) {
  if (tensor.dtype() != DType::kInt64) {
    FailArgument("`", argument, "` must be int64, but is ", NameOf(tensor.dtype()));
  }
  RequireRank(argument, tensor, rank);
}

void CheckValuesAndWeights(const Tensor& values, const Tensor& weights) {
  const auto is_integer = [](DType type) { return type == DType::kInt32 || type == DType::kInt64; };
  if (!is_integer(values.dtype())) {
    FailArgument("`values` must be int32 or int64, but is ", NameOf(values.dtype()));
  }
  const DType type = weights.dtype();
  if (!is_integer(type) && type != DType::kFloat32 && type != DType::kFloat64) {
    FailArgument("`weights` must be int32, int64, float32 or float64, but is ", NameOf(type));
  }
  if (weights.size() > 0 && weights.shape() != values.shape()) {
    FailArgument("`weights` must be empty or have the shape of `values`, ",
                 Describe(values.shape()), ", but has shape ", Describe(weights.shape()));
  }
}

void CheckSplits(const Tensor& splits, int64_t value_count) {
  const int64_t* const at = splits.data<int64_t>();
  if (splits.size() == 0) FailArgument("`splits` must start with 0, but is empty");
  if (at[0] != 0) FailArgument("`splits` must start with 0, but starts with ", at[0]);
  const int64_t drop = std::is_sorted_until(at, at + splits.size()) - at;
  if (drop < splits.size()) {
    FailArgument("`splits` must not decrease, but element ", drop, " is ", at[drop], " after ",
                 at[drop - 1]);
  }
  if (at[splits.size() - 1] != value_count) {
    FailArgument("`splits` must end with the number of `values`, ", value_count, ", but ends with ",
                 at[splits.size() - 1]);
  }
}

void CheckSparseIndices(const Tensor& indices, int64_t value_count, const Shape& dense_shape) {
  const int64_t rank = dense_shape.size();
  if (rank == 0 || *std::min_element(dense_shape.begin(), dense_shape.end()) < 0) {
    FailArgument("`dense_shape` must have one or more lengths, none negative, but is ",
                 Describe(dense_shape));
  }
  if (indices.shape() != Shape{value_count, rank}) {
    FailArgument("`indices` must have shape ", Describe({value_count, rank}),
                 " for these `values` and `dense_shape`, but has shape ",
                 Describe(indices.shape()));
  }
  for (int64_t i = 0; i < value_count; ++i) {
    const int64_t* const index = indices.data<int64_t>() + i * rank;
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (static_cast<uint64_t>(index[axis]) < static_cast<uint64_t>(dense_shape[axis])) continue;
      FailArgument("`indices` must lie within `dense_shape` ", Describe(dense_shape),
                   ", but index ", i, " is ", Describe(Shape(index, index + rank)));
    }
  }
}

// Counts values whose rows, row_at(i), come in order.
template <class RowAt>
Counts CountSortedRows(RowAt row_at, int64_t height, const Tensor& values, const Tensor& weights,
                       const CountOptions& options) {
  const Scratch<int64_t> splits(values.size() + 1);
  const Scratch<int64_t> numbers(values.size());
  int64_t count = 0;
  for (int64_t i = 0; i < values.size(); ++i) {
    const int64_t row = row_at(i);
    if (count > 0 && row == numbers[count - 1]) continue;
    numbers[count] = row;
    splits[count++] = i;
  }
  splits[count] = values.size();
  return CountRows({count, height, splits.data(), 0, numbers.data()}, values, weights, options);
}

}  // namespace

Counts CountDense(const Tensor& values, const Tensor& weights, const CountOptions& options) {
  const KernelScope scope;
  CheckValuesAndWeights(values, weights);
  ReleaseHostFor(values.size());
  if (values.rank() == 1) return CountRows(Rows::Flat(values.size()), values, weights, options);
  if (values.rank() != 2) {
    FailArgument("`values` must be a vector or a matrix, but has shape ", Describe(values.shape()));
  }
  const int64_t height = values.shape()[0];
  const Rows rows{values.size() == 0 ? 0 : height, height, nullptr, values.shape()[1], nullptr};
  return CountRows(rows, values, weights, options);
}

Counts CountRagged(const Tensor& splits, const Tensor& values, const Tensor& weights,
                   const CountOptions& options) {
  const KernelScope scope;
  CheckValuesAndWeights(values, weights);
  RequireIndices("splits", splits, 1);
  RequireRank("values", values, 1);
  ReleaseHostFor(values.size() + splits.size());
  const Tensor fixed = splits.Copy();  // The caller's could change after the check.
  CheckSplits(fixed, values.size());
  const int64_t height = fixed.size() - 1;
  return CountRows({height, height, fixed.data<int64_t>(), 0, nullptr}, values, weights, options);
}

Counts CountSparse(const Tensor& indices, const Tensor& values, const Tensor& dense_shape,
                   const Tensor& weights, const CountOptions& options) {
  const KernelScope scope;
  CheckValuesAndWeights(values, weights);
  RequireIndices("indices", indices, 2);
  RequireIndices("dense_shape", dense_shape, 1);
  RequireRank("values", values, 1);
  const int64_t count = values.size();
  const int64_t rank = dense_shape.size();
  ReleaseHostFor(count);
  const Shape shape(dense_shape.data<int64_t>(), dense_shape.data<int64_t>() + rank);
  CheckSparseIndices(indices, count, shape);
  if (rank == 1) return CountRows(Rows::Flat(count), values, weights, options);

  const auto row_at = [&](int64_t i) { return indices.data<int64_t>()[i * rank]; };
  int64_t ordered = 1;
  while (ordered < count && row_at(ordered - 1) <= row_at(ordered)) ++ordered;
  if (ordered >= count) return CountSortedRows(row_at, shape[0], values, weights, options);

  RefuseNegative(values);  // Now, while positions are still the caller's.
  struct Entry {
    uint64_t key;
    int64_t position;
  };
  const Scratch<Entry> entries(count);
  for (int64_t i = 0; i < count; ++i) entries[i] = {static_cast<uint64_t>(row_at(i)), i};
  StableSort(entries.data(), Scratch<Entry>(count).data(), count);
  const Scratch<int64_t> order(count);
  for (int64_t i = 0; i < count; ++i) order[i] = entries[i].position;
  const auto reorder = [&](const Tensor& vector) {
    return GatherRows(vector.View({vector.size()}), order.data(), vector.size(), nullptr);
  };
  return CountSortedRows([&](int64_t i) { return static_cast<int64_t>(entries[i].key); }, shape[0],
                         reorder(values), reorder(weights), options);
}

}  // namespace tfops
