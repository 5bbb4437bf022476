// Keeps the memory of large tensors for the next ones. Left to malloc, much of it would go back to
// the system after each call of a model, and be cleared page by page in the next.
//
// Threads   Any thread may call these. None waits: one that meets another goes to malloc.
#pragma once

#include <cstddef>

namespace tfops {

struct Allocation {
  void* data = nullptr;
  size_t size = 0;
};

// At least `size` bytes.
Allocation TakeBlock(size_t size);
void GiveBlockBack(Allocation block) noexcept;
void FreeSpareBlocks() noexcept;

}  // namespace tfops
