// Row splits: row i of a ragged axis has the values [splits[i], splits[i + 1]).
//
// Threads   A Splits has checked its elements, and nobody else can change them. So a kernel may
//           use them as indices as they are.
#pragma once

#include <cstdint>

#include "base/tensor.h"

namespace tfops {

class Splits {
 public:
  // Each takes a vector of int32 or int64, which `argument` names in errors.
  static Splits Covering(const char* argument, const Tensor& splits, int64_t value_count);
  static Splits Within(const char* argument, const Tensor& splits, int64_t value_count);
  static Splits FromZero(const char* argument, const Tensor& splits);
  static Splits OfLengths(const char* argument, const Tensor& lengths);
  // The ids ascend. With a `row_count` of -1, the last one tells how many rows there are.
  static Splits OfRowIds(const char* argument, const Tensor& ids, int64_t row_count);
  static Splits Uniform(int64_t row_count, int64_t length);

  int64_t operator[](int64_t row) const { return data()[row]; }
  const int64_t* data() const { return tensor_.data<int64_t>(); }
  int64_t row_count() const { return tensor_.size() - 1; }
  int64_t back() const { return data()[row_count()]; }
  int64_t Length(int64_t row) const { return data()[row + 1] - data()[row]; }
  int64_t Longest() const;
  // The row that holds a value below back().
  int64_t RowOf(int64_t value) const;

  const Tensor& tensor() const { return tensor_; }  // int64

 private:
  explicit Splits(Tensor tensor) : tensor_(std::move(tensor)) {}

  Tensor tensor_;
};

// A vector of int32 or int64, as int64 elements that no other thread can change.
Tensor ReadVector(const char* argument, const Tensor& vector);

// int64 splits as `dtype`, which is int32 or int64.
Tensor WriteSplits(const Tensor& splits, DType dtype);

// The length of the first axis.
int64_t CountValues(const char* argument, const Tensor& values);

}  // namespace tfops
