#include "subbyte/blocks.h"

#include <algorithm>

#include "subbyte/decode.h"
#include "subbyte/lanes.h"

namespace tfops::subbyte {
namespace {

int64_t DivideUp(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }

}  // namespace

Blocks Blocks::Along(int64_t outer, int64_t length, int64_t inner, int64_t block_size) {
  const int64_t size = outer * length * inner;
  if (block_size == 0) {
    return length == 1 ? Blocks{1, size, size, 1, 1}
                       : Blocks{length, length * inner, inner, outer, outer};
  }
  block_size = std::min(block_size, length);
  const int64_t count = outer * DivideUp(length, block_size) * inner;
  if (inner > 1) return {count, inner, 1, length, block_size};
  // Without a short block at the end of each, the rows are as good as one.
  return {count, length % block_size == 0 ? size : length, block_size, 1, 1};
}

ParameterCursor::ParameterCursor(const Blocks& blocks, const Format& format, const char* codes,
                                 int64_t first)
    : blocks_(blocks),
      format_(format),
      codes_(codes),
      row_parameters_(DivideUp(blocks.row_length, blocks.run_length)) {
  const int64_t row = first / blocks.row_length;
  const int64_t earlier_sheets = row / blocks.sheet_rows;
  row_in_sheet_ = row % blocks.sheet_rows;
  row_in_block_ = row_in_sheet_ % blocks.shared_rows;
  row_start_ = row_parameters_ * (earlier_sheets * DivideUp(blocks.sheet_rows, blocks.shared_rows) +
                                  row_in_sheet_ / blocks.shared_rows);
  column_ = first % blocks.row_length;
}

const float* ParameterCursor::Fetch(int64_t first, int64_t count) {
  if (first < window_begin_ || first + count > window_end_) {
    window_begin_ = first;
    window_end_ = std::min(first + kTile, blocks_.parameter_count);
    Decode(format_, codes_ + first * format_.bytes(), window_end_ - first,
           reinterpret_cast<char*>(window_));
  }
  return window_ + (first - window_begin_);
}

void ParameterCursor::NextRow() {
  column_ = 0;
  const bool sheet_ends = ++row_in_sheet_ == blocks_.sheet_rows;
  if (sheet_ends) row_in_sheet_ = 0;
  if (sheet_ends || ++row_in_block_ == blocks_.shared_rows) {
    row_in_block_ = 0;
    row_start_ += row_parameters_;
  }
}

const float* ParameterCursor::Next(int64_t count) {
  return WithBestIsa([&](auto isa) -> const float* {
    using Ints = typename Lanes<decltype(isa)>::Ints;
    const int64_t run_length = blocks_.run_length;
    for (float* to = spread_; to < spread_ + count;) {
      const int64_t length = std::min(spread_ + count - to, blocks_.row_length - column_);
      const int64_t column = column_;
      const int64_t first_run = column / run_length;
      const float* parameters =
          Fetch(row_start_ + first_run, (column + length - 1) / run_length - first_run + 1);
      if ((column_ += length) == blocks_.row_length) NextRow();

      float* const end = to + length;
      if (run_length == 1) {
        if (length == count) return parameters;
        std::copy_n(parameters, length, to);
        to = end;
      }
      // Whole vectors overshoot a run; the next one writes over that.
      for (int64_t run = run_length - column % run_length; to < end; run = run_length) {
        const Ints repeated = Ints{} + Load<int32_t>(parameters++);
        float* const run_end = to + std::min(run, end - to);
        for (; to < run_end; to += kOvershoot) {
          for (int i = 0; i < kOvershoot; i += Lanes<decltype(isa)>::kCount) {
            std::memcpy(to + i, &repeated, sizeof repeated);
          }
        }
        to = run_end;
      }
    }
    return spread_;
  });
}

}  // namespace tfops::subbyte
