#include "lookup/bulk_fill.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/cpu.h"
#include "base/thread_pool.h"

namespace tfops {
namespace {

// About 256 KB. With a power of two, the regions would compete for the same cache sets.
constexpr size_t kRegionBuckets = 4001;

// Sorting writes to a cache line in every region at once.
constexpr size_t kMostRegions = 2048;

// The keys are cut into stripes, one for each task. Each has its own cell in every region.
constexpr size_t kStripes = 16;

constexpr size_t kBlock = 256;

template <class Codec>
class Filler {
 public:
  Filler(const BucketArray<Codec>& array, DType value_dtype)
      : array_(array),
        value_dtype_(value_dtype),
        regions_(std::clamp<size_t>(array.count / kRegionBuckets, 1, kMostRegions)),
        cell_size_(array.count / regions_ * Line::kSlots / kStripes),
        parked_(kStripes * regions_) {}

  // Returns the positions that it leaves out: odd keys, and repeats that overflow their cell.
  template <class Keys>
  std::vector<uint32_t> Park(size_t stripe, const Keys keys, const Tensor& values) {
    std::vector<Cursor> cursors(regions_ + 1);  // The last has no room, and takes the odd keys.
    for (size_t region = 0; region < regions_; ++region) {
      cursors[region] = {Cell(region, stripe), Cell(region, stripe) + cell_size_};
    }
    std::vector<uint32_t> left;
    const size_t end = values.size() * (stripe + 1) / kStripes;
    for (size_t first = values.size() * stripe / kStripes; first < end; first += kBlock) {
      ParkBlock(keys, values, first, std::min(kBlock, end - first), cursors.data(), left);
    }
    for (size_t region = 0; region < regions_; ++region) {
      parked_[stripe * regions_ + region] = cursors[region].next - Cell(region, stripe);
    }
    return left;
  }

  // Puts the parked pairs in their slots, and returns how many keys that adds.
  std::optional<int64_t> PlaceAll() {
    const size_t regions_per_task = (regions_ + 4 * kStripes - 1) / (4 * kStripes);
    std::vector<std::vector<Pair>> spilled(regions_);
    ParallelRanges(regions_, regions_per_task, [&](size_t begin, size_t end) {
      const Scratch<Pair> pairs(kStripes * cell_size_);
      for (size_t region = begin; region < end; ++region) {
        const size_t count = Unpark(region, pairs.data());
        Place(region, pairs.data(), count, spilled[region]);
      }
    });
    for (const std::vector<Pair>& pairs : spilled) {
      for (const Pair& pair : pairs) PlaceSpilled(pair);
    }
    return has_conflict_ ? std::nullopt : std::optional(added_.load());
  }

 private:
  using Line = Bucket<Codec::kWords>;

  struct Pair {
    KeyCode<Codec::kWords> code;
    uint64_t payload;
  };

  struct Cursor {
    Pair* next;
    Pair* end;
  };

  size_t FirstBucket(size_t region) const { return array_.count * region / regions_; }

  Pair* Cell(size_t region, size_t stripe) const {
    return reinterpret_cast<Pair*>(array_.buckets + FirstBucket(region)) + stripe * cell_size_;
  }

  // Short loops, in which no store has to wait for a hash or for a cache miss to know its address.
  template <class Keys>
  void ParkBlock(const Keys keys, const Tensor& values, size_t first, size_t count, Cursor* cursors,
                 std::vector<uint32_t>& left) const {
    const Codec codec = array_.codec;
    const size_t width = SizeOf(values.dtype()), region_count = regions_;
    const char* value = values.bytes() + first * width;
    Pair pairs[kBlock], unused;
    uint32_t regions[kBlock];
    for (size_t i = 0; i < count; ++i, value += width) {
      const auto code = codec.Encode(keys, first + i);
      bool is_odd = code.empty();
      if constexpr (Codec::kHasLongKeys) is_odd = Codec::IsLong(code);
      const size_t region = static_cast<__uint128_t>(codec.Hash(code)) * region_count >> 64;
      regions[i] = is_odd ? region_count : region;
      for (int word = 0; word < Codec::kWords; ++word) pairs[i].code.words[word] = code.words[word];
      pairs[i].payload = width == 8 ? Load<uint64_t>(value) : LoadPartial(value, width);
    }
    Pair* places[kBlock];
    for (size_t i = 0; i < count; ++i) {
      Cursor& cursor = cursors[regions[i]];
      if (TFOPS_UNLIKELY(cursor.next == cursor.end)) {
        left.push_back(first + i);
        places[i] = &unused;
      } else {
        Prefetch(places[i] = cursor.next++);
      }
    }
    for (size_t i = 0; i < count; ++i) Store(places[i], pairs[i]);
  }

  // Empties the region, which also brings it into cache.
  size_t Unpark(size_t region, Pair* pairs) const {
    size_t count = 0;
    for (size_t stripe = 0; stripe < kStripes; ++stripe) {
      const size_t parked = parked_[stripe * regions_ + region];
      std::memcpy(pairs + count, Cell(region, stripe), parked * sizeof(Pair));
      std::memset(Cell(region, stripe), 0, cell_size_ * sizeof(Pair));
      count += parked;
    }
    return count;
  }

  // Pairs that probe past the region's end go to `spilled`.
  void Place(size_t region, const Pair* pairs, size_t count, std::vector<Pair>& spilled) {
    const size_t begin = FirstBucket(region), length = FirstBucket(region + 1) - begin;
    // Counting on the side tells a key's slot without a wait for its bucket.
    std::vector<uint8_t> fill_counts(length);
    added_ += WithBestIsa([&](auto isa) {
      const BucketArray<Codec> array = array_;
      Line* const buckets = array.buckets + begin;
      uint8_t* const fill = fill_counts.data();
      const size_t limit = length;
      int64_t added = 0;
      for (const Pair* block = pairs; block < pairs + count; block += kBlock) {
        const size_t size = std::min<size_t>(kBlock, pairs + count - block);
        size_t homes[kBlock];
        for (size_t i = 0; i < size; ++i) {
          homes[i] = array.Home(block[i].code) - begin;
          Prefetch(buckets + homes[i]);
        }
        for (size_t i = 0; i < size; ++i) {
          const Pair& pair = block[i];
          for (size_t b = homes[i];; ++b) {
            if (TFOPS_UNLIKELY(b == limit)) {
              spilled.push_back(pair);
              break;
            }
            if (TFOPS_UNLIKELY(IsRepeat(isa, buckets[b], pair))) break;
            if (const int slot = fill[b]; slot < Line::kSlots) {
              fill[b] = slot + 1;
              buckets[b].keys[slot] = pair.code;
              buckets[b].payloads[slot] = pair.payload;
              ++added;
              break;
            }
          }
        }
      }
      return added;
    });
  }

  void PlaceSpilled(const Pair& pair) {
    for (size_t b = array_.Home(pair.code);; b = array_.Next(b)) {
      Line& bucket = array_.buckets[b];
      if (IsRepeat(Portable{}, bucket, pair)) return;
      if (bucket.full()) continue;
      bucket.Add(pair.code, pair.payload);
      ++added_;
      return;
    }
  }

  template <class Isa>
  bool IsRepeat(Isa isa, const Line& bucket, const Pair& pair) {
    const unsigned matches = MatchSlots(isa, bucket, pair.code);
    if (matches == 0) return false;
    const char* const value = reinterpret_cast<const char*>(&pair.payload);
    const bool is_same = bucket.payloads[__builtin_ctz(matches)] == pair.payload;
    if (!is_same || !ElementsEqual(value_dtype_, value, value)) has_conflict_ = true;
    return true;
  }

  const BucketArray<Codec> array_;
  const DType value_dtype_;
  const size_t regions_;
  const size_t cell_size_;        // In pairs.
  std::vector<uint32_t> parked_;  // The number of pairs in each cell.
  std::atomic<int64_t> added_{0};
  std::atomic<bool> has_conflict_{false};
};

}  // namespace

bool SuitsBulkFill(const Tensor& keys) {
  constexpr int64_t kLeastKeys = 1 << 16, kSample = 256;
  if (keys.size() < kLeastKeys || keys.size() > UINT32_MAX) return false;
  int64_t long_ones = 0;
  for (int64_t i = 0; keys.dtype() == DType::kString && i < kSample; ++i) {
    long_ones += keys.strings()[keys.size() / kSample * i].size() > StringCodec::kLongestInline;
  }
  return 3 * long_ones < kSample;
}

template <class Codec, class Keys>
std::optional<BulkFill> FillBuckets(const BucketArray<Codec>& array, Keys keys,
                                    const Tensor& values) {
  Filler<Codec> filler(array, values.dtype());
  std::vector<uint32_t> left[kStripes];
  ParallelFor(kStripes, [&](size_t stripe) { left[stripe] = filler.Park(stripe, keys, values); });
  const std::optional<int64_t> added = filler.PlaceAll();
  if (!added) return std::nullopt;
  BulkFill fill{*added, {}};
  for (const auto& some : left) fill.left.insert(fill.left.end(), some.begin(), some.end());
  return fill;
}

template std::optional<BulkFill> FillBuckets(const BucketArray<IntegerCodec>&, const int32_t*,
                                             const Tensor&);
template std::optional<BulkFill> FillBuckets(const BucketArray<IntegerCodec>&, const int64_t*,
                                             const Tensor&);
template std::optional<BulkFill> FillBuckets(const BucketArray<StringCodec>&, Strings,
                                             const Tensor&);

}  // namespace tfops
