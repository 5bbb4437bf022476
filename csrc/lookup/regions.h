// Sorts a batch of keys by the top bits of their hashes. Each of these regions has its own range of
// an index's buckets, so threads can fill them side by side.
//
// Threads   Sort shares its work with the pool. Sift may overlap for different regions.
// Failure   Only the constructor allocates.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/memory.h"
#include "base/thread_pool.h"
#include "lookup/probing.h"

namespace tfops {

class Regions {
 public:
  // It is fixed, so that where a key ends up does not depend on the thread count.
  static constexpr int kBits = 4;
  static constexpr int kCount = 1 << kBits;

  // Few enough that the keys stay in cache from sorting to probing.
  static constexpr int kMostKeys = 1 << 17;

  static uint64_t FirstHash(int region) { return static_cast<uint64_t>(region) << (64 - kBits); }
  static uint64_t LastHash(int region) { return FirstHash(region) | ~uint64_t{0} >> kBits; }

  // Sorts the positions of `count` keys, counted from keys[first]. Equal keys keep their order.
  template <class Codec, class Keys>
  void Sort(const Codec& codec, const Keys& keys, int64_t first, int count) {
    int places[kMostKeys / kChunk][kCount] = {};
    ParallelRanges(count, kChunk, [&](int64_t begin, int64_t end) {
      Classify(codec, keys, first + begin, end - begin, &regions_[begin], places[begin / kChunk]);
    });
    for (int region = 0, place = 0; region < kCount; ++region) {
      starts_[region] = place;
      for (int* chunk : places) place += std::exchange(chunk[region], place);
      sizes_[region] = place - starts_[region];
    }
    ParallelRanges(count, kChunk, [&](int64_t begin, int64_t end) {
      int next[kCount];
      std::copy_n(places[begin / kChunk], kCount, next);
      ForEachByte(&regions_[begin], end - begin,
                  [&](int i, uint8_t region) { positions_[next[region]++] = begin + i; });
    });
  }

  const uint32_t* positions(int region) const { return &positions_[starts_[region]]; }
  int size(int region) const { return sizes_[region]; }

  // Calls sift(positions, count) for a region's keys in order, at most kFindBlock at a time. It
  // moves those that are to stay in the region to the front, and returns their number.
  template <class Body>
  void Sift(int region, Body sift) {
    uint32_t* const all = &positions_[starts_[region]];
    int kept = 0;
    for (int first = 0, count = sizes_[region]; first < count; first += kFindBlock) {
      const int staying = sift(all + first, std::min(kFindBlock, count - first));
      for (int i = 0; i < staying; ++i) all[kept++] = all[first + i];
    }
    sizes_[region] = kept;
  }

 private:
  static constexpr int kChunk = 4096;

  // Takes copies, which stay in registers while bytes are stored.
  template <class Codec, class Keys>
  static void Classify(const Codec codec, const Keys keys, int64_t first, int count,
                       uint8_t* regions, int* sizes) {
    for (int i = 0; i < count; ++i) {
      regions[i] = static_cast<uint8_t>(codec.Hash(codec.Encode(keys, first + i)) >> (64 - kBits));
    }
    int counted[kCount] = {};
    ForEachByte(regions, count, [&](int, uint8_t region) { ++counted[region]; });
    std::copy_n(counted, kCount, sizes);
  }

  // Loads eight at a time, so that few loads come between the stores that they steer.
  template <class Use>
  static void ForEachByte(const uint8_t* bytes, int count, Use use) {
    int i = 0;
    for (; i + 8 <= count; i += 8) {
      const auto word = Load<uint64_t>(bytes + i);
      for (int k = 0; k < 8; ++k) use(i + k, static_cast<uint8_t>(word >> 8 * k));
    }
    for (; i < count; ++i) use(i, bytes[i]);
  }

  Scratch<uint8_t> regions_{kMostKeys};
  Scratch<uint32_t> positions_{kMostKeys};
  int starts_[kCount];
  int sizes_[kCount];
};

}  // namespace tfops
