// TensorFlow's MutableDenseHashTable on the common engine. The sentinel keys are only refused, and
// the bucket count is only tracked; dense_layout.h builds the buckets at export. A vector key is
// stored as one byte string.
#pragma once

#include <vector>

#include "base/shared_lock.h"
#include "lookup/table.h"

namespace tfops {

class DenseTable final : public Table {
 public:
  // Without a `deleted_key`, only `empty_key` is refused.
  DenseTable(const Tensor& empty_key, const Tensor* deleted_key, DType value_dtype,
             const Shape& value_shape, int64_t bucket_count, float max_load_factor);

  int64_t Size() const override;
  Tensor Find(const Tensor& keys, const Tensor& default_value, Tensor* found) const override;
  void Insert(const Tensor& keys, const Tensor& values) override;
  void Accumulate(const Tensor& keys, const Tensor& deltas) override;
  void Remove(const Tensor& keys) override;
  void Import(const Tensor& keys, const Tensor& values) override;
  Entries Export() const override;

  // The entries alone, as Insert takes them, and the bucket count at that moment.
  Entries ExportEntries(int64_t* bucket_count) const;

 private:
  Shape ValuesShape(const Tensor& keys) const override;
  Map NewMap() const;
  bool RowIs(const Tensor& keys, int64_t row, const Tensor& sentinel) const;
  void RefuseSentinels(const Tensor& keys) const;
  int64_t BucketsFor(int64_t entries) const;
  void Write(void (Map::*write)(const Tensor&, const Tensor&), const Tensor& keys,
             const Tensor& values);

  // Between the user's keys and the map's, which are scalars.
  Tensor PackKeys(const Tensor& keys) const;
  Tensor UnpackKeys(Tensor packed) const;

  const Tensor empty_key_;
  const Tensor deleted_key_;
  const int64_t key_width_;
  const float max_load_factor_;

  mutable SharedLock lock_;
  int64_t bucket_count_;
  Map map_;
};

}  // namespace tfops
