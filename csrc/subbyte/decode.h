// From the codes of a format to float32. Pointers may have any alignment.
#pragma once

#include <cstdint>

#include "subbyte/format.h"

namespace tfops::subbyte {

// Reads `count` unpacked codes of a format that is not wide. The result is exact.
void Decode(const Format& format, const char* codes, int64_t count, char* floats);

// Reads values of a wide format and divides them, in float64, by `divisors` unless that is null.
// The results are rounded to odd, so that encoding them as `target` gives what rounding the
// values themselves would: the last bit kept is set if any bit was dropped, and so a value next to
// a tie never becomes one. `target` is not wide.
void DecodeWide(const Format& format, const char* codes, const float* divisors, int64_t count,
                const Format& target, char* floats);

}  // namespace tfops::subbyte
