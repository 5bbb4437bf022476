// Converts whole arrays between formats, with or without scales.
//
// Method    One pass over memory. Each tile goes through the steps that it needs while it is in
//           the cache: unpack, decode to float32, scale, encode, pack.
// Threads   Call with the GIL held. Large arrays drop it and are split over the pool. No address
//           depends on an element, so a concurrent write to the source only spoils the result.
// Memory    Nothing is allocated, except a buffer of fixed size per thread for a strided source.
//           QuantizeBlocks needs one for any source but plain float32, which holds whole bands.
#pragma once

#include <cstdint>

#include "subbyte/blocks.h"
#include "subbyte/encode.h"
#include "subbyte/format.h"
#include "subbyte/scales.h"

namespace tfops::subbyte {

struct Source {
  const Format* format = nullptr;
  const char* data = nullptr;
  int64_t count = 0;
  bool packed = false;

  // Only for codes that are not contiguous or not in native byte order.
  bool strided = false;
  bool swapped = false;
  int rank = 0;
  const int64_t* shape = nullptr;
  const int64_t* strides = nullptr;
};

// Room for as many codes as the source has.
struct Target {
  const Format* format = nullptr;
  char* data = nullptr;
  bool packed = false;
  Rounding rounding;
};

// The parameters are contiguous and unpacked, in formats that are not wide.
struct Scaling {
  Blocks blocks;
  const Format* scale_format = nullptr;
  const char* scales = nullptr;
  const Format* zero_point_format = nullptr;
  const char* zero_points = nullptr;  // May be null.
  float tensor_scale = 1;             // Multiplies every scale.
};

// Codes are copied as they are when the formats are the same. Otherwise at most one is wide.
void Convert(const Source& source, const Target& target);

// source / scale, rounded, plus the zero point. The target is not wide, and it is an integer format
// if there are zero points.
void Quantize(const Source& source, const Scaling& scaling, const Target& target);

// Chooses a scale for each block, and quantises the block with it while it is in the cache. Values
// are rounded to float32 first. The scheme's elements have the target's format, of 4 or 8 bits.
// `zero_points` is null unless that is unsigned. For scales that are small floats, an earlier pass
// sets the scheme's tensor scale. Returns false if a value is NaN or infinite.
bool QuantizeBlocks(const Source& source, const Bands& bands, Scheme& scheme, char* scales,
                    char* zero_points, const Target& target);

// (source - zero point) * scale, in float32. The source is not wide.
void Dequantize(const Source& source, const Scaling& scaling, const Target& target);

// The code of one value, in a format of at most 16 bits.
int EncodeOne(const Format& format, Rounding rounding, float value);

}  // namespace tfops::subbyte
