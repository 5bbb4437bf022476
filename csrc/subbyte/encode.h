// From float32 to the codes of a format. Pointers may have any alignment.
#pragma once

#include <cstdint>

#include "subbyte/format.h"

namespace tfops::subbyte {

enum class Direction { kUp, kDown, kNearest };

struct Rounding {
  // Whether a float8 format gives its largest value, or else its infinity or NaN, on overflow.
  // The 16-bit floats never saturate, and formats with neither always do.
  bool saturate = true;
  // For powers of two. Every other format rounds to nearest even.
  Direction direction = Direction::kUp;
};

// Writes `count` unpacked codes. Integers are clipped to their range, and NaN becomes 0.
void Encode(const Format& format, Rounding rounding, const char* floats, int64_t count,
            char* codes);

// The codes of round(floats / divisors) + zero_points, in an integer format of at most 8 bits. A
// quotient that is NaN counts as 0. `zero_points` may be null. Both are read to the end of a group.
void EncodeQuotients(const Format& format, const char* floats, const float* divisors,
                     const float* zero_points, int64_t count, char* codes);

}  // namespace tfops::subbyte
