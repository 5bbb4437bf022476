#pragma once

#include <algorithm>
#include <cstdint>

namespace tfops {

// Remainders by one divisor. It multiplies by a reciprocal, since a division costs more than a
// hash.
class Modulus {
 public:
  explicit Modulus(uint64_t divisor) : divisor_(divisor), reciprocal_(~uint64_t{0} / divisor) {}

  uint64_t Of(uint64_t hash) const {
    const uint64_t quotient = static_cast<__uint128_t>(hash) * reciprocal_ >> 64;  // Or 1 less.
    const uint64_t remainder = hash - quotient * divisor_;
    return std::min(remainder, remainder - divisor_);
  }

 private:
  uint64_t divisor_, reciprocal_;
};

}  // namespace tfops
