// Preloaded, this stands in for tmpfs on an older kernel under a timer: a signal comes after every
// megabyte of work, and undoes the whole call that it hits.
#include <fcntl.h>

#include <cerrno>

namespace {

constexpr off_t kBytesBetweenSignals = 1'000'000;
off_t bytes_until_signal = kBytesBetweenSignals;
int interruptions = 0;

}  // namespace

extern "C" int interruption_count() { return interruptions; }

extern "C" int posix_fallocate(int file, off_t offset, off_t size) {
  if (size > bytes_until_signal) {
    bytes_until_signal = kBytesBetweenSignals;
    ++interruptions;
    return EINTR;
  }
  bytes_until_signal -= size;
  return fallocate(file, 0, offset, size) == 0 ? 0 : errno;
}
