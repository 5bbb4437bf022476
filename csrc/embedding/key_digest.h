// A key's 64 bits that are the same in every process. First rows and the choice of a shard come
// from them, so saved tables depend on every bit.
#pragma once

#include <cstdint>

#include "base/tensor.h"
#include "hash/fingerprint.h"

namespace tfops {

// SplitMix64's increment and its finaliser.
inline constexpr uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

inline uint64_t Scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

inline uint64_t KeyDigest(const Tensor& keys, int64_t i) {
  if (keys.dtype() == DType::kString) return Fingerprint64(keys.strings()[i]);
  return WithIntegers(keys, [&](auto* data) { return Scramble(data[i] + kGoldenGamma); });
}

}  // namespace tfops
