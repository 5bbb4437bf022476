// Chooses the scale, and the zero point, of each block of a tensor.
//
// Method    Each lane of a vector works on a block of its own, so no sum crosses lanes, and every
//           instruction set gives the same bits. The first scale tried is the usual one for the
//           format, and another replaces it only where that lowers the block's squared error.
// Range     A scale is never zero, and no code that is used overflows float32 when it is scaled.
#pragma once

#include <algorithm>
#include <cstdint>

#include "subbyte/format.h"

namespace tfops::subbyte {

// A tensor seen as [outer, length, inner], in blocks along its middle axis. A band is `inner`
// blocks side by side: its elements are contiguous, and so are its scales.
struct Bands {
  int64_t outer;
  int64_t length;
  int64_t inner;
  int64_t block_size;  // From 1 to `length`.

  int64_t per_sheet() const { return (length + block_size - 1) / block_size; }
  int64_t count() const { return outer * per_sheet(); }
  int64_t first_element(int64_t band) const {
    return (band / per_sheet() * length + band % per_sheet() * block_size) * inner;
  }
  // The same blocks in one sheet, if none is short.
  Bands Joined() const {
    return length % block_size == 0 ? Bands{1, outer * length, inner, block_size} : *this;
  }
};

// The formats decide the rule:
//
//   elements              scales
//   signed integers       float32
//   unsigned integers     float32, with zero points in the elements' format
//   small floats          powers of two, or small floats that `tensor_scale` multiplies
struct Scheme {
  const Format* elements = nullptr;
  const Format* scales = nullptr;
  float tensor_scale = 1;
};

// The tensor scale that gives the largest magnitude the largest code and the largest scale.
float ChooseTensorScale(const Scheme& scheme, float largest_magnitude);

// Writes the codes for the blocks [begin, end) at those indices of `scales` and `zero_points`.
// `floats` holds the tensor as float32 from the element `skipped` on, at any alignment.
// Returns false if one of the blocks holds NaN or an infinity.
bool ChooseScales(const Scheme& scheme, const Bands& bands, const char* floats, int64_t skipped,
                  int64_t begin, int64_t end, char* scales, char* zero_points);

}  // namespace tfops::subbyte
