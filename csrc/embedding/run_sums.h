// Adds up runs of rows that lie anywhere in memory, decoding them on the way.
//
// Layout    A row of floats is just its elements. A quantised row is | scale | bias | codes |: two
//           float32 and then signed codes, of which an element is code * scale + bias. Of two
//           int4 codes, the first is in the low half of the byte. No alignment is needed.
// Rounding  Rows are added in order, with no fused multiply-add. The biases of a run are added up
//           apart, and join the sum at its end.
#pragma once

#include <cstdint>

namespace tfops {

enum class Form : int { kFloat32, kFloat16, kBFloat16, kInt8, kInt4 };

inline constexpr int64_t kScaleAndBiasBytes = 2 * sizeof(float);

int64_t RowBytes(Form form, int64_t dim);

struct Runs {
  int64_t count;
  // Run r has the rows in [splits[r] - splits[0], splits[r + 1] - splits[0]).
  const int64_t* splits;
  const char* const* rows;
  const float* weights = nullptr;  // Null for ones.
  // If set, row i counts only if the 8 bytes before it are tags[i]. To compare them here, and not
  // in a pass before, lets the additions overlap the waits for memory.
  const uint64_t* tags = nullptr;
  bool continues = false;  // The sums start from what `out` holds.
};

// Writes `dim` floats for each run.
void SumRuns(Form form, int64_t dim, const Runs& runs, float* out) noexcept;

}  // namespace tfops
