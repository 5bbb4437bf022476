#include "ragged/splits.h"

#include <algorithm>

#include "arrays/walk.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

void CheckAscending(const char* argument, const Tensor& vector) {
  const int64_t* const data = vector.data<int64_t>();
  const int64_t size = vector.size();
  if (size > 0 && data[0] < 0) {
    FailArgument("`", argument, "` must not be negative, but starts with ", data[0]);
  }
  const bool falls = WithBestIsa([=](auto) {
    int64_t found = 0;
    for (int64_t i = 1; i < size; ++i) found |= data[i] < data[i - 1];
    return found != 0;
  });
  if (!falls) return;
  const int64_t i = std::is_sorted_until(data, data + size) - data;
  FailArgument("`", argument, "` must ascend, but element ", i, " is ", data[i], " after ",
               data[i - 1]);
}

Tensor AllocateSplits(int64_t row_count) {
  Tensor splits = Tensor::Allocate(DType::kInt64, {int64_t(CheckedBytes(row_count, 1)) + 1});
  ReleaseHostFor(row_count);
  splits.mutable_data<int64_t>()[0] = 0;
  return splits;
}

int64_t ReadCount(const char* argument, const Tensor& tensor) {
  const int64_t count = ReadScalar(argument, tensor);
  if (count < 0) FailArgument("`", argument, "` must not be negative, but is ", count);
  return count;
}

Tensor CheckedSplits(const Tensor& splits, const Tensor& count) {
  return Splits::Covering("row_splits", splits, ReadCount("count", count)).tensor();
}

Tensor SplitsOfLengths(const Tensor& lengths) {
  return Splits::OfLengths("row_lengths", lengths).tensor();
}

void SplitsOfRowIds(Inputs in, Outputs out) {
  const int64_t row_count = in.size() > 1 ? ReadCount("nrows", in[1]) : -1;
  out[0] = Splits::OfRowIds("value_rowids", in[0], row_count).tensor();
}

void UniformSplits(Inputs in, Outputs out) {
  const int64_t length = ReadCount("uniform_row_length", in[0]), count = ReadCount("count", in[1]);
  const int64_t fitting = length == 0 ? 0 : count / length;
  const int64_t row_count = in.size() > 2 ? ReadCount("nrows", in[2]) : fitting;
  if (fitting * length != count || (length != 0 && row_count != fitting)) {
    FailArgument(count, " values do not fill ", row_count, " rows of `uniform_row_length` ",
                 length);
  }
  out[0] = Splits::Uniform(row_count, length).tensor();
}

Tensor RowLengths(const Tensor& given) {
  const Splits splits = Splits::FromZero("row_splits", given);
  Tensor lengths = Tensor::Allocate(DType::kInt64, {splits.row_count()});
  std::transform(splits.data() + 1, splits.data() + 1 + splits.row_count(), splits.data(),
                 lengths.mutable_data<int64_t>(), std::minus<>());
  return lengths;
}

Tensor RowOfEachValue(const Tensor& given) {
  constexpr int64_t kBlock = 8;
  const Splits splits = Splits::FromZero("row_splits", given);
  Tensor result = Tensor::Allocate(DType::kInt64, {splits.back()});
  int64_t* const rows = result.mutable_data<int64_t>();
  ForPieces(splits.back(), 1, [&](int64_t begin, int64_t end) {
    for (int64_t row = splits.RowOf(begin); begin < end; ++row) {
      const int64_t limit = std::min(splits[row + 1], end);
      // Whole blocks spare a short row its branches. The next row writes over what is too much.
      for (; begin < limit && begin + kBlock <= end; begin += kBlock) {
        std::fill_n(rows + begin, kBlock, row);
      }
      for (; begin < limit; ++begin) rows[begin] = row;
      begin = limit;
    }
  });
  return result;
}

Kernel SameSplits(const Attributes& attributes) {
  return [subject = attributes.Bytes("subject")](Inputs in, Outputs out) {
    const Splits ours = Splits::FromZero("row_splits", in[0]);
    const Splits theirs = Splits::FromZero("row_splits", in[1]);
    if (ours.row_count() != theirs.row_count()) {
      FailArgument(subject, " must have the same rows, but there are ", ours.row_count(), " and ",
                   theirs.row_count());
    }
    const int64_t* const end = ours.data() + ours.row_count() + 1;
    if (!std::equal(ours.data(), end, theirs.data())) {
      const int64_t row = std::mismatch(ours.data(), end, theirs.data()).first - ours.data() - 1;
      FailArgument(subject, " must have the same rows, but row ", row, " has the lengths ",
                   ours.Length(row), " and ", theirs.Length(row));
    }
    out[0] = ours.tensor();
  };
}

const KernelEntry kKernels[] = {
    {"_CheckedSplits", Plain<CheckedSplits>},
    {"_SplitsOfLengths", Plain<SplitsOfLengths>},
    {"_SplitsOfRowIds", Direct<SplitsOfRowIds>},
    {"_UniformSplits", Direct<UniformSplits>},
    {"_RowLengths", Plain<RowLengths>},
    {"_RowOfEachValue", Plain<RowOfEachValue>},
    {"_SameSplits", SameSplits},
};

}  // namespace

Splits Splits::Within(const char* argument, const Tensor& given, int64_t value_count) {
  Splits splits(ReadVector(argument, given));
  if (given.size() == 0) FailArgument("`", argument, "` must not be empty");
  CheckAscending(argument, splits.tensor_);
  if (splits.back() > value_count) {
    FailArgument("`", argument, "` ends with ", splits.back(), ", but the number of values is ",
                 value_count);
  }
  return splits;
}

Splits Splits::FromZero(const char* argument, const Tensor& given) {
  Splits splits = Within(argument, given, INT64_MAX);
  if (splits[0] != 0) FailArgument("`", argument, "` must start with 0, not ", splits[0]);
  return splits;
}

Splits Splits::Covering(const char* argument, const Tensor& given, int64_t value_count) {
  Splits splits = FromZero(argument, given);
  if (splits.back() != value_count) {
    FailArgument("the rows of `", argument, "` hold ", splits.back(),
                 " values, but the number of values is ", value_count);
  }
  return splits;
}

Splits Splits::OfLengths(const char* argument, const Tensor& given) {
  const Tensor lengths = ReadVector(argument, given);
  Tensor splits = AllocateSplits(lengths.size());
  int64_t* const ends = splits.mutable_data<int64_t>() + 1;
  const int64_t* const length = lengths.data<int64_t>();
  for (int64_t row = 0, count = lengths.size(), total = 0; row < count; ++row) {
    if (length[row] < 0) {
      FailArgument("`", argument, "` must not be negative, but element ", row, " is ", length[row]);
    }
    if (__builtin_add_overflow(total, length[row], &total)) {
      FailArgument("the sum of `", argument, "` does not fit in int64");
    }
    ends[row] = total;
  }
  return Splits(std::move(splits));
}

Splits Splits::OfRowIds(const char* argument, const Tensor& given, int64_t row_count) {
  const Tensor vector = ReadVector(argument, given);
  CheckAscending(argument, vector);
  const int64_t* const ids = vector.data<int64_t>();
  const int64_t count = vector.size(), last = count == 0 ? -1 : ids[count - 1];
  if (row_count < 0) row_count = count == 0 ? 0 : CheckedBytes(last, 1) + 1;
  if (last >= row_count) FailIndex(argument, count - 1, last, row_count);
  Tensor splits = AllocateSplits(row_count);
  int64_t* const ends = splits.mutable_data<int64_t>() + 1;
  std::fill_n(ends, row_count, 0);
  for (int64_t i = 0; i < count; ++i) ends[ids[i]] = i + 1;
  for (int64_t row = 0; row < row_count; ++row) ends[row] = std::max(ends[row], ends[row - 1]);
  return Splits(std::move(splits));
}

Splits Splits::Uniform(int64_t row_count, int64_t length) {
  CheckedBytes(row_count, length);
  Tensor splits = AllocateSplits(row_count);
  int64_t* const data = splits.mutable_data<int64_t>();
  for (int64_t row = 1; row <= row_count; ++row) data[row] = row * length;
  return Splits(std::move(splits));
}

int64_t Splits::Longest() const {
  return WithBestIsa([splits = data(), count = row_count()](auto) {
    int64_t longest = 0;
    for (int64_t row = 0; row < count; ++row) {
      longest = std::max(longest, splits[row + 1] - splits[row]);
    }
    return longest;
  });
}

int64_t Splits::RowOf(int64_t value) const {
  return std::upper_bound(data(), data() + row_count(), value) - data() - 1;
}

Tensor ReadVector(const char* argument, const Tensor& vector) {
  const bool is_wide = vector.dtype() == DType::kInt64;
  if (vector.rank() != 1 || (!is_wide && vector.dtype() != DType::kInt32)) {
    FailArgument("`", argument, "` must be a vector of int32 or int64, but is ", Describe(vector));
  }
  ReleaseHostFor(vector.size() / 4);
  if (is_wide) return vector.Owned();
  Tensor wide = Tensor::Allocate(DType::kInt64, vector.shape());
  std::copy_n(vector.data<int32_t>(), vector.size(), wide.mutable_data<int64_t>());
  return wide;
}

Tensor WriteSplits(const Tensor& splits, DType dtype) {
  if (dtype == DType::kInt64) return splits;
  return WriteIntegers("Tsplits", dtype, splits.shape(), splits.data<int64_t>());
}

int64_t CountValues(const char* argument, const Tensor& values) {
  if (values.rank() == 0) FailArgument("`", argument, "` must not be a scalar");
  return values.shape()[0];
}

}  // namespace tfops
