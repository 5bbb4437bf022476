#include "base/platform.h"

#if TFOPS_LINUX

#include <fcntl.h>
#include <linux/futex.h>
#include <malloc.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace tfops::platform {
namespace {

struct flock RangeOf(short type, int first, int length) {
  struct flock range = {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = first;
  range.l_len = length;
  return range;
}

}  // namespace

void PreferHugePages(char* data, size_t size) { madvise(data, size, MADV_HUGEPAGE); }

void DiscardPages(char* data, size_t size) { madvise(data, size, MADV_DONTNEED); }

void TrimHeap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

// Moving the pages avoids holding the old and the new block at once.
char* GrowMapping(char* data, size_t size, size_t new_size) {
  void* const grown = mremap(data, size, new_size, MREMAP_MAYMOVE);
  return grown == MAP_FAILED ? nullptr : static_cast<char*>(grown);
}

int AllowedCpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 0;
}

bool HasArmCrc32() {
#ifdef __aarch64__
  return (getauxval(AT_HWCAP) & HWCAP_CRC32) != 0;
#else
  return false;
#endif
}

void RequireGroups() {}

int ReserveInFile(int file, size_t offset, size_t size) {
  return posix_fallocate(file, offset, size);
}

char* MapShared(int file, size_t size, bool populate) {
  const int flags = MAP_SHARED | (populate ? MAP_POPULATE : 0);
  void* const data = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, file, 0);
  if (data == MAP_FAILED) return nullptr;
  madvise(data, size, MADV_DONTFORK);
  return static_cast<char*>(data);
}

void BequeathMapping(char* data, size_t size) { madvise(data, size, MADV_DOFORK); }

void FreeSharedPages(char* data, size_t size) { madvise(data, size, MADV_REMOVE); }

int SetRangeLock(int file, int first, int length, bool locked) {
  struct flock range = RangeOf(locked ? F_WRLCK : F_UNLCK, first, length);
  return fcntl(file, F_OFD_SETLK, &range);
}

int IsRangeLockedByOthers(int file, int first, int length) {
  struct flock range = RangeOf(F_WRLCK, first, length);
  if (fcntl(file, F_OFD_GETLK, &range) != 0) return -1;
  return range.l_type != F_UNLCK;
}

int CurrentCpu() { return sched_getcpu(); }

bool FutexWait(const std::atomic<uint32_t>& word, uint32_t seen, uint32_t topics,
               std::chrono::steady_clock::time_point deadline) {
  // FUTEX_WAIT_BITSET takes a time on CLOCK_MONOTONIC, which is the steady clock.
  const int64_t nanoseconds = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
  const timespec until = {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  const bool woken =
      syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, seen, &until, nullptr, topics) == 0 ||
      errno == EAGAIN;
  return woken && std::chrono::steady_clock::now() < deadline;
}

void FutexWake(const std::atomic<uint32_t>& word, uint32_t topics, int sleepers) {
  syscall(SYS_futex, &word, FUTEX_WAKE_BITSET, sleepers, nullptr, nullptr, topics);
}

}  // namespace tfops::platform

#endif
