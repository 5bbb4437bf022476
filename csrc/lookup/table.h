// What the lookup ops call. A table checks its arguments, takes its lock and runs its Map.
//
// Threads   Every method may be called from any thread. A reader sees a batch whole or not at all.
// Failure   A call that throws leaves the table as it was.
#pragma once

#include <cstdint>
#include <string>

#include "base/tensor.h"
#include "lookup/map.h"

namespace tfops {

class Table : public Resource {
 public:
  Table* AsTable() final { return this; }

  DType key_dtype() const { return key_dtype_; }
  DType value_dtype() const { return value_dtype_; }
  const Shape& key_shape() const { return key_shape_; }
  const Shape& value_shape() const { return value_shape_; }

  virtual int64_t Size() const = 0;
  // `found`, unless null, gets a bool for each key.
  virtual Tensor Find(const Tensor& keys, const Tensor& default_value, Tensor* found) const = 0;
  virtual void Insert(const Tensor& keys, const Tensor& values) = 0;
  virtual void Accumulate(const Tensor& keys, const Tensor& deltas) = 0;
  virtual void Remove(const Tensor& keys) = 0;
  virtual void Import(const Tensor& keys, const Tensor& values) = 0;
  virtual Entries Export() const = 0;

 protected:
  // Throws NotFound for a pair of dtypes that no table has.
  Table(DType key_dtype, DType value_dtype, Shape key_shape, Shape value_shape);

  // Each checks the dtypes and shapes of its arguments. ValuesShape returns the shape of the
  // values that go with `keys`.
  virtual Shape ValuesShape(const Tensor& keys) const;
  Defaults CheckDefaults(const Tensor& default_value, const Shape& result_shape) const;
  void CheckPairs(const Tensor& keys, const Tensor& values, const char* argument = "values") const;
  static void CheckDType(const char* argument, const Tensor& tensor, DType expected);

  // Allocates `found` for a result of this shape, and returns its elements. Null gives null.
  bool* NewMask(const Shape& result_shape, Tensor* found) const;

 private:
  DType key_dtype_;
  DType value_dtype_;
  Shape key_shape_;
  Shape value_shape_;
};

// keys[index], for a message.
std::string DescribeKey(const Tensor& keys, int64_t index);

bool KeysEqual(const Tensor& left, int64_t left_index, const Tensor& right, int64_t right_index);

}  // namespace tfops
