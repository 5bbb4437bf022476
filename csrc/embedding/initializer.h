// A key's first row, from the seed and the key alone. It uses only arithmetic that IEEE 754
// rounds exactly, so every platform gives the same bits.
#pragma once

#include <cstdint>

namespace tfops {

enum class Distribution : int { kConstant, kUniform, kNormal };

struct Initializer {
  Distribution distribution;
  float scale;  // The constant, the bound on either side of 0, or the standard deviation.
  uint64_t seed;

  void Fill(uint64_t key_digest, float* row, int64_t dim) const;
};

}  // namespace tfops
