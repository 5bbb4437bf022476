#include "subbyte/strided.h"

#include <algorithm>
#include <cstdlib>

#include "base/bits.h"
#include "base/cpu.h"

namespace tfops::subbyte {
namespace {

uint8_t Swap(uint8_t item) { return item; }
uint16_t Swap(uint16_t item) { return __builtin_bswap16(item); }
uint32_t Swap(uint32_t item) { return __builtin_bswap32(item); }
uint64_t Swap(uint64_t item) { return __builtin_bswap64(item); }

template <class Item>
void SwapAll(char* items, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    Store(items + i * sizeof(Item), Swap(Load<Item>(items + i * sizeof(Item))));
  }
}

template <class Item>
void CopyRow(const char* from, int64_t stride, int64_t count, char* to) {
  for (int64_t i = 0; i < count; ++i) Store(to + i * sizeof(Item), Load<Item>(from + i * stride));
}

template <class Item>
void CopyRows(const char* from, int64_t rows, int64_t row_stride, int64_t columns, int64_t stride,
              char* to) {
  const int64_t row_bytes = columns * sizeof(Item);
  int64_t done = 0;
  if (rows > 1 && std::abs(row_stride) < std::abs(stride)) {
    // A transposed matrix. Each column has its own cache lines, so finish a few at a time.
    constexpr int kBand = 8;
    const int64_t rows_per_line =
        std::max<int64_t>(1, 64 / std::max<int64_t>(1, std::abs(row_stride)));
    for (; done + kBand <= columns; done += kBand) {
      const char* band = from + done * stride;
      for (int64_t row = 0; row < rows; row += rows_per_line) {
        for (int i = 2 * kBand; i < 3 * kBand; ++i) Prefetch(band + i * stride + row * row_stride);
      }
      for (int64_t row = 0; row < rows; ++row) {
        CopyRow<Item>(band + row * row_stride, stride, kBand,
                      to + row * row_bytes + done * sizeof(Item));
      }
    }
  }
  for (int64_t row = 0; row < rows; ++row, from += row_stride, to += row_bytes) {
    if (stride == sizeof(Item) && row_bytes >= 64 && done == 0) {
      std::memcpy(to, from, row_bytes);
    } else {
      CopyRow<Item>(from + done * stride, stride, columns - done, to + done * sizeof(Item));
    }
  }
}

}  // namespace

StridedArray::StridedArray(const char* data, int item_bytes, bool swapped, int rank,
                           const int64_t* shape, const int64_t* strides)
    : data_(data), item_bytes_(item_bytes), swapped_(swapped) {
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    if (!axes_.empty() && strides[axis] == axes_.back().length * axes_.back().stride) {
      axes_.back().length *= shape[axis];
    } else {
      axes_.push_back({shape[axis], strides[axis]});
    }
  }
  while (axes_.size() < 2) axes_.push_back({1, 0});
}

template <class Item>
void StridedArray::GatherItems(int64_t first, int64_t count, char* to) const {
  const Axis columns = axes_[0];
  const Axis rows = axes_[1];
  for (int64_t done = 0; done < count;) {
    const char* from = data_;
    int64_t rest = first + done;
    const int64_t column = rest % columns.length;
    const int64_t row = rest / columns.length % rows.length;
    for (const Axis& axis : axes_) {
      from += rest % axis.length * axis.stride;
      rest /= axis.length;
    }
    // Part of one row, or as many whole rows as this matrix still has.
    const int64_t width = std::min(columns.length - column, count - done);
    const int64_t height =
        width < columns.length ? 1 : std::min(rows.length - row, (count - done) / width);
    CopyRows<Item>(from, height, rows.stride, width, columns.stride, to + done * sizeof(Item));
    done += height * width;
  }
  if (!swapped_) return;
  WithBestIsa([=](auto) { SwapAll<Item>(to, count); });
}

void StridedArray::Gather(int64_t first, int64_t count, char* to) const {
  if (item_bytes_ == 1) return GatherItems<uint8_t>(first, count, to);
  if (item_bytes_ == 2) return GatherItems<uint16_t>(first, count, to);
  if (item_bytes_ == 4) return GatherItems<uint32_t>(first, count, to);
  return GatherItems<uint64_t>(first, count, to);
}

}  // namespace tfops::subbyte
