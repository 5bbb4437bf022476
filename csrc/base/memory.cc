#include "base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/bits.h"
#include "base/error.h"
#include "base/platform.h"
#include "base/spare_blocks.h"

namespace tfops {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

#ifdef TFOPS_SANITIZED
// The sanitizers guard the ends of heap blocks only, and do not follow mremap.
constexpr size_t kSmallestMapping = kLargestAllocation;
#else
constexpr size_t kSmallestMapping = size_t{256} << 10;
#endif

[[noreturn]] void FailAllocation(size_t size) {
  Fail(Code::kResourceExhausted, "out of memory: could not allocate ", size, " bytes");
}

size_t PageSize() {
  static const size_t size = sysconf(_SC_PAGESIZE);
  return size;
}

void AdviseHugePages(char* data, size_t size) {
  if (size < kHugePage) return;
  // Starting at the block's first page keeps a mapping in one piece, which mremap needs.
  const size_t lead = reinterpret_cast<uintptr_t>(data) % PageSize();
  platform::PreferHugePages(data - lead, size + lead);
}

// Linux puts a mapping on a huge-page boundary only if its length is a multiple of one.
size_t MappedLength(size_t size) {
  return RoundUp(size, size >= kHugePage ? kHugePage : PageSize());
}

}  // namespace

void FailAllocation(size_t count, size_t size) {
  Fail(Code::kResourceExhausted, "out of memory: could not allocate ", count, " items of ", size,
       " bytes");
}

void* AllocateBytes(size_t size) {
  void* const data = std::malloc(size);
  if (data == nullptr) FailAllocation(size);
  AdviseHugePages(static_cast<char*>(data), size);
  return data;
}

void ReturnFreedMemory() noexcept {
  FreeSpareBlocks();
  platform::TrimHeap();
}

void Buffer::Resize(size_t size) {
  void* data = std::realloc(data_, std::max<size_t>(size, 1));
  if (data == nullptr && size >= size_) FailAllocation(size);
  if (data != nullptr) data_ = static_cast<char*>(data);  // A block that cannot shrink will do.
  size_ = size;
  AdviseHugePages(data_, size_);
}

Pages::Pages(size_t size) {
  if (size > kLargestAllocation) FailAllocation(size);
  void* data = nullptr;
  if (size < kSmallestMapping) {
    if (posix_memalign(&data, kCacheLine, std::max<size_t>(size, 1)) != 0) FailAllocation(size);
    std::memset(data, 0, size);
  } else {
    data = mmap(nullptr, MappedLength(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                -1, 0);
    if (data == MAP_FAILED) FailAllocation(size);
    AdviseHugePages(static_cast<char*>(data), MappedLength(size));
  }
  data_ = static_cast<char*>(data);
  size_ = size;
}

Pages Pages::Borrow(std::string_view bytes) {
  Pages pages;
  pages.borrowed_ = true;
  pages.data_ = const_cast<char*>(bytes.data());
  pages.size_ = bytes.size();
  return pages;
}

Pages::~Pages() {
  if (borrowed_) return;
  if (size_ < kSmallestMapping) {
    std::free(data_);
  } else {
    munmap(data_, MappedLength(size_));
  }
}

void Pages::Discard(size_t offset, size_t size) {
  if (!borrowed_ && size_ >= kSmallestMapping) platform::DiscardPages(data_ + offset, size);
}

void Pages::Grow(size_t size) {
  if (size_ >= kSmallestMapping && size <= kLargestAllocation) {
    char* const data = platform::GrowMapping(data_, MappedLength(size_), MappedLength(size));
    if (data == nullptr) FailAllocation(size);
    data_ = data;
    size_ = size;
    AdviseHugePages(data_, MappedLength(size_));
    return;
  }
  Pages grown(size);
  if (size_ > 0) std::memcpy(grown.data_, data_, size_);
  *this = std::move(grown);
}

}  // namespace tfops
