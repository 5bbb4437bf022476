// The build targets the baseline CPU, and AVX2 is chosen at run time.
//
// Write a routine as overloads on the tags Portable and Avx2, mark the second TFOPS_AVX2, and call
// it from the generic lambda given to WithBestIsa. The lambda is compiled once for each. The few
// routines that gain much from AVX-512 ask UsesAvx512 themselves.
#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#define TFOPS_HAS_AVX2 1
#define TFOPS_AVX2 __attribute__((target("avx2,bmi,bmi2,f16c,popcnt")))
// For a routine that asks for fused multiply-adds. Its portable twin calls std::fma.
#define TFOPS_FMA __attribute__((target("avx2,bmi,bmi2,f16c,popcnt,fma")))
#define TFOPS_AVX512 \
  __attribute__((target("avx2,bmi,bmi2,f16c,popcnt,fma,avx512f,avx512vl,avx512bw,avx512dq")))
#else
#define TFOPS_HAS_AVX2 0
#define TFOPS_FMA
#define TFOPS_AVX512
#endif

namespace tfops {

struct Portable {};
struct Avx2 {};
struct Avx512 {};

// True if the CPU has AVX2 and FMA, and they are on. TFOPS_PORTABLE=1 starts with them off.
bool UsesAvx2();
void AllowAvx2(bool allowed);

// Never true without UsesAvx2.
bool UsesAvx512();
void AllowAvx512(bool allowed);

#if TFOPS_HAS_AVX2
template <class Body>
TFOPS_AVX2 __attribute__((flatten)) auto RunAvx2(Body& body) {
  return body(Avx2{});
}
#endif

template <class Body>
auto WithBestIsa(Body body) {
#if TFOPS_HAS_AVX2
  if (UsesAvx2()) return RunAvx2(body);
#endif
  return body(Portable{});
}

// For each turn of a loop that waits for another thread.
inline void Relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace tfops
