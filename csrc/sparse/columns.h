// The inputs of a cross, whether ragged, sparse or dense, as rows of strings or of int64s.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "kernel/kernel.h"

namespace tfops {

// The most rows that a cross may have, and the most values.
inline constexpr int64_t kLargestCross = INT32_MAX;

struct Column {
  // Where a row starts among the values. That of `rows` is their end.
  int64_t Start(int64_t row) const { return starts.data() != nullptr ? starts[row] : row * width; }
  int64_t Length(int64_t row) const { return Start(row + 1) - Start(row); }

  char kind;
  Tensor values;
  int64_t rows = 0;
  Scratch<int64_t> starts;  // A checked copy. A dense column has `width` in its place.
  int64_t width = 0;
};

// `kinds` has a letter for each column, whose tensors come in turn: R for ragged (values, row
// splits), S for sparse (indices, values, shape) and D for dense. All must have as many rows.
std::vector<Column> ReadColumns(std::string_view kinds, Inputs parts);

}  // namespace tfops
