#include "lookup/distinct_keys.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/gather.h"
#include "lookup/key_index.h"

namespace tfops {
namespace {

constexpr int64_t kSmallestCountedBatch = 1 << 17;
constexpr int64_t kKeysPerStep = 4096;

// Counting is worth its time only if the keys come at least this often, on average.
constexpr int64_t kLeastRepeats = 8;

// Adds one to the payload of each key.
void Tally(const Tensor& keys, KeyIndex& tallies) {
  const int64_t count = keys.size();
  tallies.Change(keys, [&](auto& index, const auto& view) {
    index.ReserveLongKeys(view, count);
    if (index.size() + count > index.capacity()) index.Resize(2 * index.size() + count, 0.6);
    index.Upsert(view, count, count, [](int64_t, uint64_t& tally, bool) { ++tally; });
  });
}

// Chao's estimate, from how many keys a random sample holds once and twice. It errs on the low
// side.
double EstimateDistinct(const Tensor& keys) {
  const auto sample_size = static_cast<int64_t>(4 * std::sqrt(keys.size()));
  const Scratch<int64_t> positions(sample_size);
  std::mt19937_64 random;
  for (int64_t i = 0; i < sample_size; ++i) positions[i] = random() % keys.size();
  KeyIndex tallies(keys.dtype());
  Tally(GatherRows(keys.View({keys.size()}), positions.data(), sample_size, nullptr), tallies);

  double once = 0, twice = 0;
  tallies.ForEach([&](auto, uint64_t tally) {
    once += tally == 1;
    twice += tally == 2;
  });
  return tallies.size() + once * (once - 1) / (2 * (twice + 1));
}

}  // namespace

int64_t BoundDistinctKeys(const Tensor& keys) {
  const int64_t count = keys.size(), most_distinct = count / kLeastRepeats;
  if (count < kSmallestCountedBatch || EstimateDistinct(keys) > most_distinct) return count;
  KeyIndex tallies(keys.dtype());
  for (int64_t first = 0; first < count; first += kKeysPerStep) {
    Tally(keys.View({std::min(kKeysPerStep, count - first)}, first), tallies);
    if (tallies.size() > most_distinct) return count;
  }
  // With a block to spare, HashIndex::Upsert never has to go key by key.
  return tallies.size() + kFindBlock;
}

}  // namespace tfops
