// Gives each of n distinct 64-bit hashes its own number in [0, n), at two bytes a hash.
//
// Layout    The hashes fall into buckets of two on average, and each bucket has a 32-bit pilot.
//           With its top bit set, the rest is the number of the bucket's only hash. Otherwise the
//           pilot is mixed into each hash, and was chosen so that they all land on free numbers.
//           Any other hash gets some number too, whatever the pilots are. Files depend on all this.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/bits.h"
#include "embedding/key_digest.h"

namespace tfops {

struct PerfectHash {
  static constexpr uint32_t kDirect = uint32_t{1} << 31;
  static constexpr int64_t kMostHashes = kDirect - 1;

  static int64_t PilotCount(int64_t size) { return size / 2 + 1; }

  static uint64_t Scale(uint64_t bits, uint64_t limit) {
    return static_cast<__uint128_t>(bits) * limit >> 64;
  }

  uint64_t Bucket(uint64_t hash) const { return Scale(hash, PilotCount(size)); }

  // `size` must not be 0.
  uint64_t Number(uint64_t hash, uint32_t pilot) const {
    const uint64_t mixed = Scale((hash ^ pilot * kGoldenGamma) * 0xbf58476d1ce4e5b9, size);
    return Select(pilot >= kDirect, std::min<uint64_t>(pilot - kDirect, size - 1), mixed);
  }

  struct Outcome {
    bool is_found = true;
    int64_t first_equal = -1;  // If the search failed as two hashes are equal, their positions.
    int64_t second_equal = -1;
  };

  // Writes the pilots. By rare chance there are none for these hashes, and others must be tried.
  Outcome FindPilots(const uint64_t* hashes, uint32_t* pilots) const;

  int64_t size;
};

}  // namespace tfops
