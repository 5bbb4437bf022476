// MurmurHash64A with TensorFlow's seed. A dense table's exported layout depends on every bit.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/bits.h"

namespace tfops {

inline uint64_t MurmurHash64(std::string_view text) {
  constexpr uint64_t kSeed = 0xDECAFCAFFE;
  constexpr uint64_t kMultiplier = 0xc6a4a7935bd1e995;
  const auto shift_mix = [](uint64_t bits) { return bits ^ bits >> 47; };

  uint64_t hash = kSeed ^ text.size() * kMultiplier;
  for (; text.size() >= 8; text.remove_prefix(8)) {
    const uint64_t word = shift_mix(Load<uint64_t>(text.data()) * kMultiplier) * kMultiplier;
    hash = (hash ^ word) * kMultiplier;
  }
  if (!text.empty()) hash = (hash ^ LoadPartial(text.data(), text.size())) * kMultiplier;
  return shift_mix(shift_mix(hash) * kMultiplier);
}

}  // namespace tfops
