// Holds what does not fit in a slot: long keys, wide rows and string values.
//
// Layout    One growing block. A record is named by its offset, a multiple of 8, so the block can
//           move. Freed records are linked through their first word, in one list per size class.
// Failure   Only Reserve allocates. It comes before a batch, so that the batch cannot fail.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/bits.h"
#include "base/error.h"
#include "base/memory.h"

namespace tfops {

[[noreturn]] inline void FailDamagedImage() {
  Fail(Code::kDataLoss, "the file that this table maps is damaged");
}

class RecordHeap {
 public:
  RecordHeap() = default;

  // A heap that can only be read, over the image() of another.
  explicit RecordHeap(std::string_view image) : block_(Pages::Borrow(image)), used_(image.size()) {}

  std::string_view image() const { return {block_.data(), used_}; }
  bool borrowed() const { return block_.borrowed(); }

  struct SizeClass {
    size_t bytes;
    size_t list;
  };

  // Steps of 8 bytes up to 64, then four steps per doubling.
  static SizeClass ClassOf(size_t bytes) {
    const size_t last = std::max<size_t>(bytes, 8) - 1;
    const int shift = std::max(3, BitWidth(last) - 3);
    const size_t step = last >> shift;
    return {(step + 1) << shift, 4 * static_cast<size_t>(shift - 3) + step};
  }

  // For a heap whose records all have one size.
  static SizeClass OnlyClass(size_t bytes) { return {RoundUp(bytes, 8), 0}; }

  // Makes room for records of `bytes` in total, none of them in a class above `highest_list`.
  void Reserve(size_t bytes, size_t highest_list) {
    if (bytes == 0) return;
    if (free_lists_.size() <= highest_list) free_lists_.resize(highest_list + 1, kEndOfList);
    if (used_ + bytes > block_.size()) block_.Grow(std::max(used_ + bytes, used_ + used_ / 2));
  }

  // Reserves for `count` records, where size_of(i) is the length of one, or 0 to skip it.
  template <class SizeOf>
  void ReserveEach(int64_t count, SizeOf size_of) {
    size_t total = 0;
    size_t highest_list = 0;
    for (int64_t i = 0; i < count; ++i) {
      const size_t bytes = size_of(i);
      if (bytes == 0) continue;
      const SizeClass size = ClassOf(bytes);
      total += size.bytes;
      highest_list = std::max(highest_list, size.list);
    }
    Reserve(total, highest_list);
  }

  uint64_t Allocate(SizeClass size) {
    const uint64_t reused = free_lists_[size.list];
    if (reused == kEndOfList) return std::exchange(used_, used_ + size.bytes);
    free_lists_[size.list] = Load<uint64_t>(At(reused));
    return reused;
  }

  void Free(uint64_t offset, SizeClass size) {
    Store(At(offset), std::exchange(free_lists_[size.list], offset));
  }

  // Adds integers, since lookups form and prefetch the addresses of offsets not yet checked.
  char* At(uint64_t offset) const {
    return reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(block_.data()) + offset);
  }

  // For offsets and sizes that may come from a file.
  std::string_view Read(uint64_t offset, uint64_t size) const {
    if (TFOPS_UNLIKELY(offset > used_ || size > used_ - offset)) FailDamagedImage();
    return {At(offset), size};
  }

 private:
  static constexpr uint64_t kEndOfList = ~uint64_t{0};

  Pages block_;
  size_t used_ = 0;
  std::vector<uint64_t> free_lists_;
};

}  // namespace tfops
