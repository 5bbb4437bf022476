// The ways to walk from a key's home bucket to its slot. What a match means is left to the caller.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/bits.h"
#include "lookup/bucket_array.h"
#include "lookup/record_heap.h"

namespace tfops {

inline constexpr int kFindBlock = 512;
inline constexpr int kPrefetchDistance = 32;

template <class Codec>
struct Probe {
  KeyCode<Codec::kWords> code;
  size_t bucket;
};

// The keys at some positions of a batch, counted from `first`.
template <class Keys>
struct PickedKeys {
  Keys keys;
  int64_t first;
  const uint32_t* positions;

  int64_t Position(int64_t i) const { return first + positions[i]; }
  auto operator[](int64_t i) const { return keys[Position(i)]; }
};

template <class Codec, class Keys>
auto EncodeKey(const Codec& codec, const Keys& keys, int64_t i) {
  return codec.Encode(keys, i);
}

template <class Codec, class Keys>
auto EncodeKey(const Codec& codec, const PickedKeys<Keys>& picked, int64_t i) {
  return codec.Encode(picked.keys, picked.Position(i));
}

// Encodes and hashes keys[i].
template <class Codec, class Keys>
Probe<Codec> HomeProbe(const BucketArray<Codec>& table, const Keys& keys, int64_t i) {
  const auto code = EncodeKey(table.codec, keys, i);
  if (!Codec::kHasLongKeys && TFOPS_UNLIKELY(code.empty())) return {{{1}}, table.count};
  return {code, table.Home(code)};
}

template <class Codec, class Keys>
Probe<Codec> StartProbe(const BucketArray<Codec>& table, const Keys& keys, int64_t i) {
  const Probe<Codec> probe = HomeProbe(table, keys, i);
  Prefetch(table.buckets + probe.bucket);
  return probe;
}

// At a frozen table's load, chance makes a probe of even a fifth this length unthinkable.
template <class Codec>
void CheckProbeLength(const BucketArray<Codec>& table, size_t buckets_probed) {
  if (TFOPS_UNLIKELY(buckets_probed == 1024 && table.from_file)) FailDamagedImage();
}

// Finds the slot that has the probe's code, and whose payload satisfies confirm(payload).
template <class Isa, class Codec, class Confirm>
Position FinishProbe(Isa isa, const BucketArray<Codec>& table, const Probe<Codec>& probe,
                     Confirm confirm) {
  for (size_t b = probe.bucket, probed = 1;; b = table.Next(b), CheckProbeLength(table, ++probed)) {
    const auto& bucket = table.buckets[b];
    for (unsigned matches = MatchSlots(isa, bucket, probe.code); matches != 0;
         matches &= matches - 1) {
      const int slot = __builtin_ctz(matches);
      if (confirm(bucket.payloads[slot])) return {b, slot};
    }
    if (!bucket.full()) return {b, -1};
  }
}

// Calls act(i, probe) for `count` keys in order from keys[first], starting probes well ahead.
template <class Codec, class Keys, class Act>
void ProbeInOrder(const BucketArray<Codec>& table, const Keys& keys, int64_t first, int64_t count,
                  Act act) {
  Probe<Codec> ahead[kPrefetchDistance];
  for (int64_t i = 0; i < std::min<int64_t>(count, kPrefetchDistance); ++i) {
    ahead[i] = StartProbe(table, keys, first + i);
  }
  for (int64_t i = 0; i < count; ++i) {
    Probe<Codec>& probe = ahead[i % kPrefetchDistance];
    act(first + i, probe);
    if (i + kPrefetchDistance < count) {
      probe = StartProbe(table, keys, first + i + kPrefetchDistance);
      Prefetch(table.buckets + probe.bucket + 1);  // Near the load limit, many probes go on.
    }
  }
}

// Probes for at most kFindBlock keys with no branch on whether one hits, misses or must go on.
// try_bucket(i, bucket) returns true for a key that must. Those keys are listed for another
// round, in order, and their next bucket is prefetched meanwhile.
template <class Codec, class Keys, class TryBucket>
void ProbeInRounds(const BucketArray<Codec> table, const Keys keys, int64_t first, int count,
                   Probe<Codec>* probes, TryBucket try_bucket) {
  uint16_t unresolved[kFindBlock];
  int unresolved_count = 0;
  const auto step = [&](int i) {
    auto& bucket = table.buckets[probes[i].bucket];
    const bool goes_on = try_bucket(i, bucket);
    unresolved[unresolved_count] = static_cast<uint16_t>(i);
    unresolved_count += goes_on;
    Prefetch(&bucket + goes_on);
  };

  const int lead = std::min(count, kPrefetchDistance);
  for (int i = 0; i < lead; ++i) probes[i] = StartProbe(table, keys, first + i);
  for (int i = lead; i < count; ++i) {
    probes[i] = StartProbe(table, keys, first + i);
    step(i - lead);
  }
  for (int i = count - lead; i < count; ++i) step(i);

  for (size_t probed = 1; unresolved_count > 0; CheckProbeLength(table, ++probed)) {
    const int round = std::exchange(unresolved_count, 0);
    for (int k = 0; k < round; ++k) {
      const int i = unresolved[k];
      probes[i].bucket = table.Next(probes[i].bucket);
      step(i);
    }
  }
}

}  // namespace tfops
