// A table of scalars or of vectors that can change: a Map behind a reader-writer lock.
#pragma once

#include "base/shared_lock.h"
#include "lookup/table.h"

namespace tfops {

class MutableTable final : public Table {
 public:
  MutableTable(DType key_dtype, DType value_dtype, const Shape& value_shape)
      : Table(key_dtype, value_dtype, {}, value_shape), map_(key_dtype, value_dtype, value_shape) {}

  int64_t Size() const override;
  Tensor Find(const Tensor& keys, const Tensor& default_value, Tensor* found) const override;
  void Insert(const Tensor& keys, const Tensor& values) override;
  void Accumulate(const Tensor& keys, const Tensor& deltas) override;
  void Remove(const Tensor& keys) override;
  void Import(const Tensor& keys, const Tensor& values) override;
  Entries Export() const override;

 private:
  mutable SharedLock lock_;
  Map map_;
};

}  // namespace tfops
