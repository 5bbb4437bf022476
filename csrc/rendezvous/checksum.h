#pragma once

#include <cstdint>
#include <string_view>

#include "base/bits.h"

namespace tfops::rendezvous {

// Finds accidents, not attacks. Each step can be undone, so a change to one word always shows.
inline uint64_t Checksum(std::string_view bytes, uint64_t seed) {
  const auto mix = [](uint64_t state, uint64_t word) {
    state = (state ^ word) * 0x9e3779b97f4a7c15;
    return state ^ state >> 32;
  };
  uint64_t state = mix(~seed, bytes.size());
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    state = mix(state, Load<uint64_t>(bytes.data()));
  }
  return mix(state, LoadPartial(bytes.data(), bytes.size()));
}

}  // namespace tfops::rendezvous
