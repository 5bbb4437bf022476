// A stable sort of items by their unsigned `key`, in time close to linear for any distribution.
//
// Each level spreads the items over buckets by the leading bits of key - smallest, so a cluster
// gets all the buckets of the next level to itself. Insertion finishes the small buckets.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/bits.h"
#include "base/thread_pool.h"

namespace tfops {

// `spare` has room for `count` items.
template <class Item>
void StableSort(Item* items, Item* spare, int64_t count);

namespace radix {

inline constexpr int64_t kSmallBucket = 24;
inline constexpr int64_t kCacheSized = 1 << 15;

struct KeyRange {
  uint64_t smallest = ~uint64_t{0};
  uint64_t largest = 0;

  void Include(uint64_t low, uint64_t high) {
    smallest = std::min(smallest, low);
    largest = std::max(largest, high);
  }
};

template <class Item>
KeyRange RangeOf(const Item* first, const Item* last) {
  KeyRange range;
  for (; first < last; ++first) range.Include(first->key, first->key);
  return range;
}

// The leading `bits` bits in which the keys of a range differ.
struct Digit {
  Digit(KeyRange range, int bits)
      : smallest(range.smallest),
        shift(std::max(0, BitWidth(range.largest - smallest) - bits)),
        buckets(((range.largest - smallest) >> shift) + 1) {}

  uint64_t operator()(uint64_t key) const { return (key - smallest) >> shift; }

  uint64_t smallest;
  int shift;
  int64_t buckets;
};

// Sorts `from` into `to`, which may be the same.
template <class Item>
void InsertionSort(const Item* from, Item* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const Item item = from[i];
    int64_t place = i;
    for (; place > 0 && to[place - 1].key > item.key; --place) to[place] = to[place - 1];
    to[place] = item;
  }
}

template <class Item>
void SortInCache(Item* items, Item* spare, int64_t count) {
  constexpr int kMostBits = 13;
  const Digit digit(RangeOf(items, items + count), std::min(BitWidth(count) + 1, kMostBits));
  if (digit.buckets == 1) return;

  uint16_t ends[1 << kMostBits];
  std::fill_n(ends, digit.buckets, 0);
  for (int64_t i = 0; i < count; ++i) ++ends[digit(items[i].key)];
  uint16_t fullest = 0;
  for (int64_t bucket = 0, start = 0; bucket < digit.buckets; ++bucket) {
    fullest = std::max(fullest, ends[bucket]);
    start += std::exchange(ends[bucket], start);
  }
  for (int64_t i = 0; i < count; ++i) spare[ends[digit(items[i].key)]++] = items[i];

  if (digit.shift > 0 && fullest > kSmallBucket) {
    for (int64_t bucket = 0, start = 0; bucket < digit.buckets; start = ends[bucket++]) {
      const int64_t size = ends[bucket] - start;
      if (size > kSmallBucket) SortInCache(spare + start, items + start, size);
    }
  }
  InsertionSort(spare, items, count);
}

// Each thread spreads one part of the items, and then takes whole buckets.
template <class Item>
void SortBeyondCache(Item* items, Item* spare, int64_t count) {
  // Few enough buckets for the lines being written to stay in the cache.
  constexpr int kBits = 10;
  const int64_t parts = std::min<int64_t>(count / kCacheSized, ThreadCount());
  const auto start_of = [=](int64_t part) { return items + count * part / parts; };

  std::vector<KeyRange> ranges(parts);
  ParallelFor(parts,
              [&](int64_t part) { ranges[part] = RangeOf(start_of(part), start_of(part + 1)); });
  KeyRange range;
  for (const KeyRange& each : ranges) range.Include(each.smallest, each.largest);
  const Digit digit(range, kBits);
  if (digit.buckets == 1) return;

  std::vector<int64_t> ends(parts << kBits);
  const auto for_each_item = [&](auto act) {
    ParallelFor(parts, [&](int64_t part) {
      const Digit local = digit;
      int64_t* const part_ends = &ends[part << kBits];
      std::for_each(start_of(part), start_of(part + 1),
                    [=](const Item& item) { act(item, part_ends[local(item.key)]); });
    });
  };
  for_each_item([](const Item&, int64_t& size) { ++size; });
  for (int64_t bucket = 0, start = 0; bucket < digit.buckets; ++bucket) {
    for (int64_t part = 0; part < parts; ++part) {
      start += std::exchange(ends[(part << kBits) + bucket], start);
    }
  }
  for_each_item([spare](const Item& item, int64_t& end) { spare[end++] = item; });

  const int64_t* const bucket_ends = &ends[(parts - 1) << kBits];
  ParallelFor(digit.buckets, [&](int64_t bucket) {
    const int64_t begin = bucket == 0 ? 0 : bucket_ends[bucket - 1];
    std::copy(spare + begin, spare + bucket_ends[bucket], items + begin);
    if (digit.shift > 0) StableSort(items + begin, spare + begin, bucket_ends[bucket] - begin);
  });
}

}  // namespace radix

template <class Item>
void StableSort(Item* items, Item* spare, int64_t count) {
  if (count <= radix::kSmallBucket) return radix::InsertionSort(items, items, count);
  if (count <= radix::kCacheSized) return radix::SortInCache(items, spare, count);
  radix::SortBeyondCache(items, spare, count);
}

}  // namespace tfops
