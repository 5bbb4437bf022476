// Our own product of float32 matrices, on the calling thread.
//
// Each element adds its terms in one fixed order, so any cut of the result into pieces gives the
// same bits, and so do the vector routines and their portable twin:
//
//   Runs   The depth is cut into runs of kRun terms. A run is summed from zero with fused
//          multiply-adds, and the sums of the runs are added in turn.
//   Dots   A matrix times a vector, where both run along the depth in memory, has longer runs. Term
//          i goes to lane i % kLanes, and the lanes are added in pairs, then pairs of pairs.
#pragma once

#include <cstdint>

#include "base/cpu.h"

namespace tfops {

inline constexpr int64_t kLanes = 8;
inline constexpr int64_t kRun = 256;
inline constexpr int64_t kRunOfDots = kLanes * kRun;

// What follows a product in a layer, with the bits of BiasAdd and Relu.
struct Finish {
  // That of the columns from `column` on.
  Finish From(int64_t column) const { return {bias == nullptr ? nullptr : bias + column, relu}; }

  float operator()(float sum, int64_t column) const {
    if (bias != nullptr) sum += bias[column];
    return relu && sum < 0 ? 0 : sum;
  }

  const float* bias = nullptr;  // One for each column.
  bool relu = false;
};

// The distances in elements to the next row and to the next column.
struct Steps {
  int64_t row, column;
};

// [rows, depth] times [depth, columns]. No length is zero. A row of the result has no gaps.
struct Layout {
  bool IsDots() const {
    const bool has_vector = columns == 1 || (rows == 1 && depth >= kLanes);
    return has_vector && left.column == 1 && right.row == 1;
  }

  int64_t rows, depth, columns;
  Steps left, right;
  int64_t out_step;
};

struct FloatProduct : Layout {
  const float *a, *b;
  float* out;
  Finish finish;
  bool is_dots;  // Of the whole product, of which this may be a piece.
};

void MultiplyFloats(Portable, const FloatProduct& product);
void MultiplyFloats(Avx2, const FloatProduct& product);

}  // namespace tfops
