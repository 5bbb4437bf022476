// The lengths of a tensor's axes, or any other short list of integers. A few need no allocation.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "base/bits.h"

namespace tfops {

inline constexpr size_t kMaxRank = 64;  // NumPy's limit.

class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int64_t> lengths) { Append(lengths.begin(), lengths.end()); }
  Shape(const int64_t* first, const int64_t* last) { Append(first, last); }
  Shape(size_t count, int64_t length) {
    while (count-- > 0) push_back(length);
  }

  size_t size() const { return spilled_.empty() ? inline_size_ : spilled_.size(); }
  bool empty() const { return size() == 0; }
  int64_t* data() { return spilled_.empty() ? inline_ : spilled_.data(); }
  const int64_t* data() const { return spilled_.empty() ? inline_ : spilled_.data(); }
  int64_t* begin() { return data(); }
  int64_t* end() { return data() + size(); }
  const int64_t* begin() const { return data(); }
  const int64_t* end() const { return data() + size(); }
  int64_t& operator[](size_t axis) { return data()[axis]; }
  int64_t operator[](size_t axis) const { return data()[axis]; }
  int64_t back() const { return end()[-1]; }

  void push_back(int64_t length) {
    if (TFOPS_UNLIKELY(inline_size_ == kInline)) return Spill(length);
    inline_[inline_size_++] = length;
  }

  void Append(const int64_t* first, const int64_t* last) {
    for (; first != last; ++first) push_back(*first);
  }

  void Append(const Shape& more) { Append(more.begin(), more.end()); }

  // The axes in [first, last).
  Shape Part(size_t first, size_t last) const { return {begin() + first, begin() + last}; }

  // Of the axes in [first, last). That of a tensor's shape cannot overflow.
  int64_t Product(size_t first, size_t last) const {
    int64_t product = 1;
    for (size_t axis = first; axis < last; ++axis) product *= (*this)[axis];
    return product;
  }

  Shape With(size_t axis, int64_t length) const;
  Shape Without(size_t axis) const;

  friend bool operator==(const Shape& left, const Shape& right) {
    if (left.size() != right.size()) return false;
    for (size_t axis = 0; axis < left.size(); ++axis) {
      if (left[axis] != right[axis]) return false;
    }
    return true;
  }

  friend bool operator!=(const Shape& left, const Shape& right) { return !(left == right); }

 private:
  static constexpr size_t kInline = 5;

  void Spill(int64_t length);

  size_t inline_size_ = 0;
  int64_t inline_[kInline] = {};
  std::vector<int64_t> spilled_;  // All the lengths, once there are more than kInline.
};

std::string Describe(const Shape& shape);  // "[2, 3]"

// Throws if the rank is over the limit, or the size is beyond any memory.
int64_t ElementCount(const Shape& shape);

}  // namespace tfops
