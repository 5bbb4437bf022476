// The values of a few consecutive blocks, with each block in a lane of its own.
#pragma once

#include <algorithm>
#include <cstdint>

#include "subbyte/lanes.h"
#include "subbyte/scales.h"

namespace tfops::subbyte {

// Lanes without a block, and rows past the end of a short one, hold zeros. Every scale represents
// zero exactly, so they change no choice.
template <class Isa>
class Panel {
 public:
  using Floats = typename Lanes<Isa>::Floats;
  static constexpr int kLanes = Lanes<Isa>::kCount;

  // `floats` starts at the element `skipped` of the tensor.
  Panel(const Bands& bands, const char* floats, int64_t skipped, int64_t first_block)
      : bands_(bands),
        floats_(floats),
        band_start_(bands.first_element(first_block / bands.inner) - skipped),
        rows_left_(bands.length - first_block / bands.inner % bands.per_sheet() * bands.block_size),
        column_(first_block % bands.inner) {}

  // Moves on to the next `count` blocks, at most one for each lane.
  void Take(int count) {
    loaded_row_ = -1;
    if (count == kLanes && column_ + kLanes <= bands_.inner) {
      layout_ = Layout::kSideBySide;
      starts_[0] = band_start_ + column_;
      longest_ = BandRows();
      return Advance(kLanes, 1);
    }
    if (count == kLanes && bands_.inner == 1 && kLanes * bands_.block_size <= rows_left_) {
      layout_ = Layout::kEndToEnd;
      starts_[0] = band_start_;
      longest_ = bands_.block_size;
      return Advance(1, kLanes);
    }
    layout_ = Layout::kScattered;
    longest_ = 0;
    shortest_ = count == kLanes ? bands_.block_size : 0;
    for (int lane = 0; lane < count; ++lane) {
      starts_[lane] = band_start_ + column_;
      lengths_[lane] = BandRows();
      longest_ = std::max(longest_, lengths_[lane]);
      shortest_ = std::min(shortest_, lengths_[lane]);
      Advance(1, 1);
    }
    std::fill(lengths_ + count, lengths_ + kLanes, 0);
  }

  // Calls visit(rows, count) on pieces that cover the blocks. A usual block is one piece, which is
  // loaded once however often it is visited.
  template <class Visit>
  void ForEachPiece(const Visit& visit) {
    for (int64_t row = 0; row < longest_; row += kPieceRows) {
      const int count = std::min(kPieceRows, longest_ - row);
      if (row != loaded_row_) LoadPiece(row, count);
      visit(rows_, count);
    }
  }

 private:
  enum class Layout { kSideBySide, kEndToEnd, kScattered };
  static constexpr int64_t kPieceRows = 256;

  int64_t BandRows() const { return std::min(bands_.block_size, rows_left_); }
  const char* At(int64_t element) const { return floats_ + element * sizeof(float); }

  // Moves along the band, and from its end on by `bands`.
  void Advance(int columns, int bands) {
    if ((column_ += columns) < bands_.inner) return;
    column_ = 0;
    band_start_ += bands * BandRows() * bands_.inner;
    if ((rows_left_ -= bands * bands_.block_size) <= 0) rows_left_ = bands_.length;
  }

  void LoadPiece(int64_t first, int count) {
    loaded_row_ = first;
    const int64_t inner = bands_.inner, start = starts_[0], longest = longest_;
    if (layout_ == Layout::kSideBySide) {
      const char* from = At(start + first * inner);
      for (int row = 0; row < count; ++row, from += inner * sizeof(float)) {
        Prefetch(from + 128);
        Floats values;
        std::memcpy(&values, from, sizeof values);
        rows_[row] = values;
      }
      return;
    }
    const bool even = layout_ == Layout::kEndToEnd;
    const char* from[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      from[lane] = At((even ? start + lane * longest : starts_[lane]) + first * inner);
    }
    // The rows that every lane has, one after another.
    const int64_t shared = even         ? count
                           : inner == 1 ? std::min<int64_t>(count, shortest_ - first)
                                        : 0;
    int done = 0;
    for (; done + 4 <= shared; done += 4) LoadTransposed(Isa{}, from, done, rows_ + done);
    if (done == count) return;
    std::fill(rows_ + done, rows_ + count, Floats{});
    for (int lane = 0; lane < kLanes; ++lane) {
      const int64_t end = even ? count : std::min<int64_t>(count, lengths_[lane] - first);
      for (int row = done; row < end; ++row) {
        Store(reinterpret_cast<float*>(rows_ + row) + lane,
              Load<float>(from[lane] + row * inner * sizeof(float)));
      }
    }
  }

  const Bands bands_;
  const char* const floats_;

  // Where the next block is.
  int64_t band_start_;
  int64_t rows_left_;  // In its sheet, from its band on.
  int64_t column_;

  // The blocks that were taken. Unless they are scattered, the first start and `longest_` say all.
  Layout layout_ = Layout::kScattered;
  int64_t starts_[kLanes] = {};
  int64_t lengths_[kLanes] = {};
  int64_t shortest_ = 0;
  int64_t longest_ = 0;

  int64_t loaded_row_ = -1;
  alignas(64) Floats rows_[kPieceRows];
};

}  // namespace tfops::subbyte
