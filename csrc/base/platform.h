// Every call that only Linux has. platform_linux.cc makes them, and platform_posix.cc does without
// on other systems, or on Linux when TFOPS_POSIX_ONLY is defined.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#if defined(__linux__) && !defined(TFOPS_POSIX_ONLY)
#define TFOPS_LINUX 1
#else
#define TFOPS_LINUX 0
#endif

namespace tfops::platform {

// These three are only advice. An address must be on a page boundary.
void PreferHugePages(char* data, size_t size);
void DiscardPages(char* data, size_t size);  // Their contents are undefined afterwards.
void TrimHeap();

// Lengthens a private anonymous mapping, which may move. Returns null, and leaves it, on failure.
char* GrowMapping(char* data, size_t size, size_t new_size);

// How many CPUs this thread may run on, or 0 if the system does not say.
int AllowedCpus();
bool HasArmCrc32();

// The rest serves groups of processes. Where there are none, each of these throws Unimplemented.
void RequireGroups();

// Returns 0 or the error.
int ReserveInFile(int file, size_t offset, size_t size);
// A writable mapping that a forked child does not get. Returns null, with errno set, on failure.
char* MapShared(int file, size_t size, bool populate);
void BequeathMapping(char* data, size_t size);
void FreeSharedPages(char* data, size_t size);

// Locks on ranges of bytes. They belong to the open file, so closing another descriptor of it does
// not drop them. A length of 0 has no end. Both return -1, with errno set, on failure.
int SetRangeLock(int file, int first, int length, bool locked);
int IsRangeLockedByOthers(int file, int first, int length);

int CurrentCpu();

// Sleeps while `word` is `seen`, until a wake that shares a bit with `topics`. Returns false once
// the deadline has passed, or if a signal arrived.
bool FutexWait(const std::atomic<uint32_t>& word, uint32_t seen, uint32_t topics,
               std::chrono::steady_clock::time_point deadline);
void FutexWake(const std::atomic<uint32_t>& word, uint32_t topics, int sleepers);

}  // namespace tfops::platform
