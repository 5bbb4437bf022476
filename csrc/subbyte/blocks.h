// Which scale, or zero point, each element of a tensor has.
//
// Layout    ONNX's three granularities are one scheme. The elements form rows. Along a row, each
//           run of elements has the next parameter. Rows come in sheets, and within a sheet
//           `shared_rows` rows in a row use the same parameters.
//
//                                   row              run     shared_rows
//           one for the tensor      all              all
//           one per index           axis * inner     inner   all
//           blocks, last axis       axis             block   1
//           blocks, other axis      inner            1       block, in sheets of `axis` rows
#pragma once

#include <cstdint>

#include "subbyte/format.h"

namespace tfops::subbyte {

// Values converted at a time. A few tiles of float32 fit the first-level cache.
inline constexpr int64_t kTile = 1024;

struct Blocks {
  // For a tensor seen as [outer, length, inner], with parameters along its middle axis. They have
  // the shape [length] if `block_size` is 0, and else [outer, ceil(length / block_size), inner].
  static Blocks Along(int64_t outer, int64_t length, int64_t inner, int64_t block_size);

  int64_t parameter_count;
  int64_t row_length;
  int64_t run_length;
  int64_t sheet_rows;
  int64_t shared_rows;
};

// Walks over a tensor and gives each element's parameter as a float32.
class ParameterCursor {
 public:
  // `codes` are contiguous and unpacked, in a format that is not wide. `factor` multiplies each.
  ParameterCursor(const Blocks& blocks, const Format& format, const char* codes, int64_t first,
                  float factor = 1);

  // The parameters of the next `count` elements, at most a tile. They are valid until the next
  // call, and a group's worth of floats after them may be read.
  const float* Next(int64_t count);

 private:
  static constexpr int kPadding = 32;

  // Up to a tile of consecutive parameters.
  const float* Fetch(int64_t first, int64_t count);
  void NextRow();

  const Blocks blocks_;
  const Format& format_;
  const char* const codes_;
  const float factor_;
  const int64_t row_parameters_;

  int64_t row_in_sheet_;
  int64_t row_in_block_;
  int64_t row_start_;  // The index of the row's first parameter.
  int64_t column_;

  int64_t window_begin_ = 0;
  int64_t window_end_ = 0;
  alignas(64) float window_[kTile + kPadding] = {};
  alignas(64) float spread_[kTile + kPadding] = {};
};

}  // namespace tfops::subbyte
