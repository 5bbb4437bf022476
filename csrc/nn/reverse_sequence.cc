// Reverses the start of each sequence of a batch, as one gather of rows.
#include <algorithm>

#include "arrays/gather.h"
#include "base/host.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

// A copy, since another thread may rewrite the tensor.
Shape ReadSequenceLengths(const Tensor& seq_lengths, int64_t batch, int64_t longest) {
  if (seq_lengths.shape() != Shape{batch}) {
    FailArgument("`seq_lengths` must have the shape [", batch, "], but is ", Describe(seq_lengths));
  }
  Shape lengths;
  const Tensor integers = AsIndices("seq_lengths", seq_lengths);
  WithIntegers(integers, [&](auto* data) {
    for (int64_t i = 0; i < batch; ++i) {
      lengths.push_back(data[i]);
      if (lengths[i] < 0 || lengths[i] > longest)
        FailIndex("seq_lengths", i, lengths[i], longest + 1);
    }
  });
  return lengths;
}

Tensor Reverse(const Tensor& input, const Tensor& seq_lengths, int64_t seq_dim, int64_t batch_dim) {
  const Shape& shape = input.shape();
  const int64_t first_axis = std::min(seq_dim, batch_dim), last_axis = std::max(seq_dim, batch_dim);
  if (first_axis < 0 || first_axis == last_axis || last_axis >= input.rank()) {
    FailArgument("`seq_dim` and `batch_dim` must be two axes of ", Describe(input),
                 ", counted from 0, but are ", seq_dim, " and ", batch_dim);
  }
  const Shape lengths = ReadSequenceLengths(seq_lengths, shape[batch_dim], shape[seq_dim]);
  if (input.size() == 0) return input;

  // A row has the axes after both, and a line is the rows along the later of the two.
  const int64_t lines = shape.Product(0, last_axis), line_length = shape[last_axis];
  const int64_t rows = lines * line_length, between = shape.Product(first_axis + 1, last_axis);
  const int64_t seq_stride = shape.Product(seq_dim + 1, last_axis + 1);
  ReleaseHostFor(rows);
  Tensor sources = Tensor::Allocate(DType::kInt64, {rows});
  int64_t* const source = sources.mutable_data<int64_t>();
  for (int64_t line = 0, row = 0; line < lines; ++line) {
    const int64_t outer = line / between % shape[first_axis];
    for (int64_t inner = 0; inner < line_length; ++inner, ++row) {
      const int64_t step = seq_dim == last_axis ? inner : outer;
      const int64_t length = lengths[seq_dim == last_axis ? outer : inner];
      source[row] = step < length ? row + (length - 1 - 2 * step) * seq_stride : row;
    }
  }
  return Gather(input.View({rows, input.size() / rows}), sources, 0).View(shape);
}

Kernel ReverseSequence(const Attributes& attributes) {
  const int64_t seq_dim = attributes.Int("seq_dim"), batch_dim = attributes.Int("batch_dim");
  return [=](Inputs in, Outputs out) { out[0] = Reverse(in[0], in[1], seq_dim, batch_dim); };
}

const KernelEntry kKernels[] = {{"ReverseSequence", ReverseSequence}};

}  // namespace
}  // namespace tfops
