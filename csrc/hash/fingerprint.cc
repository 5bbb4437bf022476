#include "hash/fingerprint.h"

#include <algorithm>
#include <utility>

#include "base/bits.h"
#include "base/cpu.h"

namespace tfops {
namespace {

constexpr uint64_t kPrime0 = 0xc3a5c85c97cb3127;
constexpr uint64_t kPrime1 = 0xb492b66fbe98f273;
constexpr uint64_t kPrime2 = 0x9ae16a3b2f90404f;

struct Pair {
  uint64_t first = 0;
  uint64_t second = 0;
};

uint64_t Word(const char* at) { return Load<uint64_t>(at); }
uint64_t ShiftMix(uint64_t bits) { return bits ^ bits >> 47; }
uint64_t MultiplierFor(uint64_t length) { return kPrime2 + 2 * length; }

uint64_t Combine(Pair words, uint64_t multiplier) {
  const uint64_t mixed = ShiftMix((words.first ^ words.second) * multiplier);
  return ShiftMix((words.second ^ mixed) * multiplier) * multiplier;
}

// What the hash reads of a string of at most 16 bytes: its first word and, from 8 bytes, its last.
uint64_t TailOffset(uint64_t length) { return Select(length - 8 <= 8, length - 8, 0); }

// The algorithm has a case for 0, 1-3, 4-7 and 8-16 bytes. Words mix those unpredictably, so all
// are computed, which also lets a loop of these be vectorised.
uint64_t HashUpTo16(uint64_t word, uint64_t tail, int64_t length) {
  const uint64_t multiplier = MultiplierFor(length);
  const auto from_byte = [word](uint64_t index) { return word >> (index << 3 & 63); };
  const uint64_t head = word + kPrime2;
  const Pair words = {Select(length >= 8, RotateRight(tail, 37) * multiplier + head,
                             length + ((word & 0xffffffff) << 3)),
                      Select(length >= 8, (RotateRight(head, 25) + tail) * multiplier,
                             from_byte(length - 4) & 0xffffffff)};

  const uint64_t front = (word & 0xff) + ((from_byte(uint64_t(length) >> 1) & 0xff) << 8);
  const uint64_t back = length + ((from_byte(length - 1) & 0xff) << 2);
  const uint64_t tiny = ShiftMix(front * kPrime2 ^ back * kPrime0) * kPrime2;
  return Select(length >= 4, Combine(words, multiplier), Select(length == 0, kPrime2, tiny));
}

// Four words to two. The second result adds `salt` where it rotates `b`.
Pair Fold(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t salt) {
  return {RotateRight(a + b, 43) + RotateRight(c, 30) + d, a + RotateRight(b + salt, 18) + c};
}

[[gnu::noinline]] uint64_t HashUpTo64(const char* begin, uint64_t length) {
  const char* const end = begin + length;
  const uint64_t multiplier = MultiplierFor(length);
  const uint64_t head = Word(begin) * (length <= 32 ? kPrime1 : kPrime2);
  const Pair outer =
      Fold(head, Word(begin + 8), Word(end - 8) * multiplier, Word(end - 16) * kPrime2, kPrime2);
  const uint64_t hash = Combine(outer, multiplier);
  if (length <= 32) return hash;
  return Combine(
      Fold(Word(begin + 16) * multiplier, Word(begin + 24),
           (outer.first + Word(end - 32)) * multiplier, (hash + Word(end - 24)) * multiplier, head),
      multiplier);
}

Pair Absorb32(const char* block, uint64_t a, uint64_t b) {
  a += Word(block);
  const uint64_t sum = a + Word(block + 8) + Word(block + 16);
  return {sum + Word(block + 24),
          RotateRight(b + a + Word(block + 24), 21) + RotateRight(sum, 44) + a};
}

[[gnu::noinline]] uint64_t HashLong(const char* begin, uint64_t length) {
  constexpr uint64_t kSeed = 81;
  uint64_t x = kSeed * kPrime2 + Word(begin);
  uint64_t y = kSeed * kPrime1 + 113;
  uint64_t z = ShiftMix(y * kPrime2 + 113) * kPrime2;
  Pair v, w;
  const auto absorb = [&](const char* block, uint64_t multiplier, uint64_t weight) {
    x = RotateRight(x + y + v.first + Word(block + 8), 37) * multiplier ^ w.second * weight;
    y = RotateRight(y + v.second + Word(block + 48), 42) * multiplier + v.first * weight +
        Word(block + 40);
    z = RotateRight(z + w.first, 33) * multiplier;
    v = Absorb32(block, v.second * multiplier, x + w.first);
    w = Absorb32(block + 32, z + w.second, y + Word(block + 16));
    std::swap(x, z);
  };
  for (uint64_t block = 0; block < (length - 1) / 64; ++block)
    absorb(begin + 64 * block, kPrime1, 1);

  // The last 64 bytes overlap the blocks before them.
  const uint64_t multiplier = kPrime1 + 2 * (z & 0xff);
  w.first += (length - 1) % 64;
  v.first += w.first;
  w.first += v.first;
  absorb(begin + length - 64, multiplier, 9);
  return Combine({Combine({v.first, w.first}, multiplier) + ShiftMix(y) * kPrime0 + z,
                  Combine({v.second, w.second}, multiplier) + x},
                 multiplier);
}

constexpr int kBlock = 256;

void HashBlock(const Strings texts, int64_t first, int count, uint64_t* __restrict hashes) {
  uint64_t words[kBlock], tails[kBlock];
  int64_t lengths[kBlock];
  int longer[kBlock];
  int longer_count = 0;
  for (int i = 0; i < count; ++i) {
    const std::string_view text = texts[first + i];
    words[i] = Word(text.data());
    tails[i] = Word(text.data() + TailOffset(text.size()));
    lengths[i] = text.size();
  }
  for (int i = 0; i < count; ++i) hashes[i] = HashUpTo16(words[i], tails[i], lengths[i]);
  for (int i = 0; i < count; ++i) {
    longer[longer_count] = i;
    longer_count += lengths[i] > 16;
  }
  for (int k = 0; k < longer_count; ++k)
    hashes[longer[k]] = Fingerprint64(texts[first + longer[k]]);
}

}  // namespace

uint64_t Fingerprint64(std::string_view text) {
  if (text.size() <= 16) {
    char padded[16] = {};
    CopyShort(padded, text.data(), text.size());
    return HashUpTo16(Word(padded), Word(padded + TailOffset(text.size())), text.size());
  }
  return (text.size() <= 64 ? HashUpTo64 : HashLong)(text.data(), text.size());
}

void FingerprintEach(const Strings& texts, int64_t first, int64_t count, uint64_t* hashes) {
  // A whole word is read of each string, which the last few of a borrowed buffer do not have.
  for (; count > 0 && texts.Offset(first + count - 1) + 8 > texts.readable; --count) {
    hashes[count - 1] = Fingerprint64(texts[first + count - 1]);
  }
  for (int64_t done = 0; done < count; done += kBlock) {
    const int block = static_cast<int>(std::min<int64_t>(kBlock, count - done));
    WithBestIsa([&](auto) { HashBlock(texts, first + done, block, hashes + done); });
  }
}

}  // namespace tfops
