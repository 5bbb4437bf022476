#include "embedding/perfect_hash.h"

#include <numeric>
#include <vector>

#include "base/memory.h"

namespace tfops {
namespace {

constexpr uint32_t kMostTries = 1 << 16;

class Taken {
 public:
  explicit Taken(int64_t size) : words_(size / 64 + 1) {}
  bool Has(uint64_t number) const { return words_[number / 64] >> number % 64 & 1; }
  void Flip(uint64_t number) { words_[number / 64] ^= uint64_t{1} << number % 64; }

 private:
  std::vector<uint64_t> words_;
};

// Takes a number for each hash, or for none.
bool TryPilot(const PerfectHash& function, const uint64_t* hashes, uint32_t count, uint32_t pilot,
              Taken& taken) {
  uint32_t placed = 0;
  for (; placed < count; ++placed) {
    const uint64_t number = function.Number(hashes[placed], pilot);
    if (taken.Has(number)) break;
    taken.Flip(number);
  }
  if (placed == count) return true;
  while (placed > 0) taken.Flip(function.Number(hashes[--placed], pilot));
  return false;
}

}  // namespace

PerfectHash::Outcome PerfectHash::FindPilots(const uint64_t* hashes, uint32_t* pilots) const {
  const int64_t buckets = PilotCount(size);
  std::vector<uint32_t> starts(buckets + 1);
  for (int64_t i = 0; i < size; ++i) ++starts[Bucket(hashes[i])];
  const uint32_t largest = *std::max_element(starts.begin(), starts.end());
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const Scratch<uint64_t> sorted(size);
  for (int64_t i = 0; i < size; ++i) sorted[--starts[Bucket(hashes[i])]] = hashes[i];

  // The fullest buckets go first, while there is most room.
  std::fill_n(pilots, buckets, 0);
  Taken taken(size);
  for (uint32_t count = largest; count > 1; --count) {
    for (int64_t b = 0; b < buckets; ++b) {
      if (starts[b + 1] - starts[b] != count) continue;
      uint64_t* const bucket = &sorted[starts[b]];
      std::sort(bucket, bucket + count);
      if (const uint64_t* equal = std::adjacent_find(bucket, bucket + count);
          equal != bucket + count) {
        const uint64_t* const first = std::find(hashes, hashes + size, *equal);
        return {false, first - hashes, std::find(first + 1, hashes + size, *equal) - hashes};
      }
      uint32_t pilot = 0;
      while (!TryPilot(*this, bucket, count, pilot, taken)) {
        if (++pilot == kMostTries) return {false};
      }
      pilots[b] = pilot;
    }
  }
  uint32_t number = 0;
  for (int64_t b = 0; b < buckets; ++b) {
    if (starts[b + 1] - starts[b] != 1) continue;
    while (taken.Has(number)) ++number;
    pilots[b] = kDirect | number++;
  }
  return {};
}

}  // namespace tfops
