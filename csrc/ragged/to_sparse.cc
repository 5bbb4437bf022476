// RaggedTensorToSparse: the coordinates of each element of a ragged tensor.
#include <algorithm>
#include <vector>

#include "arrays/walk.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "ragged/splits.h"

namespace tfops {
namespace {

// Writes the coordinates of the elements of the flat values [begin, end).
void WriteCoordinates(const std::vector<Splits>& levels, const Shape& shape, int64_t width,
                      int64_t begin, int64_t end, int64_t* out) {
  const int depth = levels.size(), rank = shape.size();
  int64_t rows[kMaxRank];  // At each level, the row that holds the current value.
  int64_t place[kMaxRank] = {};
  rows[depth] = begin;
  for (int i = depth - 1; i >= 0; --i) rows[i] = levels[i].RowOf(rows[i + 1]);
  while (begin < end) {
    rows[depth] = begin;
    for (int i = depth - 1; i >= 0; --i) {
      while (levels[i][rows[i] + 1] <= rows[i + 1]) ++rows[i];
      place[i + 1] = rows[i + 1] - levels[i][rows[i]];
    }
    place[0] = rows[0];
    const int64_t count = std::min(levels.back()[rows[depth - 1] + 1], end) - begin;
    begin += count;
    if (rank == 2) {
      const int64_t row = place[0], first = place[1];
      for (int64_t i = 0; i < count; ++i) *out++ = row, *out++ = first + i;
      continue;
    }
    for (int64_t i = 0; i < count * width; ++i) {
      for (int axis = 0; axis < rank; ++axis) *out++ = place[axis];
      for (int axis = rank - 1; ++place[axis] == shape[axis] && axis > depth;) place[axis--] = 0;
    }
  }
}

void RaggedTensorToSparse(Inputs in, Outputs out) {
  const Tensor& values = in.back();
  std::vector<Splits> levels;
  int64_t count = CountValues("rt_dense_values", values);
  for (size_t i = in.size() - 1; i-- > 0; count = levels.back().row_count()) {
    levels.push_back(Splits::Covering("rt_nested_splits", in[i], count));
  }
  std::reverse(levels.begin(), levels.end());
  Shape shape = {count};
  for (const Splits& splits : levels) shape.push_back(splits.Longest());
  shape.Append(values.shape().Without(0));
  const int64_t rank = shape.size(), width = values.shape().Product(1, values.rank());
  if (levels.empty() || shape.size() > kMaxRank) {
    FailArgument("`rt_nested_splits` must give a rank from 2 to ", kMaxRank, ", not ", rank);
  }
  out[0] = Tensor::Allocate(DType::kInt64, {values.size(), rank});
  out[1] = values.View({values.size()});
  out[2] = WriteIntegers("sparse_dense_shape", DType::kInt64, {rank}, shape.data());
  if (values.size() == 0) return;
  ForPieces(values.shape()[0], width * rank, [&](int64_t begin, int64_t end) {
    int64_t* const first = out[0].mutable_data<int64_t>() + begin * width * rank;
    WriteCoordinates(levels, shape, width, begin, end, first);
  });
}

const KernelEntry kKernels[] = {{"RaggedTensorToSparse", Direct<RaggedTensorToSparse>}};

}  // namespace
}  // namespace tfops
