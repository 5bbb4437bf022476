// Where a key lies among the buckets of an index, and how keys move.
//
// Layout    Any number of one-line buckets (bucket.h), probed linearly from hash * count / 2^64.
//           A probe ends at the first bucket that is not full. Erasing moves later keys back, so
//           there are no tombstones. One spare bucket at the end holds the integer key whose
//           code would look like an empty slot.
// Memory    It is borrowed from the index. Loops copy this view, and so keep it in registers while
//           they store results.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "base/memory.h"
#include "lookup/bucket.h"

namespace tfops {

// With slot -1, the key is absent and `bucket` is where it would go.
struct Position {
  size_t bucket;
  int slot;
};

template <class Codec>
struct BucketArray {
  using Code = KeyCode<Codec::kWords>;
  using Line = Bucket<Codec::kWords>;

  size_t Home(const Code& code) const {
    return static_cast<__uint128_t>(codec.Hash(code)) * count >> 64;
  }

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
  Line* buckets;
  size_t count;    // Without the spare bucket.
  bool from_file;  // Then the buckets may hold anything.
};

// `to` is empty, and has room and the same codec. Homes keep their order, so this reads and writes
// memory in sequence. That lets it give back `from_pages` as it goes, for the system to hand to
// `to`: a table grows without being held twice. Nothing is lost if it throws.
template <class Codec>
void MoveEntries(const BucketArray<Codec> from, Pages& from_pages, const BucketArray<Codec> to) {
  using Line = Bucket<Codec::kWords>;
  // Counting the fill on the side spares each key a wait for the previous one's store.
  Pages fill_counts(to.count);
  auto* const fill = reinterpret_cast<uint8_t*>(fill_counts.data());
  constexpr size_t kBlock = 64;
  constexpr size_t kDiscardBytes = size_t{4} << 20;
  for (size_t first = 0; first < from.count; first += kBlock) {
    const size_t moved_bytes = first * sizeof(Line);
    if (first > 0 && moved_bytes % kDiscardBytes == 0) {
      from_pages.Discard(moved_bytes - kDiscardBytes, kDiscardBytes);
    }
    KeyCode<Codec::kWords> codes[kBlock * Line::kSlots];
    uint64_t payloads[kBlock * Line::kSlots];
    int gathered = 0;
    for (size_t b = first; b < std::min(first + kBlock, from.count); ++b) {
      std::memcpy(codes + gathered, from.buckets[b].keys, sizeof(Line::keys));
      std::memcpy(payloads + gathered, from.buckets[b].payloads, sizeof(Line::payloads));
      gathered += from.buckets[b].used();
    }
    for (int i = 0; i < gathered; ++i) {
      size_t b = to.Home(codes[i]);
      while (fill[b] == Line::kSlots) b = to.Next(b);
      const int slot = fill[b]++;
      to.buckets[b].keys[slot] = codes[i];
      to.buckets[b].payloads[slot] = payloads[i];
    }
  }
  to.buckets[to.count] = from.buckets[from.count];
}

}  // namespace tfops
