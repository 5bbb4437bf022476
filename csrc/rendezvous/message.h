// The body of a message: a list of tensors as bytes. Nothing here calls the operating system.
//
// Layout    | checksum | table size | table | tensor 0 | tensor 1 | ..
//           The table has, for each tensor: dtype, rank, size in bytes, then its dimensions. All
//           of these are 64-bit words, and the checksum covers the table. Each tensor starts on
//           a multiple of 64 bytes. One of strings is size + 1 offsets and then the bytes.
// Trust     The reader takes any bytes, even ones that change as it reads, and either throws
//           DataLoss or returns tensors that lie within them.
#pragma once

#include <string_view>
#include <vector>

#include "base/tensor.h"

namespace tfops::rendezvous {

using TensorList = std::vector<const Tensor*>;

// Throws InvalidArgument for a tensor that has no value to send.
size_t BodySize(const TensorList& tensors);
void WriteBody(const TensorList& tensors, char* body);

// Tensors of numbers with at least `borrow_from` bytes point into `body`; the rest are copies.
struct Body {
  std::vector<Tensor> tensors;
  std::vector<size_t> borrowed;  // Positions in `tensors`.
};
inline constexpr size_t kBorrowNothing = SIZE_MAX;
Body ReadBody(std::string_view body, size_t borrow_from);

}  // namespace tfops::rendezvous
