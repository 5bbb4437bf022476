// A stable sort of items by a `key` under 2^63, in time close to linear for any distribution.
//
// Each level spreads the items over buckets by the leading bits of key - smallest, so a cluster
// gets all the buckets of the next level to itself. Insertion finishes the small buckets.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/bits.h"
#include "base/cpu.h"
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

// Writes the items of `source` to `to` in buckets, each thread taking one part of them.
class Spread {
 public:
  // source(i) gives item i. Keys from `cutoff` on are left out. The source may be memory that
  // another thread rewrites: then `to` stays within bounds, and is_whole() may be false.
  template <class Source, class Item>
  Spread(Source source, int64_t count, uint64_t cutoff, Item* to) {
    const int64_t parts = std::clamp<int64_t>(count / kCacheSized, 1, ThreadCount());
    const auto start_of = [=](int64_t part) { return count * part / parts; };
    const KeyRange range = RangeInParts(source, parts, start_of, cutoff);
    if (range.smallest > range.largest) return;

    const Digit digit(range, kBits);
    std::vector<int64_t> cursors(parts * kStride);
    const auto for_each_item = [&](auto act) {
      ParallelFor(parts, [&](int64_t part) {
        const auto each = [=, own = &cursors[part * kStride]](int64_t i, int64_t end) {
          for (const uint64_t span = range.largest - range.smallest; i < end; ++i) {
            const Item item = source(i);
            const bool is_kept = item.key - digit.smallest <= span;
            act(item, own[Select(is_kept, digit(item.key), digit.buckets)]);
          }
        };
        WithBestIsa([&](auto) { each(start_of(part), start_of(part + 1)); });
      });
    };
    for_each_item([](const Item&, int64_t& size) { ++size; });
    std::vector<int64_t> expected(cursors.size());
    for (int64_t bucket = 0, start = 0; bucket <= digit.buckets; ++bucket) {
      if (bucket > 0) starts_.push_back(start);
      for (int64_t at = bucket; at < parts * kStride; at += kStride) {
        expected[at] = start += std::exchange(cursors[at], start);
      }
    }
    for_each_item([to, last = count - 1](const Item& item, int64_t& cursor) {
      Item* const place = to + std::min(cursor++, last);
      *place = item;
      Prefetch(reinterpret_cast<char*>(place) + 64);  // The hardware cannot follow so many streams.
    });
    is_whole_ = cursors == expected;
    is_sorted_ = digit.shift == 0;
  }

  int64_t kept() const { return starts_.back(); }
  bool is_whole() const { return is_whole_; }
  bool saw_top_bit() const { return saw_top_bit_; }

  // Calls sort(begin, size) on the pool, for each bucket that needs it.
  template <class Sort>
  void SortBuckets(Sort sort) const {
    if (is_sorted_) return;
    ParallelFor(starts_.size() - 1, [&](int64_t bucket) {
      sort(starts_[bucket], starts_[bucket + 1] - starts_[bucket]);
    });
  }

 private:
  // Few enough buckets for the lines being written to stay in the cache.
  static constexpr int kBits = 10;
  static constexpr int64_t kStride = (1 << kBits) + 16;

  template <class Source, class StartOf>
  KeyRange RangeInParts(Source source, int64_t parts, StartOf start_of, uint64_t cutoff) {
    std::vector<KeyRange> ranges(parts);
    std::atomic<uint64_t> bits{0};
    ParallelFor(parts, [&](int64_t part) {
      KeyRange range;
      uint64_t own_bits = 0;
      for (int64_t i = start_of(part), end = start_of(part + 1); i < end; ++i) {
        const uint64_t key = source(i).key;
        range.Include(key, Select(key < cutoff, key, 0));
        own_bits |= key;
      }
      ranges[part] = range;
      bits |= own_bits;
    });
    saw_top_bit_ = bits >> 63;
    KeyRange range;
    for (const KeyRange& each : ranges) range.Include(each.smallest, each.largest);
    return range.smallest < cutoff ? range : KeyRange{};
  }

  std::vector<int64_t> starts_ = {0};
  bool is_whole_ = true;
  bool is_sorted_ = true;
  bool saw_top_bit_ = false;
};

template <class Item>
void SortBeyondCache(Item* items, Item* spare, int64_t count) {
  const Spread spread([=](int64_t i) { return items[i]; }, count, uint64_t{1} << 63, spare);
  spread.SortBuckets(
      [=](int64_t begin, int64_t size) { StableSort(spare + begin, items + begin, size); });
  ParallelRanges(count, kCacheSized, [=](int64_t begin, int64_t end) {
    std::copy(spare + begin, spare + end, items + begin);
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
