// One cache line of a hash index, and all of the index's SIMD.
//
// Layout    integer keys:  | key key key key | payload payload payload payload |
//           string keys:   | key (3 words) key (3 words)     | payload payload |
//           A slot is empty if its key's last word is 0. Slots fill from the left, so a bucket
//           is full exactly when its last slot is.
#pragma once

#include <cstdint>

#include "base/bits.h"
#include "base/cpu.h"

namespace tfops {

// A key as a slot holds it. See key_codec.h.
template <int kWords>
struct KeyCode {
  uint64_t words[kWords];

  bool empty() const { return words[kWords - 1] == 0; }
};

template <int kWords>
struct alignas(64) Bucket {
  static constexpr int kSlots = 8 / (kWords + 1);

  KeyCode<kWords> keys[kSlots];
  uint64_t payloads[kSlots];

  bool full() const { return !keys[kSlots - 1].empty(); }

  int used() const {
    int count = 0;
    for (const KeyCode<kWords>& key : keys) count += !key.empty();
    return count;
  }

  void Add(const KeyCode<kWords>& code, uint64_t payload) {
    const int slot = used();
    keys[slot] = code;
    payloads[slot] = payload;
  }

  // The last key moves into the slot.
  void Remove(int slot) {
    const int last = used() - 1;
    keys[slot] = keys[last];
    payloads[slot] = payloads[last];
    keys[last] = {};
    payloads[last] = 0;
  }
};

// One bit for each slot that holds `code`.
template <int kWords, class Isa>
unsigned MatchSlots(Isa, const Bucket<kWords>& bucket, const KeyCode<kWords>& code) {
  unsigned matches = 0;
  for (int slot = 0; slot < Bucket<kWords>::kSlots; ++slot) {
    uint64_t difference = 0;
    for (int word = 0; word < kWords; ++word) {
      difference |= bucket.keys[slot].words[word] ^ code.words[word];
    }
    matches |= unsigned{difference == 0} << slot;
  }
  return matches;
}

template <int kWords, class Isa>
unsigned EmptySlots(Isa, const Bucket<kWords>& bucket) {
  unsigned empties = 0;
  for (int slot = 0; slot < Bucket<kWords>::kSlots; ++slot) {
    empties |= unsigned{bucket.keys[slot].empty()} << slot;
  }
  return empties;
}

// Writes `code` to the lowest of `slots`, if there is one. That slot is empty, or holds the code.
// With no slot, `code` is written to itself, which saves a branch.
template <int kWords, class Isa>
void WriteToFirst(Isa, Bucket<kWords>& bucket, unsigned slots, KeyCode<kWords>& code) {
  const int slot = __builtin_ctz(slots | 1u << (Bucket<kWords>::kSlots - 1));
  const auto address = [](KeyCode<kWords>& place) { return reinterpret_cast<uintptr_t>(&place); };
  *reinterpret_cast<KeyCode<kWords>*>(
      Select(slots != 0, address(bucket.keys[slot]), address(code))) = code;
}

#if TFOPS_HAS_AVX2
TFOPS_AVX2 inline unsigned MatchSlots(Avx2, const Bucket<1>& bucket, const KeyCode<1>& code) {
  const __m256i keys = _mm256_load_si256(reinterpret_cast<const __m256i*>(bucket.keys));
  const __m256i equal = _mm256_cmpeq_epi64(keys, _mm256_set1_epi64x(code.words[0]));
  return _mm256_movemask_pd(_mm256_castsi256_pd(equal));
}

TFOPS_AVX2 inline unsigned EmptySlots(Avx2 isa, const Bucket<1>& bucket) {
  return MatchSlots(isa, bucket, KeyCode<1>{});
}

// Stores all four keys, so that the address does not wait for the bucket.
TFOPS_AVX2 inline void WriteToFirst(Avx2, Bucket<1>& bucket, unsigned slots, KeyCode<1>& code) {
  auto* const keys = reinterpret_cast<__m256i*>(bucket.keys);
  const __m256i chosen =
      _mm256_cmpeq_epi64(_mm256_set1_epi64x(slots & -slots), _mm256_setr_epi64x(1, 2, 4, 8));
  *keys = _mm256_blendv_epi8(*keys, _mm256_set1_epi64x(code.words[0]), chosen);
}
#endif

}  // namespace tfops
