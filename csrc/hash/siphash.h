#pragma once

#include <cstdint>
#include <string_view>

#include "base/bits.h"

namespace tfops {

inline uint64_t SipHash24(std::string_view text, uint64_t key0, uint64_t key1) {
  uint64_t a = key0 ^ 0x736f6d6570736575;
  uint64_t b = key1 ^ 0x646f72616e646f6d;
  uint64_t c = key0 ^ 0x6c7967656e657261;
  uint64_t d = key1 ^ 0x7465646279746573;
  const auto mix = [](uint64_t& sum, uint64_t& term, int left_rotation) {
    sum += term;
    term = RotateRight(term, 64 - left_rotation) ^ sum;
  };
  const auto rounds = [&](int count) {
    for (int i = 0; i < count; ++i) {
      mix(a, b, 13);
      mix(c, d, 16);
      a = RotateRight(a, 32);
      mix(a, d, 21);
      mix(c, b, 17);
      c = RotateRight(c, 32);
    }
  };
  const auto absorb = [&](uint64_t word) {
    d ^= word;
    rounds(2);
    a ^= word;
  };

  const uint64_t length_byte = uint64_t{text.size()} << 56;
  for (; text.size() >= 8; text.remove_prefix(8)) absorb(Load<uint64_t>(text.data()));
  absorb(length_byte | LoadPartial(text.data(), text.size()));
  c ^= 0xff;
  rounds(4);
  return a ^ b ^ c ^ d;
}

}  // namespace tfops
