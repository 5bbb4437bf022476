// The entries of a sparse tensor: `values[i]` lies at the row `indices[i]` of an int64 matrix.
//
// The shape may have more elements than int64 can count, as long as nothing flattens it.
#pragma once

#include <cstdint>

#include "base/tensor.h"

namespace tfops {

// What an op calls the three parts, for errors.
struct PartNames {
  const char* indices;
  const char* values;
  const char* shape;
};

inline constexpr PartNames kInputNames{"input_indices", "input_values", "input_shape"};

// Checks that the parts fit each other, and returns the lengths. `values` may be null.
Shape ReadDenseShape(const PartNames& names, const Tensor& indices, const Tensor* values,
                     const Tensor& dense_shape);

// The product of the lengths, which must fit in int64 even without those that are 0.
int64_t CountElements(const char* argument, const Shape& shape);

// The int64 vector of each index times `strides`. It refuses an index outside `shape`.
Tensor Positions(const char* argument, const Tensor& indices, const Shape& shape,
                 const Shape& strides);

// Puts the entries in row-major order. Equal indices keep theirs.
void SortEntries(Tensor& indices, Tensor& values, const Shape& shape);

Tensor AsVector(const Shape& integers);

// Such as "element 3 of `indices` is [0, 7]", to start an error.
std::string DescribeIndex(const char* argument, const Tensor& indices, int64_t entry);

}  // namespace tfops
