#include "embedding/partition.h"

#include <algorithm>
#include <bitset>
#include <numeric>
#include <utility>

#include "base/bits.h"
#include "base/error.h"
#include "base/host.h"
#include "base/memory.h"
#include "base/thread_pool.h"
#include "embedding/key_digest.h"

namespace tfops {
namespace {

constexpr int64_t kKeysPerTask = 1 << 15;

// Sets heads[i] to the last position of keys[i].
void FindLastUses(const Tensor& keys, int64_t* heads) {
  const Groups groups = GroupKeys(keys);
  const int64_t* const group_of = groups.places.data<int64_t>();
  const int64_t count = keys.size();
  const Scratch<int64_t> last_use(groups.keys.size());
  for (int64_t i = 0; i < count; ++i) last_use[group_of[i]] = i;
  for (int64_t i = 0; i < count; ++i) heads[i] = last_use[group_of[i]];
}

// Sets heads[i] to a later position of keys[i] that is its own head, or else to i. It remembers one
// position per hash slot and never probes, so colliding keys cost repeats, not time.
template <class SameKey>
void FindLaterUses(const uint64_t* digests, int64_t count, int64_t* heads, SameKey same_key) {
  constexpr int kMostBits = 20;
  constexpr int kAhead = 24;
  const size_t mask = (size_t{1} << std::min(BitWidth(count), kMostBits)) - 1;
  // A position past 2^32 wraps to a wrong one, which the comparisons below refuse.
  std::vector<uint32_t> recent(mask + 1);
  for (int64_t i = count - 1; i >= 0; --i) {
    if (i >= 2 * kAhead) {  // A key needs its slot, and then the digest that the slot names.
      Prefetch(&recent[digests[i - 2 * kAhead] & mask]);
      Prefetch(&digests[recent[digests[i - kAhead] & mask]]);
    }
    uint32_t& slot = recent[digests[i] & mask];
    const int64_t later = slot;
    const bool repeats = (later > i) & (digests[later] == digests[i]) && same_key(i, later);
    slot = heads[i] = Select(repeats, later, i);
  }
}

// Whether looking for repeats would cost more than sending them. The sample is of keys and not of
// positions, so it estimates the number of distinct keys however far apart their uses are.
bool RepeatsAreRare(const uint64_t* digests, int64_t count) {
  constexpr int kSampleBits = 13;
  constexpr double kDistinctShare = 0.92;
  if (count < kKeysPerTask) return false;
  const int skipped_bits = BitWidth(count) - kSampleBits;
  const uint64_t mask = (uint64_t{1} << skipped_bits) - 1;
  std::bitset<32 << kSampleBits> seen;  // So sparse that few keys share a bit.
  for (int64_t i = 0; i < count; ++i) {
    if ((digests[i] & mask) == 0) seen[(digests[i] >> skipped_bits) % seen.size()] = true;
  }
  return (seen.count() << skipped_bits) > kDistinctShare * count;
}

// A head is a position whose key gets listed. Sets heads[i] to the one that stands for keys[i].
void FindHeads(const Tensor& keys, const uint64_t* digests, bool exactly_once, int64_t* heads) {
  const int64_t count = keys.size();
  if (exactly_once) {
    FindLastUses(keys, heads);
  } else if (RepeatsAreRare(digests, count)) {
    std::iota(heads, heads + count, int64_t{0});
  } else if (keys.dtype() == DType::kString) {
    FindLaterUses(digests, count, heads,
                  [all = keys.strings()](int64_t a, int64_t b) { return all[a] == all[b]; });
  } else {  // No two integers have the same digest.
    FindLaterUses(digests, count, heads, [](int64_t, int64_t) { return true; });
  }
}

int64_t ShardOf(uint64_t digest, int64_t shards) {
  return static_cast<__uint128_t>(digest) * shards >> 64;
}

// Turns how many keys each task has for each shard into the place of the first of them, and returns
// the shards' bounds.
std::vector<int64_t> CountsToStarts(std::vector<std::vector<int64_t>>& by_task, int64_t shards) {
  std::vector<int64_t> bounds(shards + 1);
  int64_t total = 0;
  for (int64_t shard = 0; shard < shards; ++shard) {
    for (std::vector<int64_t>& counts : by_task) total += std::exchange(counts[shard], total);
    bounds[shard + 1] = total;
  }
  return bounds;
}

}  // namespace

Partition PartitionKeys(const Tensor& keys, int64_t shards, bool exactly_once) {
  const KernelScope scope;
  if (shards < 1) FailArgument("there must be at least one shard, but there are ", shards);
  CheckKeyDType(keys);
  const int64_t count = keys.size();
  ReleaseHostFor(count);
  const int64_t grain = std::max(kKeysPerTask, shards);  // Each task has a counter for each shard.
  const Scratch<uint64_t> scratch(count);
  uint64_t* const digests = scratch.data();
  ParallelRanges(count, grain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) digests[i] = KeyDigest(keys, i);
  });

  Tensor places_tensor = Tensor::Allocate(DType::kInt64, keys.shape());
  int64_t* const places = places_tensor.mutable_data<int64_t>();
  int64_t* const heads = places;  // Each is read before its place is written.
  FindHeads(keys, digests, exactly_once, heads);

  std::vector<std::vector<int64_t>> by_task((count + grain - 1) / grain);
  ParallelRanges(count, grain, [=, &by_task](int64_t begin, int64_t end) {
    std::vector<int64_t> counts(shards);
    for (int64_t i = begin; i < end; ++i) counts[ShardOf(digests[i], shards)] += heads[i] == i;
    by_task[begin / grain] = std::move(counts);
  });
  std::vector<int64_t> bounds = CountsToStarts(by_task, shards);

  Tensor last_uses = Tensor::Allocate(DType::kInt64, {bounds.back()});
  int64_t* const head_at = last_uses.mutable_data<int64_t>();
  uint64_t* const place_of_head = digests;  // Likewise.
  ParallelRanges(count, grain, [=, &by_task](int64_t begin, int64_t end) {
    std::vector<int64_t> next = by_task[begin / grain];  // A copy, which no other thread is near.
    for (int64_t i = begin; i < end; ++i) {
      if (heads[i] != i) continue;
      const int64_t place = next[ShardOf(digests[i], shards)]++;
      place_of_head[i] = place;
      head_at[place] = i;
    }
  });
  ParallelRanges(count, grain, [=](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) places[i] = place_of_head[heads[i]];
  });
  Groups groups{PickKeys(keys, head_at, bounds.back()), std::move(places_tensor)};
  return {std::move(groups), std::move(last_uses), std::move(bounds)};
}

}  // namespace tfops
