#include "subbyte/blocks.h"

#include <algorithm>

#include "subbyte/decode.h"
#include "subbyte/lanes.h"

namespace tfops::subbyte {
namespace {

int64_t DivideUp(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }

// Fills `count` floats with runs of each parameter, the first of `run` and the rest of
// `run_length`. It writes whole vectors, and so a little past a run; the next run writes over that.
template <class Isa>
void Repeat(Isa, const float* parameters, int64_t run, int64_t run_length, float* to,
            int64_t count) {
  using Ints = typename Lanes<Isa>::Ints;
  constexpr int kStep = 16;
  for (int64_t begin = 0, end = run; begin < count; begin = end, end += run_length) {
    const Ints repeated = Ints{} + Load<int32_t>(parameters++);
    for (int64_t at = begin; at < std::min(end, count); at += kStep) {
      for (int i = 0; i < kStep; i += Lanes<Isa>::kCount) {
        std::memcpy(to + at + i, &repeated, sizeof repeated);
      }
    }
  }
}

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
                                 int64_t first, float factor)
    : blocks_(blocks),
      format_(format),
      codes_(codes),
      factor_(factor),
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
    if (factor_ != 1) {
      for (int64_t i = 0; i < window_end_ - first; ++i) window_[i] *= factor_;
    }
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
  const int64_t run_length = blocks_.run_length;
  for (int64_t done = 0; done < count;) {
    // What is left of the row, or of the tile.
    const int64_t length = std::min(count - done, blocks_.row_length - column_);
    const int64_t column = column_;
    const int64_t row_start = row_start_;
    if ((column_ += length) == blocks_.row_length) NextRow();
    float* const to = spread_ + done;
    done += length;

    if (run_length == 1) {
      const float* parameters = Fetch(row_start + column, length);
      if (length == count) return parameters;
      std::copy_n(parameters, length, to);
    } else {
      const int64_t run = column / run_length;
      const int64_t runs = (column + length - 1) / run_length - run + 1;
      const float* parameters = Fetch(row_start + run, runs);
      WithBestIsa([&](auto isa) {
        Repeat(isa, parameters, (run + 1) * run_length - column, run_length, to, length);
      });
    }
  }
  return spread_;
}

}  // namespace tfops::subbyte
