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

bool PortableRequested() {
  const char* setting = std::getenv("TFOPS_PORTABLE");
  return setting != nullptr && *setting != '\0' && std::strcmp(setting, "0") != 0;
}

std::atomic<bool> uses_avx2{CpuHasAvx2() && !PortableRequested()};

}  // namespace

bool UsesAvx2() { return uses_avx2.load(std::memory_order_relaxed); }

void AllowAvx2(bool allowed) { uses_avx2 = allowed && CpuHasAvx2(); }

}  // namespace tfops
