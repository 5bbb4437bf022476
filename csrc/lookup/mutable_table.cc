#include "lookup/mutable_table.h"

#include "base/host.h"

namespace tfops {

int64_t MutableTable::Size() const {
  const KernelScope scope;
  const std::shared_lock reading(lock_);
  return map_.size();
}

Tensor MutableTable::Find(const Tensor& keys, const Tensor& default_value, Tensor* found) const {
  const KernelScope scope;
  Shape shape = ValuesShape(keys);
  const Defaults defaults = CheckDefaults(default_value, shape);
  bool* const mask = NewMask(shape, found);
  const std::shared_lock reading(lock_);
  return map_.Find(keys, defaults, std::move(shape), mask);
}

void MutableTable::Insert(const Tensor& keys, const Tensor& values) {
  const KernelScope scope;
  CheckPairs(keys, values);
  const std::unique_lock writing(lock_);
  map_.Insert(keys, values);
}

void MutableTable::Accumulate(const Tensor& keys, const Tensor& deltas) {
  const KernelScope scope;
  CheckPairs(keys, deltas, "deltas");
  const std::unique_lock writing(lock_);
  map_.Accumulate(keys, deltas);
}

void MutableTable::Remove(const Tensor& keys) {
  const KernelScope scope;
  CheckDType("keys", keys, key_dtype());
  const std::unique_lock writing(lock_);
  map_.Remove(keys);
}

void MutableTable::Import(const Tensor& keys, const Tensor& values) {
  const KernelScope scope;
  CheckPairs(keys, values);
  Map replacement(key_dtype(), value_dtype(), value_shape());
  replacement.Insert(keys, values);
  const std::unique_lock writing(lock_);
  std::swap(map_, replacement);
}

Entries MutableTable::Export() const {
  const KernelScope scope;
  const std::shared_lock reading(lock_);
  return map_.Export();
}

}  // namespace tfops
