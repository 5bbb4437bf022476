// Preloaded into Python, this refuses chosen allocations of the native library: every operator
// new and new thread, and those calls of the C allocators that come from the library's code.
#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <new>
#include <type_traits>

#define NEXT(name, Function) reinterpret_cast<std::add_pointer_t<Function>>(dlsym(RTLD_NEXT, name))
#define CALLER __builtin_return_address(0)

using std::size_t;

namespace {

uintptr_t library_begin, library_end;
std::atomic<long> seen, first_refused, end_of_refused;

bool Refuses() {
  const long number = seen++;
  return number >= first_refused && number < end_of_refused;
}

bool Refuses(void* caller) {
  const auto address = reinterpret_cast<uintptr_t>(caller);
  return address >= library_begin && address < library_end && Refuses();
}

void* const kMapFailed = reinterpret_cast<void*>(-1);

}  // namespace

void* operator new(size_t size) {
  static const auto next = NEXT("_Znwm", void*(size_t));
  return Refuses() ? throw std::bad_alloc() : next(size);
}

void* operator new(size_t size, std::align_val_t alignment) {
  static const auto next = NEXT("_ZnwmSt11align_val_t", void*(size_t, std::align_val_t));
  return Refuses() ? throw std::bad_alloc() : next(size, alignment);
}

extern "C" {

void set_library(uintptr_t begin, uintptr_t end) { library_begin = begin, library_end = end; }

// Refuses the allocations numbered [first, end) from now. Returns the count since the last call.
long refuse(long first, long end) {
  first_refused = first, end_of_refused = end;
  return seen.exchange(0);
}

void* malloc(size_t size) noexcept {
  static void* (*next)(size_t);  // Without a guard, since a sanitizer allocates before it has any.
  if (next == nullptr) next = NEXT("malloc", void*(size_t));
  return Refuses(CALLER) ? nullptr : next(size);
}

void* calloc(size_t count, size_t size) noexcept {
  static void* (*next)(size_t, size_t);
  if (next == nullptr) next = NEXT("calloc", void*(size_t, size_t));
  return Refuses(CALLER) ? nullptr : next(count, size);
}

void* realloc(void* block, size_t size) noexcept {
  static const auto next = NEXT("realloc", void*(void*, size_t));
  return Refuses(CALLER) ? nullptr : next(block, size);
}

int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  static const auto next = NEXT("posix_memalign", int(void**, size_t, size_t));
  return Refuses(CALLER) ? ENOMEM : next(block, alignment, size);
}

void* mmap(void* address, size_t size, int protection, int flags, int file, long offset) noexcept {
  static const auto next = NEXT("mmap", void*(void*, size_t, int, int, int, long));
  return Refuses(CALLER) ? kMapFailed : next(address, size, protection, flags, file, offset);
}

// Nothing in the tests passes the fifth argument, which goes with MREMAP_FIXED.
void* mremap(void* address, size_t size, size_t new_size, int flags) noexcept {
  static const auto next = NEXT("mremap", void*(void*, size_t, size_t, int, ...));
  return Refuses(CALLER) ? kMapFailed : next(address, size, new_size, flags);
}

int pthread_create(void* thread, const void* attributes, void* run, void* argument) noexcept {
  static const auto next = NEXT("pthread_create", int(void*, const void*, void*, void*));
  return Refuses() ? EAGAIN : next(thread, attributes, run, argument);
}

}  // extern "C"
