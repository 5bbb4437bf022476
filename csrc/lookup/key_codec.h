// How keys become the words that a slot holds, and how those are hashed.
//
// Every index has its own random secret, so patterned keys cost what random ones do, and one
// table's export order means nothing to another.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/bits.h"
#include "base/tensor.h"
#include "lookup/bucket.h"

namespace tfops {

using Secret = std::array<uint64_t, 4>;

Secret NewSecret();

// For tests that need collisions: while `secret` is not null, NewSecret returns it.
void FixSecret(const uint64_t* secret);

inline uint64_t MultiplyFold(uint64_t a, uint64_t b) {
  const __uint128_t product = static_cast<__uint128_t>(a) * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// An integer is stored XORed with the secret. Zeroed memory is then an empty index, and the one
// key that looks like an empty slot is a random one, not 0.
struct IntegerCodec {
  static constexpr int kWords = 1;
  static constexpr bool kHasLongKeys = false;
  static constexpr double kMaxLoad = 0.81;

  KeyCode<1> Encode(const int64_t* keys, int64_t i) const { return {{keys[i] ^ secret[0]}}; }
  KeyCode<1> Encode(const int32_t* keys, int64_t i) const { return {{keys[i] ^ secret[0]}}; }
  int64_t Decode(const KeyCode<1>& code) const { return code.words[0] ^ secret[0]; }

  // One round leaves arithmetic sequences clustered under some secrets.
  uint64_t Hash(const KeyCode<1>& code) const {
    return MultiplyFold(code.words[0], secret[1]) * secret[2];
  }

  Secret secret;
};

// A string of up to 23 bytes is stored whole, zero-padded, with its length + 1 in the last byte.
// A longer one is stored as its hash, its length and kLongTag; the index keeps its bytes aside.
struct StringCodec {
  static constexpr int kWords = 3;
  static constexpr bool kHasLongKeys = true;
  static constexpr double kMaxLoad = 0.7;
  static constexpr size_t kLongestInline = 23;
  static constexpr uint64_t kLongTag = uint64_t{0xff} << 56;

  KeyCode<3> Encode(const Strings& keys, int64_t i) const {
    const std::string_view key = keys[i];
    if (key.size() > kLongestInline) return {{HashLong(key), key.size(), kLongTag}};
    KeyCode<3> code;
    if (TFOPS_UNLIKELY(key.data() - keys.bytes + 24 > keys.readable)) {
      code = LoadLastKey(key);
    } else {
      // Whole words and a mask, since a branch on the length would be mispredicted.
      const unsigned char* mask = kMaskWindow + 24 - key.size();
      for (int word = 0; word < 3; ++word) {
        code.words[word] = Load<uint64_t>(key.data() + 8 * word) & Load<uint64_t>(mask + 8 * word);
      }
    }
    code.words[2] |= (key.size() + 1) << 56;
    return code;
  }

  static bool IsLong(const KeyCode<3>& code) { return code.words[2] == kLongTag; }

  // The view points into `code`, which must not be long.
  static std::string_view Decode(const KeyCode<3>& code) {
    return {reinterpret_cast<const char*>(code.words),
            std::min<size_t>((code.words[2] >> 56) - 1, kLongestInline)};
  }

  uint64_t Hash(const KeyCode<3>& code) const {
    const uint64_t head = MultiplyFold(code.words[0] ^ secret[0], code.words[1] ^ secret[1]);
    return MultiplyFold(head ^ secret[2], code.words[2] ^ secret[3]) * secret[2];
  }

  uint64_t HashLong(std::string_view key) const;
  static KeyCode<3> LoadLastKey(std::string_view key);

  static constexpr unsigned char kMaskWindow[48] = {
      0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
      0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
  };

  Secret secret;
};

}  // namespace tfops
