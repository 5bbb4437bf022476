#include "lookup/dense_table.h"

#include <cstdio>

#include "base/cpu.h"
#include "base/error.h"
#include "base/gather.h"
#include "base/host.h"
#include "lookup/dense_layout.h"
#include "lookup/string_rows.h"

namespace tfops {
namespace {

constexpr int64_t kMostBuckets = int64_t{1} << 62;

void CheckBucketCount(const char* what, int64_t count) {
  if (count < 4 || (count & (count - 1)) != 0) {
    FailArgument(what, " must be a power of two and at least 4, but is ", count);
  }
}

std::string DescribeRow(const Tensor& key) {
  if (key.rank() == 0) return DescribeKey(key, 0);
  std::string text = "[";
  for (int64_t i = 0; i < std::min<int64_t>(key.size(), 8); ++i) {
    text += Concat(i > 0 ? ", " : "", DescribeKey(key, i));
  }
  return text + (key.size() > 8 ? ", ...]" : "]");
}

// One vectorised pass, for the usual batch that has neither.
template <class Key>
bool HasEither(const Key* keys, int64_t count, Key first, Key second) {
  return WithBestIsa([&](auto) {
    Key seen = 0;
    for (int64_t i = 0; i < count; ++i) seen |= Key{keys[i] == first} | Key{keys[i] == second};
    return seen != 0;
  });
}

}  // namespace

DenseTable::DenseTable(const Tensor& empty_key, const Tensor* deleted_key, DType value_dtype,
                       const Shape& value_shape, int64_t bucket_count, float max_load_factor)
    : Table(empty_key.dtype(), value_dtype, empty_key.shape(), value_shape),
      empty_key_(empty_key.Copy()),
      deleted_key_((deleted_key ? *deleted_key : empty_key).Copy()),
      key_width_(empty_key.size()),
      max_load_factor_(max_load_factor),
      bucket_count_(bucket_count),
      map_(NewMap()) {
  if (empty_key.rank() > 1 || key_width_ == 0) {
    FailArgument("`empty_key` must be a scalar or a non-empty vector, but has shape ",
                 Describe(key_shape()));
  }
  CheckDType("deleted_key", deleted_key_, key_dtype());
  if (deleted_key_.shape() != key_shape()) {
    FailArgument("`deleted_key` must have the shape of `empty_key`, ", Describe(key_shape()),
                 ", but has shape ", Describe(deleted_key_.shape()));
  }
  if (deleted_key && RowIs(deleted_key_, 0, empty_key_)) {
    FailArgument("`empty_key` and `deleted_key` must differ, but both are ",
                 DescribeRow(empty_key_));
  }
  if (value_shape.size() > 1) {
    FailArgument("`value_shape` must be a scalar or a vector, but is ", Describe(value_shape));
  }
  CheckBucketCount("`initial_num_buckets`", bucket_count);
  if (!(max_load_factor > 0 && max_load_factor < 1)) {
    char factor[32];
    std::snprintf(factor, sizeof factor, "%g", max_load_factor);
    FailArgument("`max_load_factor` must lie strictly between 0 and 1, but is ", factor);
  }
}

Map DenseTable::NewMap() const {
  return Map(key_width_ == 1 ? key_dtype() : DType::kString, value_dtype(), value_shape());
}

Shape DenseTable::ValuesShape(const Tensor& keys) const {
  Shape shape = Table::ValuesShape(keys);
  const bool is_matrix = keys.rank() == 2 && keys.shape()[1] == key_width_;
  if (key_shape().empty()) {
    if (is_matrix || keys.rank() < 2) return shape;
    FailArgument("`keys` must have shape [], [n] or [n, 1] for a dense table, but has shape ",
                 Describe(keys.shape()));
  }
  const bool is_one_key = key_width_ == 1 && keys.shape() == key_shape();
  if (!is_matrix && !is_one_key) {
    FailArgument("`keys` must have shape [n, ", key_width_, "] for this table, but has shape ",
                 Describe(keys.shape()));
  }
  shape = shape.Without(keys.rank() - 1);
  return shape;
}

bool DenseTable::RowIs(const Tensor& keys, int64_t row, const Tensor& sentinel) const {
  for (int64_t column = 0; column < key_width_; ++column) {
    if (!KeysEqual(keys, row * key_width_ + column, sentinel, column)) return false;
  }
  return true;
}

void DenseTable::RefuseSentinels(const Tensor& keys) const {
  ReleaseHostFor(keys.size());
  if (key_dtype() != DType::kString) {
    const bool suspect = WithIntegers(keys, [&](auto* data) {
      using Key = std::decay_t<decltype(*data)>;
      return HasEither(data, keys.size(), *empty_key_.data<Key>(), *deleted_key_.data<Key>());
    });
    if (!suspect) return;
  }
  for (int64_t row = 0, rows = keys.size() / key_width_; row < rows; ++row) {
    const bool is_empty = RowIs(keys, row, empty_key_);
    if (is_empty || RowIs(keys, row, deleted_key_)) {
      FailArgument("`keys` must not hold the table's ", is_empty ? "empty_key" : "deleted_key",
                   ", but key ", row, " is ", DescribeRow(is_empty ? empty_key_ : deleted_key_));
    }
  }
}

// In float32, as TensorFlow reckons it.
int64_t DenseTable::BucketsFor(int64_t entries) const {
  int64_t count = bucket_count_;
  while (static_cast<float>(entries) > static_cast<float>(count) * max_load_factor_) {
    if (count == kMostBuckets) {
      Fail(Code::kResourceExhausted, entries,
           " entries need over 2**62 buckets at the table's max_load_factor");
    }
    count *= 2;
  }
  return count;
}

Tensor DenseTable::PackKeys(const Tensor& keys) const {
  const int64_t rows = keys.size() / key_width_;
  if (key_width_ == 1) return keys.View({rows});
  const size_t integer_bytes = key_width_ * SizeOf(key_dtype());
  StringsBuilder packed;
  packed.Reserve(rows, rows * integer_bytes);
  for (int64_t row = 0; row < rows; ++row) {
    if (key_dtype() == DType::kString) {
      const size_t bytes = PackedRowBytes(keys.strings(), row, key_width_);
      PackRow(keys.strings(), row, key_width_, packed.BeginString(bytes));
      packed.EndString(bytes);
    } else {
      packed.Append(keys.bytes() + row * integer_bytes, integer_bytes);
    }
  }
  return packed.Finish({rows});
}

Tensor DenseTable::UnpackKeys(Tensor packed) const {
  const Shape shape = {packed.size(), key_width_};
  if (key_width_ == 1) {
    packed.Reshape(shape);
    return packed;
  }
  if (key_dtype() != DType::kString) {
    return Tensor::Borrow(key_dtype(), shape, packed.strings().bytes).Copy();
  }
  StringsBuilder keys;
  for (int64_t row = 0; row < packed.size(); ++row) {
    UnpackRow(packed.strings()[row], key_width_, keys);
  }
  return keys.Finish(shape);
}

int64_t DenseTable::Size() const {
  const KernelScope scope;
  const std::shared_lock reading(lock_);
  return map_.size();
}

Tensor DenseTable::Find(const Tensor& keys, const Tensor& default_value, Tensor* found) const {
  const KernelScope scope;
  Shape shape = ValuesShape(keys);
  const Defaults defaults = CheckDefaults(default_value, shape);
  bool* const mask = NewMask(shape, found);
  RefuseSentinels(keys);
  const Tensor packed = PackKeys(keys);
  const std::shared_lock reading(lock_);
  return map_.Find(packed, defaults, std::move(shape), mask);
}

void DenseTable::Insert(const Tensor& keys, const Tensor& values) {
  CheckPairs(keys, values);
  Write(&Map::Insert, keys, values);
}

void DenseTable::Accumulate(const Tensor& keys, const Tensor& deltas) {
  CheckPairs(keys, deltas, "deltas");
  Write(&Map::Accumulate, keys, deltas);
}

void DenseTable::Write(void (Map::*write)(const Tensor&, const Tensor&), const Tensor& keys,
                       const Tensor& values) {
  const KernelScope scope;
  RefuseSentinels(keys);
  const Tensor packed = PackKeys(keys);
  const std::unique_lock writing(lock_);
  const int64_t bucket_count = BucketsFor(map_.size() + packed.size());
  (map_.*write)(packed, values);
  bucket_count_ = bucket_count;
}

void DenseTable::Remove(const Tensor& keys) {
  const KernelScope scope;
  ValuesShape(keys);
  RefuseSentinels(keys);
  const Tensor packed = PackKeys(keys);
  const std::unique_lock writing(lock_);
  map_.Remove(packed);
}

void DenseTable::Import(const Tensor& keys, const Tensor& values) {
  const KernelScope scope;
  CheckDType("keys", keys, key_dtype());
  CheckDType("values", values, value_dtype());
  const int64_t bucket_count = keys.rank() > 0 ? keys.shape()[0] : 0;
  const int64_t value_width = ElementCount(value_shape());
  if (keys.shape() != Shape{bucket_count, key_width_} ||
      values.shape() != Shape{bucket_count, value_width}) {
    FailArgument("a dense table imports what it exports: `keys` of shape [buckets, ", key_width_,
                 "] and `values` of shape [buckets, ", value_width, "], but the shapes are ",
                 Describe(keys.shape()), " and ", Describe(values.shape()));
  }
  CheckBucketCount("the number of rows in `keys`", bucket_count);
  ReleaseHostFor(bucket_count);

  const Scratch<int64_t> used_rows(bucket_count);
  int64_t count = 0;
  for (int64_t row = 0; row < bucket_count; ++row) {
    if (!RowIs(keys, row, empty_key_) && !RowIs(keys, row, deleted_key_)) used_rows[count++] = row;
  }
  const Tensor used_keys = GatherRows(keys, used_rows.data(), count, nullptr);
  Map replacement = NewMap();
  replacement.Insert(PackKeys(used_keys), GatherRows(values, used_rows.data(), count, nullptr));

  const std::unique_lock writing(lock_);
  std::swap(map_, replacement);
  bucket_count_ = bucket_count;
}

Entries DenseTable::ExportEntries(int64_t* bucket_count) const {
  const KernelScope scope;
  std::shared_lock reading(lock_);
  Entries entries = map_.Export();
  *bucket_count = bucket_count_;
  reading.unlock();
  entries.keys = UnpackKeys(std::move(entries.keys));
  if (key_shape().empty()) entries.keys.Reshape({entries.keys.size()});
  return entries;
}

Entries DenseTable::Export() const {
  const KernelScope scope;
  int64_t bucket_count;
  Entries entries = ExportEntries(&bucket_count);
  ReleaseHostFor(bucket_count);
  const int64_t count = entries.keys.shape()[0];
  entries.keys.Reshape({count, key_width_});
  entries.values.Reshape({count, ElementCount(value_shape())});
  return LayOutBuckets(entries, empty_key_, bucket_count);
}

}  // namespace tfops
