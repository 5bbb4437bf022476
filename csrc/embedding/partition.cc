#include "embedding/partition.h"

#include <algorithm>
#include <numeric>

#include "base/bits.h"
#include "base/error.h"
#include "base/host.h"
#include "base/memory.h"
#include "embedding/key_digest.h"

namespace tfops {
namespace {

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

}  // namespace

Partition PartitionKeys(const Tensor& keys, int64_t shards, bool exactly_once) {
  const KernelScope scope;
  if (shards < 1) FailArgument("there must be at least one shard, but there are ", shards);
  CheckKeyDType(keys);
  const int64_t count = keys.size();
  ReleaseHostFor(count);
  const Scratch<uint64_t> digests(count);
  for (int64_t i = 0; i < count; ++i) digests[i] = KeyDigest(keys, i);
  const auto shard_of = [shards, all = digests.data()](int64_t i) {
    return static_cast<int64_t>(static_cast<__uint128_t>(all[i]) * shards >> 64);
  };

  Tensor places_tensor = Tensor::Allocate(DType::kInt64, keys.shape());
  int64_t* const places = places_tensor.mutable_data<int64_t>();
  int64_t* const heads = places;  // Each is read before its place is written.
  if (exactly_once) {
    FindLastUses(keys, heads);
  } else if (keys.dtype() == DType::kString) {
    FindLaterUses(digests.data(), count, heads,
                  [all = keys.strings()](int64_t a, int64_t b) { return all[a] == all[b]; });
  } else {  // No two integers have the same digest.
    FindLaterUses(digests.data(), count, heads, [](int64_t, int64_t) { return true; });
  }

  std::vector<int64_t> bounds(shards + 1);
  for (int64_t i = 0; i < count; ++i) bounds[shard_of(i) + 1] += heads[i] == i;
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());

  Tensor last_uses = Tensor::Allocate(DType::kInt64, {bounds.back()});
  int64_t* const head_at = last_uses.mutable_data<int64_t>();
  std::vector<int64_t> ends(bounds.begin() + 1, bounds.end());
  for (int64_t i = count - 1; i >= 0; --i) {
    const int64_t head = heads[i];
    const int64_t end = ends[shard_of(i)] -= head == i;
    const int64_t place = Select(head == i, end, places[head]);
    places[i] = place;
    head_at[place] = head;
  }
  Groups groups{PickKeys(keys, head_at, bounds.back()), std::move(places_tensor)};
  return {std::move(groups), std::move(last_uses), std::move(bounds)};
}

}  // namespace tfops
