#include "records/parts.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/host.h"

namespace tfops {
namespace {

constexpr int64_t kTaskBytes = 64 << 10;
// A few even out the threads' speeds. Each costs some allocations for every column.
constexpr int64_t kTasksPerThread = 4;

}  // namespace

Parts::Parts(const Tensor& records, size_t column_count)
    : rows_(records.size()), columns_(column_count), tasks_(1) {
  // A missing value takes no bytes, but is work too.
  const int64_t work = ByteCount(records.strings(), 0, rows_) + CheckedBytes(rows_, columns_);
  ReleaseHostFor(work / 4);
  if (work >= 2 * kTaskBytes && ThreadCount() > 1) {
    tasks_ = std::min({work / kTaskBytes, kTasksPerThread * ThreadCount(), rows_});
  }
  parts_.resize(tasks_ * columns_);
}

Tensor Parts::Join(size_t column) {
  if (tasks_ == 1) return std::move(parts_[column]);
  const DType dtype = parts_[column].dtype();
  int64_t count = 0, bytes = 0;
  for (size_t i = column; i < parts_.size(); i += columns_) {
    count += parts_[i].size();
    if (dtype == DType::kString) bytes += ByteCount(parts_[i].strings(), 0, parts_[i].size());
  }
  if (dtype == DType::kString) {
    StringsBuilder builder;
    builder.Reserve(count, bytes);
    for (size_t i = column; i < parts_.size(); i += columns_) {
      const Tensor part = std::move(parts_[i]);
      builder.AppendAll(part.strings(), part.size());
    }
    return builder.Finish({count});
  }
  Tensor joined = Tensor::Allocate(dtype, {count});
  char* next = joined.mutable_bytes();
  for (size_t i = column; i < parts_.size(); i += columns_) {
    const Tensor part = std::move(parts_[i]);
    next = std::copy_n(part.bytes(), part.size() * SizeOf(dtype), next);
  }
  return joined;
}

}  // namespace tfops
