// Joins strings: across tensors, along axes, by segment and by row.
#include <numeric>

#include "arrays/walk.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "ragged/splits.h"
#include "text/marks.h"
#include "text/writing.h"

namespace tfops {
namespace {

// The work of reading each string of a tensor on its own, in bytes.
double WorkOf(const Tensor& strings) { return AllBytes(strings).size() + 16.0 * strings.size(); }

Tensor JoinAcross(Inputs in, std::string_view separator) {
  Shape shape;
  double work = 0;
  for (size_t n = 0; n < in.size(); ++n) {
    CheckDType("inputs", in[n], DType::kString);
    if (shape.empty()) shape = in[n].shape();
    if (in[n].rank() > 0 && in[n].shape() != shape) {
      FailArgument("`inputs` must be scalars or have one shape, but have ", Describe(shape),
                   " and ", Describe(in[n].shape()));
    }
    work += WorkOf(in[n]);
  }
  return WriteMeasured(shape, ElementCount(shape), work, [&](int64_t i, auto& out) {
    for (size_t n = 0; n < in.size(); ++n) {
      if (n > 0) out.Add(separator);
      const Strings& strings = in[n].strings();
      out.Add(strings, strings[in[n].rank() > 0 ? i : 0]);
    }
    out.End();
  });
}

Kernel StringJoin(const Attributes& attributes) {
  return [separator = attributes.Bytes("separator")](Inputs in, Outputs out) {
    out[0] = JoinAcross(in, separator);
  };
}

// Where each element of these axes lies in a tensor of `shape`. The last axis varies fastest.
Scratch<int64_t> PositionsAlong(const Shape& axes, const Shape& shape) {
  int64_t count = 1;
  for (const int64_t axis : axes) count *= shape[axis];
  Scratch<int64_t> positions(count);
  ReleaseHostFor(count);
  const Shape strides = StridesOf(shape);
  positions[0] = 0;
  for (int64_t n = axes.size() - 1, filled = 1; n >= 0; filled *= shape[axes[n--]]) {
    for (int64_t i = filled; i < filled * shape[axes[n]]; ++i) {
      positions[i] = positions[i - filled] + strides[axes[n]];
    }
  }
  return positions;
}

Tensor JoinAlong(const Tensor& inputs, const Tensor& axes, bool keep_dims,
                 std::string_view separator) {
  CheckDType("inputs", inputs, DType::kString);
  Shape joined, others, shape;
  uint64_t seen = 0;
  // The axis that is listed first varies fastest.
  for (const int64_t listed : ReadAllIntegers("reduction_indices", axes)) {
    const int64_t axis = listed < 0 ? listed + inputs.rank() : listed;
    if (axis < 0 || axis >= inputs.rank()) {
      Fail(Code::kOutOfRange, "`reduction_indices` has ", listed, ", but `inputs` is ",
           Describe(inputs));
    }
    if (seen >> axis & 1) FailArgument("`reduction_indices` has the axis ", axis, " twice");
    seen |= uint64_t{1} << axis;
    joined = joined.With(0, axis);
  }
  for (int64_t axis = 0; axis < inputs.rank(); ++axis) {
    const bool stays = !(seen >> axis & 1);
    if (stays) others.push_back(axis);
    if (stays || keep_dims) shape.push_back(stays ? inputs.shape()[axis] : 1);
  }
  const int64_t count = ElementCount(shape);
  if (inputs.size() == 0) {
    return WriteMeasured(shape, count, 0, [](int64_t, auto& out) { out.End(); });
  }

  const Scratch<int64_t> firsts = PositionsAlong(others, inputs.shape());
  const Scratch<int64_t> steps = PositionsAlong(joined, inputs.shape());
  return WriteMeasured(shape, count, WorkOf(inputs), [&](int64_t i, auto& out) {
    for (size_t n = 0; n < steps.size(); ++n) {
      if (n > 0) out.Add(separator);
      out.Add(inputs.strings(), inputs.strings()[firsts[i] + steps[n]]);
    }
    out.End();
  });
}

Kernel ReduceJoin(const Attributes& attributes) {
  return [keep_dims = attributes.Bool("keep_dims"), separator = attributes.Bytes("separator")](
             Inputs in, Outputs out) { out[0] = JoinAlong(in[0], in[1], keep_dims, separator); };
}

// Joins the rows `member(splits[s])` up to `member(splits[s + 1])` of each segment s, by element.
// As in TensorFlow, there is no separator before the first byte of a result.
template <class Member>
Tensor JoinSegments(const Tensor& inputs, const Shape& shape, const int64_t* splits,
                    std::string_view separator, const Member& member) {
  const int64_t count = ElementCount(shape), width = shape.Product(1, shape.size());
  return WriteMeasured(shape, count, WorkOf(inputs), [&](int64_t i, auto& out) {
    const Strings strings = inputs.strings();
    const int64_t segment = i / width, column = i % width;
    bool has_bytes = false;
    for (int64_t n = splits[segment]; n < splits[segment + 1]; ++n) {
      const std::string_view text = strings[member(n) * width + column];
      if (has_bytes) out.Add(separator);
      out.Add(strings, text);
      has_bytes = has_bytes || !text.empty();
    }
    out.End();
  });
}

// TensorFlow reads the separator of segments as a C string.
std::string SegmentSeparator(const Attributes& attributes) {
  return attributes.Bytes("separator").c_str();
}

Tensor JoinByIds(const Tensor& inputs, const Tensor& segment_ids, int64_t segments,
                 std::string_view separator) {
  CheckDType("inputs", inputs, DType::kString);
  if (segments < 0) FailArgument("`num_segments` must not be negative, but is ", segments);
  const int64_t rank = segment_ids.rank(), rows = segment_ids.size();
  if (rank == 0) FailArgument("`segment_ids` must not be a scalar");
  if (rank > inputs.rank() || inputs.shape().Part(0, rank) != segment_ids.shape()) {
    FailArgument("the shape of `inputs`, ", Describe(inputs.shape()),
                 ", must start with that of `segment_ids`, ", Describe(segment_ids.shape()));
  }
  const Shape shape = inputs.shape().Part(rank, inputs.rank()).With(0, segments);
  const bool is_empty = ElementCount(shape) == 0;
  ReleaseHostFor(std::max(rows, segments));

  const Tensor given = AsIndices("segment_ids", segment_ids);
  const Scratch<int64_t> ids(rows);  // A copy, which no other thread can change.
  WithIntegers(given, [&](const auto* data) { std::copy_n(data, rows, ids.data()); });
  for (int64_t row = 0; row < rows; ++row) {
    if (ids[row] < 0 || ids[row] >= segments) FailIndex("segment_ids", row, ids[row], segments);
  }
  if (is_empty) return StringsBuilder().Finish(shape);

  // A counting sort. Placing the rows moves each start in `splits + 1` to the segment's end.
  const Scratch<int64_t> splits(segments + 2), order(rows);
  std::fill_n(splits.data(), splits.size(), 0);
  for (int64_t row = 0; row < rows; ++row) ++splits[ids[row] + 2];
  std::partial_sum(splits.data(), splits.data() + splits.size(), splits.data());
  for (int64_t row = 0; row < rows; ++row) order[splits[ids[row] + 1]++] = row;
  return JoinSegments(inputs, shape, splits.data(), separator, [&](int64_t n) { return order[n]; });
}

Kernel UnsortedSegmentJoin(const Attributes& attributes) {
  return [separator = SegmentSeparator(attributes)](Inputs in, Outputs out) {
    out[0] = JoinByIds(in[0], in[1], ReadScalar("num_segments", in[2]), separator);
  };
}

Kernel JoinRows(const Attributes& attributes) {
  return [separator = SegmentSeparator(attributes)](Inputs in, Outputs out) {
    const Tensor& values = in[0];
    CheckDType("values", values, DType::kString);
    if (values.rank() == 0) FailArgument("`values` must not be a scalar");
    const Splits splits = Splits::Covering("row_splits", in[1], values.shape()[0]);
    Shape shape = values.shape();
    shape[0] = splits.row_count();
    out[0] = JoinSegments(values, shape, splits.data(), separator, [](int64_t n) { return n; });
  };
}

const KernelEntry kKernels[] = {
    {"StringJoin", StringJoin},
    {"ReduceJoin", ReduceJoin},
    {"UnsortedSegmentJoin", UnsortedSegmentJoin},
    {"_JoinRows", JoinRows},
};

}  // namespace
}  // namespace tfops
