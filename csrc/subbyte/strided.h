// Reads an array of any strides and byte order in row-major order.
#pragma once

#include <cstdint>
#include <vector>

namespace tfops::subbyte {

class StridedArray {
 public:
  // Strides are in bytes and may be zero or negative. Items take 1, 2, 4 or 8 bytes.
  StridedArray(const char* data, int item_bytes, bool swapped, int rank, const int64_t* shape,
               const int64_t* strides);

  // Copies the items from `first` on, in native byte order.
  void Gather(int64_t first, int64_t count, char* to) const;

 private:
  struct Axis {
    int64_t length;
    int64_t stride;
  };

  template <class Item>
  void GatherItems(int64_t first, int64_t count, char* to) const;

  const char* data_;
  int item_bytes_;
  bool swapped_;
  std::vector<Axis> axes_;  // Innermost first, and at least two. Axes that can merge are merged.
};

}  // namespace tfops::subbyte
