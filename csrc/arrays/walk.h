// Visits the elements of a result in order, and keeps track of where each lies in N other arrays.
// Transposing, slicing, tiling and broadcasting are all a choice of strides.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/host.h"
#include "base/shape.h"
#include "base/thread_pool.h"

namespace tfops {

// Elements that are worth a task of the pool, when each takes under a nanosecond.
inline constexpr int64_t kTaskElements = 1 << 16;

// Calls body(begin, end) for ranges that cover `count` items of `width` elements each. Large jobs
// release the GIL and use the pool. The ranges do not depend on the number of threads.
template <class Body>
void ForPieces(int64_t count, int64_t width, const Body& body) {
  ReleaseHostFor(count * width / 2);
  if (count * width <= kTaskElements) return body(int64_t{0}, count);
  ParallelRanges(count, std::max<int64_t>(1, kTaskElements / width), body);
}

template <int N>
class Walk {
 public:
  using Offsets = std::array<int64_t, N>;  // In elements.

  // Adds an axis inside those so far. Axes that can be walked as one are merged, so rows are long.
  // The lengths must be those of a tensor that has elements.
  void AddAxis(int64_t length, const Offsets& strides) {
    if (length == 1) return;
    bool merges = rank_ > 0;
    for (int k = 0; merges && k < N; ++k) merges = strides_[rank_ - 1][k] == length * strides[k];
    if (merges) length *= lengths_[--rank_];
    lengths_[rank_] = length;
    strides_[rank_++] = strides;
  }

  int rank() const { return rank_; }
  int64_t length(int axis) const { return lengths_[axis]; }
  const Offsets& strides(int axis) const { return strides_[axis]; }
  // From one element of a row to the next.
  Offsets steps() const { return rank_ > 0 ? strides_[rank_ - 1] : Offsets{}; }

  // Calls visit(position, offsets, count) for each row, or part of one, in [begin, end).
  template <class Visit>
  void ForRows(int64_t begin, int64_t end, Visit&& visit) const {
    Offsets at{};
    if (rank_ == 0) return visit(begin, at, end - begin);
    const int last = rank_ - 1;
    int64_t index[kMaxRank];
    int64_t rest = begin;
    for (int axis = last; axis >= 0; --axis) {
      index[axis] = rest == 0 ? 0 : rest % lengths_[axis];
      rest = rest == 0 ? 0 : rest / lengths_[axis];
      Move(at, axis, index[axis]);
    }
    int64_t column = index[last];
    while (true) {
      const int64_t count = std::min(lengths_[last] - column, end - begin);
      visit(begin, at, count);
      if ((begin += count) == end) return;
      Move(at, last, -column);
      column = 0;
      for (int axis = last - 1; axis >= 0; --axis) {
        Move(at, axis, 1);
        if (++index[axis] < lengths_[axis]) break;
        Move(at, axis, -lengths_[axis]);
        index[axis] = 0;
      }
    }
  }

 private:
  void Move(Offsets& at, int axis, int64_t distance) const {
    for (int k = 0; k < N; ++k) at[k] += distance * strides_[axis][k];
  }

  int rank_ = 0;
  int64_t lengths_[kMaxRank];
  Offsets strides_[kMaxRank];
};

// Widens `common` so that `other` broadcasts to it. Returns false if no shape holds both.
inline bool Broadcast(Shape& common, const Shape& other) {
  while (common.size() < other.size()) common = common.With(0, 1);
  int64_t* length = common.end() - other.size();
  for (const int64_t theirs : other) {
    if (*length == 1) *length = theirs;
    if (*length++ != theirs && theirs != 1) return false;
  }
  return true;
}

// The walk over `common`, which has elements, through arrays that broadcast to it.
template <int N>
void WalkBroadcast(Walk<N>& walk, const Shape& common, const std::array<const Shape*, N>& shapes) {
  typename Walk<N>::Offsets strides[kMaxRank];
  const int rank = common.size();
  for (int k = 0; k < N; ++k) {
    const int missing = rank - shapes[k]->size();
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; --axis) {
      const int64_t length = axis < missing ? 1 : (*shapes[k])[axis - missing];
      strides[axis][k] = length == 1 ? 0 : stride;
      stride *= length;
    }
  }
  for (int axis = 0; axis < rank; ++axis) walk.AddAxis(common[axis], strides[axis]);
}

// The distance between neighbours along each axis of a tensor.
inline Shape StridesOf(const Shape& shape) {
  Shape strides = shape;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) strides[axis] = stride;
  return strides;
}

}  // namespace tfops
