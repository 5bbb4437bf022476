#include "base/cpu.h"

#include <atomic>
#include <cstdlib>
#include <cstring>

namespace tfops {
namespace {

bool CpuHasAvx2() {
#if TFOPS_HAS_AVX2
  __builtin_cpu_init();
  // Every CPU with these also has F16C and POPCNT.
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

bool CpuHasAvx512() {
#if TFOPS_HAS_AVX2
  return CpuHasAvx2() && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq");
#else
  return false;
#endif
}

bool PortableRequested() {
  const char* setting = std::getenv("TFOPS_PORTABLE");
  return setting != nullptr && *setting != '\0' && std::strcmp(setting, "0") != 0;
}

std::atomic<bool> uses_avx2{CpuHasAvx2() && !PortableRequested()};
std::atomic<bool> allows_avx512{CpuHasAvx512()};

}  // namespace

bool UsesAvx2() { return uses_avx2.load(std::memory_order_relaxed); }

void AllowAvx2(bool allowed) { uses_avx2 = allowed && CpuHasAvx2(); }

bool UsesAvx512() { return UsesAvx2() && allows_avx512.load(std::memory_order_relaxed); }

void AllowAvx512(bool allowed) { allows_avx512 = allowed && CpuHasAvx512(); }

}  // namespace tfops
