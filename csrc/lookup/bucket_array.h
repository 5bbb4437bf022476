// Where a key lies among the buckets of an index.
//
// Layout    Any number of one-line buckets (bucket.h), probed linearly from hash * count / 2^64.
//           A probe ends at the first bucket that is not full. Erasing moves later keys back, so
//           there are no tombstones. One spare bucket at the end holds the integer key whose
//           code would look like an empty slot. While the array grows (bucket_store.h), the keys
//           with the lower hashes still have the homes that the old count gave them.
// Memory    It is borrowed from the index. Loops copy this view, and so keep it in registers while
//           they store results.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bits.h"
#include "lookup/bucket.h"

namespace tfops {

// With slot -1, the key is absent and `bucket` is where it would go.
struct Position {
  size_t bucket;
  int slot;
};

struct BucketRange {
  size_t begin;
  size_t end;

  bool Has(size_t bucket) const { return bucket - begin < end - begin; }
};

struct AllBuckets {
  bool Has(size_t) const { return true; }
};

template <class Codec>
struct BucketArray {
  using Code = KeyCode<Codec::kWords>;
  using Line = Bucket<Codec::kWords>;

  size_t HomeOfHash(uint64_t hash) const {
    size_t homes = count;
    if (TFOPS_UNLIKELY(old_count != count))
      homes = Select(hash > last_unmoved_hash, count, old_count);
    return static_cast<__uint128_t>(hash) * homes >> 64;
  }

  size_t Home(const Code& code) const { return HomeOfHash(codec.Hash(code)); }

  size_t Next(size_t bucket) const { return bucket + 1 >= count ? 0 : bucket + 1; }

  // A key that probed past a full bucket would be lost once that bucket has a gap, so one such
  // key moves into the gap, which leaves a gap further on.
  void Vacate(Position at) const {
    const auto distance = [&](size_t from, size_t to) {
      return to >= from ? to - from : to + count - from;
    };
    size_t gap = at.bucket;
    bool chain_goes_on = buckets[gap].full();
    buckets[gap].Remove(at.slot);
    for (size_t b = gap; chain_goes_on;) {
      b = Next(b);
      Line& bucket = buckets[b];
      chain_goes_on = bucket.full();
      for (int slot = 0, used = bucket.used(); slot < used; ++slot) {
        if (distance(Home(bucket.keys[slot]), b) < distance(gap, b)) continue;
        buckets[gap].keys[Line::kSlots - 1] = bucket.keys[slot];
        buckets[gap].payloads[Line::kSlots - 1] = bucket.payloads[slot];
        bucket.Remove(slot);
        gap = b;
        break;
      }
    }
  }

  Codec codec;
  Line* buckets = nullptr;
  size_t count = 0;  // Without the spare bucket.
  size_t old_count = 0;
  uint64_t last_unmoved_hash = 0;
  bool from_file = false;  // Then the buckets may hold anything.
};

}  // namespace tfops
