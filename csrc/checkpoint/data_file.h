// Reads tensors from one data file of a checkpoint, where they lie end to end.
//
//   numbers   the elements, in row-major order
//   strings   each length as a varint, a masked CRC of the lengths, and then all the bytes
//
// The index has a CRC of each tensor. Both CRCs take a length as a uint32 if it fits one, and as a
// uint64 if not.
//
// Threads   Any number may read at once. Large tensors are read by the pool.
// Failure   DataLoss for a tensor that is cut short or damaged. The caller names the file.
#pragma once

#include <cstdint>

#include "base/tensor.h"

namespace tfops {

// What the index says of a tensor, or of one part of a partitioned tensor.
struct StoredTensor {
  DType dtype = DType::kFloat32;
  Shape shape;
  int64_t offset = 0;
  int64_t size = 0;
  uint32_t masked_crc = 0;
};

class DataFile {
 public:
  // Keeps a descriptor of its own to the regular file of `size` bytes.
  DataFile(int descriptor, int64_t size, bool maps);
  ~DataFile();
  DataFile(const DataFile&) = delete;
  DataFile& operator=(const DataFile&) = delete;

  // If the file is mapped, aligned numbers are a view, which keeps the mapping alive.
  Tensor Read(const StoredTensor& stored) const;

  // Copies the elements that `stored` has in common with `target`, where the first element of
  // `stored` has the index `corner` in `target`. They are numbers, of one dtype and rank.
  void ReadInto(const StoredTensor& stored, const Shape& corner, Tensor& target) const;

 private:
  void CheckPlace(const StoredTensor& stored) const;
  Tensor ReadStrings(const StoredTensor& stored) const;

  int descriptor_;
  int64_t size_;
  const char* mapped_ = nullptr;  // The bytes of the file, which `mapping_` keeps.
  OwnerRef mapping_;
};

}  // namespace tfops
