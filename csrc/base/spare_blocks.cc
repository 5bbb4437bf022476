#include "base/spare_blocks.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "base/memory.h"

namespace tfops {
namespace {

constexpr size_t kSmallestKept = size_t{64} << 10;
#ifdef TFOPS_SANITIZED
constexpr size_t kMostBytes = 0;  // Or a use after free would go unseen.
#else
constexpr size_t kMostBytes = size_t{64} << 20;
#endif
constexpr int kMostBlocks = 32;

std::atomic<bool> is_busy{false};  // Guards the next three.
Allocation spares[kMostBlocks];    // The latest is last, and likeliest to be in cache.
int count = 0;
size_t bytes = 0;

bool IsWorthKeeping(size_t size) { return size >= kSmallestKept && size <= kMostBytes / 2; }
bool TryEnter() { return !is_busy.exchange(true, std::memory_order_acquire); }
void Leave() { is_busy.store(false, std::memory_order_release); }

Allocation Remove(int index) {
  const Allocation block = spares[index];
  std::copy(spares + index + 1, spares + count--, spares + index);
  bytes -= block.size;
  return block;
}

}  // namespace

Allocation TakeBlock(size_t size) {
  if (IsWorthKeeping(size) && TryEnter()) {
    int index = count - 1;
    while (index >= 0 && (spares[index].size < size || spares[index].size > size + size / 4)) {
      --index;
    }
    const Allocation found = index >= 0 ? Remove(index) : Allocation();
    Leave();
    if (found.data != nullptr) return found;
  }
  return {AllocateBytes(size), size};
}

void GiveBlockBack(Allocation block) noexcept {
  if (!IsWorthKeeping(block.size) || !TryEnter()) return std::free(block.data);
  while (count == kMostBlocks || bytes + block.size > kMostBytes) std::free(Remove(0).data);
  spares[count++] = block;
  bytes += block.size;
  Leave();
}

void FreeSpareBlocks() noexcept {
  if (!TryEnter()) return;
  while (count > 0) std::free(Remove(count - 1).data);
  Leave();
}

}  // namespace tfops
