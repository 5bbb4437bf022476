// The rows of an embedding: a float32 matrix, or several that share its rows out as TensorFlow's
// partitioned variables do. Each is a tensor, or the handle of a variable.
#pragma once

#include <cstdint>

#include "arrays/variable.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "kernel/stack_array.h"

namespace tfops {

inline Tensor ReadMatrix(const Tensor& given) {
  const auto* const variable = dynamic_cast<const Variable*>(given.resource());
  Tensor matrix = variable == nullptr ? given : variable->Read();
  if (matrix.dtype() != DType::kFloat32 || matrix.rank() != 2 || matrix.size() == 0) {
    FailDType("parts", matrix, "a float32 matrix with elements");
  }
  return matrix;
}

// The first `longer_parts` hold one row more than `part_rows`. If that is 0, they take turns.
struct Partitioning {
  explicit Partitioning(const Attributes& attributes)
      : part_rows(attributes.Int("part_rows")), longer_parts(attributes.Int("longer_parts")) {}

  uint64_t part_rows, longer_parts;
};

class TableRows {
 public:
  TableRows(Inputs parts, Partitioning partitioning)
      : parts_(parts.size()), count_(parts.size()), partitioning_(partitioning) {
    for (size_t i = 0; i < count_; ++i) {
      parts_[i] = ReadMatrix(parts[i]);
      if (parts_[i].shape()[1] != parts_[0].shape()[1]) FailArgument("`parts` differ in width");
      bytes_ += parts_[i].size() * sizeof(float);
    }
    first_ = parts_[0].data<float>();
    first_rows_ = parts_[0].shape()[0];
    width_ = parts_[0].shape()[1];
  }

  int64_t width() const { return width_; }
  size_t bytes() const { return bytes_; }

  const float* Row(int64_t id) const {
    if (count_ > 1) return RowOfParts(id);
    if (TFOPS_UNLIKELY(static_cast<uint64_t>(id) >= first_rows_)) FailId(id);
    return first_ + id * width_;
  }

  template <class Id>
  void FindRows(const Id* ids, int64_t count, const float** __restrict rows) const {
    for (int64_t i = 0; i < count; ++i) rows[i] = Row(ids[i]);
  }

 private:
  [[noreturn]] static void FailId(int64_t id) { FailArgument("no row has the id ", id); }

  [[gnu::noinline]] const float* RowOfParts(int64_t given) const {
    const auto [rows, longer] = partitioning_;
    const uint64_t id = given;
    uint64_t part, row;
    if (rows == 0) {
      part = id % count_, row = id / count_;
    } else if (longer > 0 && id / (rows + 1) < longer) {
      part = id / (rows + 1), row = id % (rows + 1);
    } else {
      part = (id - longer) / rows, row = (id - longer) % rows;
    }
    if (given < 0 || part >= count_ || row >= uint64_t(parts_[part].shape()[0])) FailId(given);
    return parts_[part].data<float>() + row * width_;
  }

  mutable StackArray<Tensor, 4> parts_;
  const size_t count_;
  const Partitioning partitioning_;
  const float* first_;
  uint64_t first_rows_;
  int64_t width_;
  size_t bytes_ = 0;
};

}  // namespace tfops
