// RaggedTensorToTensor: pads and cuts the rows of a ragged tensor to one length.
#include <algorithm>
#include <numeric>
#include <string_view>
#include <vector>

#include "arrays/assemble.h"
#include "arrays/strided.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "ragged/splits.h"

namespace tfops {
namespace {

constexpr char kArgument[] = "row_partition_tensors";
constexpr int64_t kFillerElements = 512;

enum class Partition { kFirstDimSize, kRowIds, kSplits, kLengths, kStarts, kLimits };
constexpr std::string_view kNames[] = {"FIRST_DIM_SIZE", "VALUE_ROWIDS", "ROW_SPLITS",
                                       "ROW_LENGTHS",    "ROW_STARTS",   "ROW_LIMITS"};

// The declaration joins the names with spaces.
std::vector<Partition> ParsePartitions(std::string_view names) {
  std::vector<Partition> partitions;
  for (size_t begin = 0, end; begin <= names.size(); begin = end + 1) {
    end = std::min(names.find(' ', begin), names.size());
    const std::string_view name = names.substr(begin, end - begin);
    const auto* const found = std::find(std::begin(kNames), std::end(kNames), name);
    if (found == std::end(kNames)) {
      FailArgument("`row_partition_types` has the unknown type ", Quote(name));
    }
    partitions.push_back(static_cast<Partition>(found - kNames));
  }
  const bool has_size = partitions[0] == Partition::kFirstDimSize;
  if (std::count(partitions.begin(), partitions.end(), Partition::kFirstDimSize) != has_size ||
      partitions[0] == Partition::kRowIds || partitions.size() == size_t{has_size}) {
    FailArgument("`row_partition_types` is ", Quote(names), ", but FIRST_DIM_SIZE may only come ",
                 "first and before a partition, and must if that is VALUE_ROWIDS");
  }
  return partitions;
}

// The splits of starts, with the end added, or of limits, with the 0.
Splits WithBound(const Tensor& given, int64_t bound, bool is_end) {
  const Tensor vector = ReadVector(kArgument, given);
  Tensor splits = Tensor::Allocate(DType::kInt64, {vector.size() + 1});
  int64_t* const data = splits.mutable_data<int64_t>();
  std::copy_n(vector.data<int64_t>(), vector.size(), data + !is_end);
  data[is_end ? vector.size() : 0] = bound;
  return Splits::FromZero(kArgument, splits);
}

// How many rows a partition has, where it does not take that from the one around it.
int64_t RowsOf(Partition partition, const Tensor& tensor) {
  return partition == Partition::kSplits ? tensor.size() - 1 : tensor.size();
}

// From the outermost in.
std::vector<Splits> ReadPartitions(const std::vector<Partition>& types, Inputs tensors,
                                   int64_t value_count) {
  if (tensors.size() != types.size()) {
    FailArgument("`", kArgument, "` has ", tensors.size(), " tensors for ", types.size(), " types");
  }
  const bool has_size = types[0] == Partition::kFirstDimSize;
  int64_t row_count = has_size ? ReadScalar(kArgument, tensors[0]) : RowsOf(types[0], tensors[0]);
  if (has_size && row_count < 0) FailArgument("FIRST_DIM_SIZE is negative: ", row_count);
  std::vector<Splits> levels;
  levels.reserve(types.size());
  for (size_t i = has_size; i < types.size(); ++i) {
    if (types[i] == Partition::kSplits) {
      levels.push_back(Splits::FromZero(kArgument, tensors[i]));
    } else if (types[i] == Partition::kRowIds) {
      levels.push_back(Splits::OfRowIds(kArgument, tensors[i], row_count));
    } else if (types[i] == Partition::kLengths) {
      levels.push_back(Splits::OfLengths(kArgument, tensors[i]));
    } else if (types[i] == Partition::kLimits) {
      levels.push_back(WithBound(tensors[i], 0, false));
    } else if (i + 1 == types.size()) {
      levels.push_back(WithBound(tensors[i], value_count, true));
    } else if (types[i + 1] != Partition::kRowIds) {
      levels.push_back(WithBound(tensors[i], RowsOf(types[i + 1], tensors[i + 1]), true));
    } else {
      FailArgument(
          "VALUE_ROWIDS cannot follow ROW_STARTS, since neither says how many rows it has");
    }
    if (levels.back().row_count() != row_count) {
      FailArgument("item ", i, " of `", kArgument, "` has ", levels.back().row_count(),
                   " rows, but the item before it says ", row_count);
    }
    row_count = levels.back().back();
  }
  if (row_count != value_count) {
    FailArgument("the rows of `", kArgument, "` hold ", row_count, " values, but `values` has ",
                 value_count);
  }
  return levels;
}

Shape PaddedShape(const Tensor& wanted, const std::vector<Splits>& levels, const Shape& inner) {
  const size_t rank = levels.size() + 1 + inner.size();
  const bool is_open = wanted.rank() == 0 && ReadScalar("shape", wanted) == -1;
  Shape shape = is_open ? Shape(rank, -1) : ReadIntegers("shape", wanted);
  if (shape.size() != rank || *std::min_element(shape.begin(), shape.end()) < -1) {
    FailArgument("`shape` must be -1, or ", rank, " lengths of -1 or more, but is ",
                 Describe(shape));
  }
  if (shape[0] == -1) shape[0] = levels[0].row_count();
  for (size_t i = 0; i < levels.size(); ++i) {
    if (shape[i + 1] == -1) shape[i + 1] = levels[i].Longest();
  }
  for (size_t i = 0, axis = levels.size() + 1; axis < rank; ++i, ++axis) {
    if (shape[axis] != -1 && shape[axis] != inner[i]) {
      FailArgument("`shape` has ", shape[axis], " for axis ", axis,
                   ", which is not ragged and has ", "the length ", inner[i]);
    }
    shape[axis] = inner[i];
  }
  return shape;
}

// Which row of the last level each innermost row of the result shows, or -1 for none. With one
// level that is the row of the same number, and this is empty.
std::vector<int64_t> SourceRows(const std::vector<Splits>& levels, const Shape& shape) {
  std::vector<int64_t> rows;
  for (size_t i = 0; i + 1 < levels.size(); ++i) {
    std::vector<int64_t> inner(shape.Product(0, i + 2), -1);
    const int64_t count = i == 0 ? std::min(shape[0], levels[0].row_count()) : rows.size();
    for (int64_t place = 0; place < count; ++place) {
      const int64_t row = i == 0 ? place : rows[place];
      if (row < 0) continue;
      const auto first = inner.begin() + place * shape[i + 1];
      std::iota(first, first + std::min(levels[i].Length(row), shape[i + 1]), levels[i][row]);
    }
    rows = std::move(inner);
  }
  return rows;
}

Tensor Pad(const Tensor& wanted, const Tensor& values, const Tensor& default_value,
           const std::vector<Splits>& levels) {
  const Shape inner = values.shape().Without(0);
  Shape common = inner;
  if (default_value.dtype() != values.dtype() || !Broadcast(common, default_value.shape()) ||
      common != inner) {
    FailArgument("`default_value` must broadcast to one value, ", NameOf(values.dtype()),
                 Describe(inner), ", but is ", Describe(default_value));
  }
  const Shape shape = PaddedShape(wanted, levels, inner);
  const int64_t size = ElementCount(shape);
  if (size == 0) return values.View(shape);

  const int64_t width = inner.Product(0, inner.size()), length = shape[levels.size()];
  const int64_t filler_length = std::clamp<int64_t>(kFillerElements / width, 1, length);
  const Tensor filler = BroadcastTo(default_value, inner.With(0, filler_length));
  const std::vector<int64_t> sources = SourceRows(levels, shape);
  const Splits& last = levels.back();
  return Assemble(
      values.dtype(), shape, length * width, [&](auto& out, int64_t begin, int64_t end) {
        auto writer = out;  // In registers, since no store can change it.
        const auto from = writer.Open(values), padding = writer.Open(filler);
        for (int64_t place = begin; place < end; ++place) {
          const int64_t row = sources.empty() ? place : sources[place];
          const int64_t kept =
              row < 0 || row >= last.row_count() ? 0 : std::min(last.Length(row), length);
          if (kept > 0) writer.Run(from, last[row] * width, kept * width);
          for (int64_t left = length - kept; left > 0; left -= filler_length) {
            writer.Run(padding, 0, std::min(left, filler_length) * width);
          }
        }
        out = writer;
      });
}

Kernel RaggedTensorToTensor(const Attributes& attributes) {
  return
      [types = ParsePartitions(attributes.Bytes("row_partition_types"))](Inputs in, Outputs out) {
        const int64_t count = CountValues("values", in[1]);
        out[0] = Pad(in[0], in[1], in[2], ReadPartitions(types, in.Part(3, in.size()), count));
      };
}

const KernelEntry kKernels[] = {{"RaggedTensorToTensor", RaggedTensorToTensor}};

}  // namespace
}  // namespace tfops
