// A stable sort of items by their unsigned `key`, in time close to linear for any distribution.
//
// Each level spreads the items over buckets by the leading bits of key - smallest, so a cluster
// gets all the buckets of the next level to itself. Insertion finishes the small buckets.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/bits.h"
#include "base/thread_pool.h"

namespace tfops {

template <class Item>
void InsertionSort(Item* items, int64_t count) {
  for (int64_t i = 1; i < count; ++i) {
    const Item item = items[i];
    int64_t place = i;
    for (; place > 0 && items[place - 1].key > item.key; --place) items[place] = items[place - 1];
    items[place] = item;
  }
}

// `spare` has room for `count` items.
template <class Item>
void StableSort(Item* items, Item* spare, int64_t count) {
  constexpr int64_t kSmallBucket = 24;
  constexpr int kMostBits = 12;
  // Beyond the cache, fewer buckets keep the lines being written to in it.
  constexpr int64_t kCacheSized = 1 << 15;
  constexpr int kBitsBeyondCache = 10;
  if (count <= kSmallBucket) return InsertionSort(items, count);

  uint64_t smallest = items[0].key;
  uint64_t largest = smallest;
  for (int64_t i = 1; i < count; ++i) {
    smallest = std::min(smallest, items[i].key);
    largest = std::max(largest, items[i].key);
  }
  if (smallest == largest) return;
  const int bits =
      count > kCacheSized ? kBitsBeyondCache : std::min(BitWidth(count) + 1, kMostBits);
  const int shift = std::max(0, BitWidth(largest - smallest) - bits);
  const auto bucket_of = [=](const Item& item) { return (item.key - smallest) >> shift; };
  const int64_t buckets = ((largest - smallest) >> shift) + 1;

  int64_t ends[1 << kMostBits];
  std::fill_n(ends, buckets, 0);
  for (int64_t i = 0; i < count; ++i) ++ends[bucket_of(items[i])];
  int64_t fullest = 0;
  for (int64_t bucket = 0, start = 0; bucket < buckets; ++bucket) {
    fullest = std::max(fullest, ends[bucket]);
    start += std::exchange(ends[bucket], start);
  }
  for (int64_t i = 0; i < count; ++i) spare[ends[bucket_of(items[i])]++] = items[i];

  const auto finish = [&](int64_t first, int64_t last) {
    const int64_t begin = first == 0 ? 0 : ends[first - 1];
    const int64_t end = ends[last - 1];
    if (shift > 0 && fullest > kSmallBucket) {
      for (int64_t bucket = first, start = begin; bucket < last; start = ends[bucket++]) {
        const int64_t size = ends[bucket] - start;
        if (size > kSmallBucket) StableSort(spare + start, items + start, size);
      }
    }
    std::copy(spare + begin, spare + end, items + begin);
    if (shift > 0) InsertionSort(items + begin, end - begin);
  };
  if (count > kCacheSized) {
    ParallelRanges(buckets, 4, finish);
  } else {
    finish(0, buckets);
  }
}

}  // namespace tfops
