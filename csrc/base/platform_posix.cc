#include "base/platform.h"

#if !TFOPS_LINUX

#include <sys/mman.h>

#include <cstring>

#include "base/error.h"

namespace tfops::platform {
namespace {

[[noreturn]] void FailGroups() {
  Fail(Code::kUnimplemented, "groups of processes need Linux; within one process, Send and Recv ",
       "work everywhere");
}

}  // namespace

void PreferHugePages(char*, size_t) {}

void DiscardPages(char* data, size_t size) { madvise(data, size, MADV_FREE); }

void TrimHeap() {}

char* GrowMapping(char* data, size_t size, size_t new_size) {
  void* const grown =
      mmap(nullptr, new_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (grown == MAP_FAILED) return nullptr;
  std::memcpy(grown, data, size);
  munmap(data, size);
  return static_cast<char*>(grown);
}

int AllowedCpus() { return 0; }

bool HasArmCrc32() {
#ifdef __ARM_FEATURE_CRC32  // As on every Mac with an Arm CPU.
  return true;
#else
  return false;
#endif
}

void RequireGroups() { FailGroups(); }
int ReserveInFile(int, size_t, size_t) { FailGroups(); }
char* MapShared(int, size_t, bool) { FailGroups(); }
void BequeathMapping(char*, size_t) { FailGroups(); }
void FreeSharedPages(char*, size_t) { FailGroups(); }
int SetRangeLock(int, int, int, bool) { FailGroups(); }
int IsRangeLockedByOthers(int, int, int) { FailGroups(); }
int CurrentCpu() { FailGroups(); }
void FutexWake(const std::atomic<uint32_t>&, uint32_t, int) { FailGroups(); }

bool FutexWait(const std::atomic<uint32_t>&, uint32_t, uint32_t,
               std::chrono::steady_clock::time_point) {
  FailGroups();
}

}  // namespace tfops::platform

#endif
