// Whether subnormal floats are flushed to zero is a setting of each thread, which a new thread
// inherits, and which torch.set_flush_denormal and libraries built with -ffast-math change.
#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace tfops {

// While it lives, this thread computes with subnormal floats as IEEE 754 says.
class KeepSubnormals {
 public:
  KeepSubnormals() : flushing_(Control() & kFlushBits) {
    if (flushing_ != 0) SetControl(Control() & ~kFlushBits);
  }
  ~KeepSubnormals() {
    if (flushing_ != 0) SetControl(Control() | flushing_);
  }
  KeepSubnormals(const KeepSubnormals&) = delete;
  KeepSubnormals& operator=(const KeepSubnormals&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kFlushBits = 0x8040;  // MXCSR's flush-to-zero and denormals-are-zero.
  static uint64_t Control() { return _mm_getcsr(); }
  static void SetControl(uint64_t bits) { _mm_setcsr(bits); }
#elif defined(__aarch64__)
  static constexpr uint64_t kFlushBits = 1 << 24;  // FPCR's flush-to-zero.
  static uint64_t Control() {
    uint64_t bits;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void SetControl(uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#else
  static constexpr uint64_t kFlushBits = 0;
  static uint64_t Control() { return 0; }
  static void SetControl(uint64_t) {}
#endif

  const uint64_t flushing_;
};

}  // namespace tfops
