// Open-addressed map from a key to a 64-bit payload, which value_store.h gives a meaning.
//
// Layout    Any number of one-line buckets (bucket.h), probed linearly from hash * count / 2^64.
//           A probe ends at the first bucket that is not full. Erasing moves later keys back, so
//           there are no tombstones. One spare bucket at the end holds the integer key whose
//           code would look like an empty slot. A long string's slot holds the offset of a
//           record, | payload | bytes |, in place of the payload.
// Threads   Const methods may overlap; the others run alone. The owning table holds the lock.
// Failure   Only the constructor, Reserve and Resize allocate, and they leave the entries as they
//           were if they fail.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "base/bits.h"
#include "base/cpu.h"
#include "base/host.h"
#include "base/memory.h"
#include "lookup/bucket.h"
#include "lookup/key_codec.h"
#include "lookup/record_heap.h"

namespace tfops {

inline constexpr int kFindBlock = 512;

// The memory of an index, for a file to hold.
struct IndexImage {
  Secret secret;
  std::string_view buckets;
  std::string_view long_keys;
};

// `Keys` is whatever Codec::Encode takes: a pointer to integers, or Strings.
template <class Codec>
class HashIndex {
 public:
  HashIndex() : codec_{NewSecret()} { Resize(0, 1); }

  // Uses an image in place, for Find only. Whatever it holds, Find stays within it and ends.
  HashIndex(const IndexImage& image, int64_t size)
      : codec_{image.secret},
        lines_(Pages::Borrow(image.buckets)),
        bucket_count_(image.buckets.size() / sizeof(Line) - 1),
        size_(size),
        long_keys_(image.long_keys) {
    const bool aligned =
        (reinterpret_cast<uintptr_t>(buckets()) | lines_.size()) % sizeof(Line) == 0;
    if (!aligned || lines_.size() < 2 * sizeof(Line)) FailDamagedImage();
  }

  IndexImage image() const {
    return {codec_.secret, {lines_.data(), lines_.size()}, long_keys_.image()};
  }

  int64_t size() const { return size_; }

  // How many entries fit before the index must grow.
  int64_t capacity() const { return capacity_; }

  // Rebuilds the buckets so that `entries` fill the share `load` of the slots. An index that fits
  // in cache is kept emptier, because there the speed is worth more than the bytes.
  void Resize(int64_t entries, double load);

  // Makes room for the bytes of the long strings among `keys`.
  template <class Keys>
  void ReserveLongKeys(const Keys& keys, int64_t count) {
    if constexpr (Codec::kHasLongKeys) {
      long_keys_.ReserveEach(count, [&](int64_t i) {
        return keys[i].size() > Codec::kLongestInline ? RecordBytes(keys[i].size()) : 0;
      });
    }
  }

  // Looks up at most kFindBlock keys, from keys[first]. A missing key's payload is arbitrary.
  template <class Keys>
  void Find(const Keys& keys, int64_t first, int count, uint64_t* payloads, bool* found) const {
    WithBestIsa([&](auto isa) { FindBlock(isa, keys, first, count, payloads, found); });
  }

  // Calls visit(i, payload&, is_new) for each key in order, adding those that are absent. The
  // caller has made room for `room` new keys.
  template <class Keys, class Visit>
  void Upsert(const Keys& keys, int64_t count, int64_t room, Visit visit) {
    const int64_t largest_size = size_ + room;
    uint64_t* payloads[kFindBlock];
    bool is_new[kFindBlock];
    for (int64_t first = 0; first < count; first += kFindBlock) {
      const int block = static_cast<int>(std::min<int64_t>(kFindBlock, count - first));
      if (size_ + block > largest_size || AnyLong(keys, first, block)) {
        UpsertOneByOne(keys, first, block, largest_size, visit);
        continue;
      }
      WithBestIsa([&](auto isa) { ClaimBlock(isa, keys, first, block, payloads, is_new); });
      size_ += std::count(is_new, is_new + block, true);
      for (int i = 0; i < block; ++i) visit(first + i, *payloads[i], is_new[i]);
    }
  }

  // Removes the keys that are present, calling release(payload) for each.
  template <class Keys, class Release>
  void Erase(const Keys& keys, int64_t count, Release release) {
    ProbeEach(keys, 0, count, [&](int64_t, [[maybe_unused]] const Code& code, Position at) {
      if (at.slot < 0) return;
      release(PayloadAt(at));
      if constexpr (Codec::kHasLongKeys) {
        if (Codec::IsLong(code)) {
          long_keys_.Free(buckets()[at.bucket].payloads[at.slot],
                          RecordHeap::ClassOf(RecordBytes(code.words[1])));
        }
      }
      Vacate(at);
      --size_;
    });
  }

  // Calls visit(key, payload) for every entry; the key is an int64_t or a string_view.
  template <class Visit>
  void ForEach(Visit visit) const {
    for (size_t b = 0; b <= bucket_count_; ++b) {
      const Line& bucket = buckets()[b];
      for (int slot = 0, used = bucket.used(); slot < used; ++slot) {
        const Code& code = bucket.keys[slot];
        const uint64_t payload = PayloadAt({b, slot});
        if constexpr (Codec::kHasLongKeys) {
          visit(Codec::IsLong(code) ? LongKey(bucket.payloads[slot], code) : Codec::Decode(code),
                payload);
        } else {
          visit(codec_.Decode(b == bucket_count_ ? Code{} : code), payload);
        }
      }
    }
  }

 private:
  using Code = KeyCode<Codec::kWords>;
  using Line = Bucket<Codec::kWords>;

  static constexpr int kPrefetchDistance = 32;
  static constexpr size_t kCacheSizedBuckets = 8192;
  static constexpr double kCacheSizedLoad = 0.45;

  struct Probe {
    Code code;
    size_t bucket;
  };

  // With slot -1, the key is absent and `bucket` is where it would go.
  struct Position {
    size_t bucket;
    int slot;
  };

  // What a probe needs, by value, so that loops keep it in registers while they store results.
  struct Layout {
    Codec codec;
    Line* buckets;
    size_t count;

    size_t Home(const Code& code) const {
      return static_cast<__uint128_t>(codec.Hash(code)) * count >> 64;
    }

    size_t Next(size_t bucket) const { return bucket + 1 >= count ? 0 : bucket + 1; }

    template <class Keys>
    Probe Start(const Keys& keys, int64_t i) const {
      const Code code = codec.Encode(keys, i);
      if (!Codec::kHasLongKeys && TFOPS_UNLIKELY(code.empty())) return {{{1}}, count};
      const size_t home = Home(code);
      Prefetch(buckets + home);
      return {code, home};
    }
  };

  Line* buckets() const { return reinterpret_cast<Line*>(lines_.data()); }
  Layout layout() const { return {codec_, buckets(), bucket_count_}; }

  static size_t RecordBytes(size_t key_length) { return sizeof(uint64_t) + key_length; }

  std::string_view LongKey(uint64_t record, const Code& code) const {
    return long_keys_.Read(record, RecordBytes(code.words[1])).substr(sizeof(uint64_t));
  }

  // At a frozen table's load, chance makes a probe of even a fifth this length unthinkable.
  void CheckProbeLength(size_t buckets_probed) const {
    if (TFOPS_UNLIKELY(buckets_probed == 1024 && lines_.borrowed())) FailDamagedImage();
  }

  uint64_t StoreLongKey(std::string_view key) {
    const uint64_t record = long_keys_.Allocate(RecordHeap::ClassOf(RecordBytes(key.size())));
    std::memcpy(long_keys_.At(record) + sizeof(uint64_t), key.data(), key.size());
    return record;
  }

  uint64_t& PayloadAt(Position at) const {
    Line& bucket = buckets()[at.bucket];
    if constexpr (Codec::kHasLongKeys) {
      if (Codec::IsLong(bucket.keys[at.slot])) {
        return *reinterpret_cast<uint64_t*>(long_keys_.At(bucket.payloads[at.slot]));
      }
    }
    return bucket.payloads[at.slot];
  }

  template <class Isa, class Keys>
  Position Locate(Isa isa, const Layout& table, const Probe& probe,
                  [[maybe_unused]] const Keys& keys, [[maybe_unused]] int64_t i) const {
    for (size_t b = probe.bucket, probed = 1;; b = table.Next(b), CheckProbeLength(++probed)) {
      const Line& bucket = table.buckets[b];
      for (unsigned matches = MatchSlots(isa, bucket, probe.code); matches != 0;
           matches &= matches - 1) {
        const int slot = __builtin_ctz(matches);
        if constexpr (Codec::kHasLongKeys) {
          if (Codec::IsLong(probe.code) && LongKey(bucket.payloads[slot], probe.code) != keys[i]) {
            continue;
          }
        }
        return {b, slot};
      }
      if (!bucket.full()) return {b, -1};
    }
  }

  // Calls act(i, code, position) for each key in order, hashing and prefetching well ahead.
  template <class Keys, class Act>
  void ProbeEach(const Keys& keys, int64_t first, int64_t count, Act act) {
    WithBestIsa([&](auto isa) {
      const Layout table = layout();
      Probe ahead[kPrefetchDistance];
      for (int64_t i = 0; i < std::min<int64_t>(count, kPrefetchDistance); ++i) {
        ahead[i] = table.Start(keys, first + i);
      }
      for (int64_t i = 0; i < count; ++i) {
        Probe& probe = ahead[i % kPrefetchDistance];
        act(first + i, probe.code, Locate(isa, table, probe, keys, first + i));
        if (i + kPrefetchDistance < count) {
          probe = table.Start(keys, first + i + kPrefetchDistance);
          Prefetch(table.buckets + probe.bucket + 1);  // Near the load limit, many probes go on.
        }
      }
    });
  }

  // Probes for a block of keys with no branch on whether one hits, misses or must go on.
  // try_bucket(i, bucket) returns true for a key that must. Those keys are listed for another
  // round, in order, and their next bucket is prefetched meanwhile.
  template <class Keys, class TryBucket>
  void ProbeInRounds(const Keys keys, int64_t first, int count, Probe* probes,
                     TryBucket try_bucket) const {
    const Layout table = layout();
    uint16_t unresolved[kFindBlock];
    int unresolved_count = 0;
    const auto step = [&](int i) {
      Line& bucket = table.buckets[probes[i].bucket];
      const bool goes_on = try_bucket(i, bucket);
      unresolved[unresolved_count] = static_cast<uint16_t>(i);
      unresolved_count += goes_on;
      Prefetch(&bucket + goes_on);
    };

    const int lead = std::min(count, kPrefetchDistance);
    for (int i = 0; i < lead; ++i) probes[i] = table.Start(keys, first + i);
    for (int i = lead; i < count; ++i) {
      probes[i] = table.Start(keys, first + i);
      step(i - lead);
    }
    for (int i = count - lead; i < count; ++i) step(i);

    for (size_t probed = 1; unresolved_count > 0; CheckProbeLength(++probed)) {
      const int round = std::exchange(unresolved_count, 0);
      for (int k = 0; k < round; ++k) {
        const int i = unresolved[k];
        probes[i].bucket = table.Next(probes[i].bucket);
        step(i);
      }
    }
  }

  template <class Keys>
  static bool AnyLong([[maybe_unused]] const Keys& keys, int64_t first, int count) {
    bool any = false;
    for (int64_t i = first; i < first + count; ++i) {
      if constexpr (Codec::kHasLongKeys) any |= keys[i].size() > Codec::kLongestInline;
    }
    return any;
  }

  // Gives each key a slot, none of them long. Equal keys keep step, so the first is the new one.
  template <class Isa, class Keys>
  void ClaimBlock(Isa isa, const Keys& keys, int64_t first, int count, uint64_t** payloads,
                  bool* is_new) {
    Probe probes[kFindBlock];
    ProbeInRounds(keys, first, count, probes, [&](int i, Line& bucket) {
      const unsigned matches = MatchSlots(isa, bucket, probes[i].code);
      const unsigned usable = matches | EmptySlots(isa, bucket);
      const int slot = __builtin_ctz(usable | 1u << (Line::kSlots - 1));
      const auto address = [](Code& code) { return reinterpret_cast<uintptr_t>(&code); };
      *reinterpret_cast<Code*>(Select(usable != 0, address(bucket.keys[slot]),
                                      address(probes[i].code))) = probes[i].code;
      payloads[i] = &bucket.payloads[slot];
      is_new[i] = matches == 0;
      return usable == 0;
    });
  }

  template <class Keys, class Visit>
  void UpsertOneByOne(const Keys& keys, int64_t first, int count, int64_t largest_size,
                      Visit& visit) {
    ProbeEach(keys, first, count, [&](int64_t i, const Code& code, Position at) {
      if (at.slot >= 0) return visit(i, PayloadAt(at), false);
      if (TFOPS_UNLIKELY(size_ == largest_size)) return;  // Another thread rewrites the keys.
      Line& bucket = buckets()[at.bucket];
      at.slot = bucket.used();
      bucket.keys[at.slot] = code;
      if constexpr (Codec::kHasLongKeys) {
        if (Codec::IsLong(code)) bucket.payloads[at.slot] = StoreLongKey(keys[i]);
      }
      ++size_;
      visit(i, PayloadAt(at), true);
    });
  }

  template <class Isa, class Keys>
  void FindBlock(Isa isa, const Keys& keys, int64_t first, int count, uint64_t* payloads,
                 bool* found) const {
    Probe probes[kFindBlock];
    uint64_t last_words = 0;
    ProbeInRounds(keys, first, count, probes, [&](int i, const Line& bucket) {
      const unsigned matches = MatchSlots(isa, bucket, probes[i].code);
      payloads[i] = bucket.payloads[__builtin_ctz(matches | 1u << (Line::kSlots - 1))];
      found[i] = matches != 0;
      last_words |= probes[i].code.words[Codec::kWords - 1];
      return (matches == 0) & bucket.full();
    });
    if constexpr (Codec::kHasLongKeys) {
      if ((last_words & Codec::kLongTag) == Codec::kLongTag) {
        ConfirmLongKeys(keys, first, count, probes, payloads, found);
      }
    }
  }

  // So far a long key has matched by hash and length only, and its payload is a record's offset.
  void ConfirmLongKeys(const Strings& keys, int64_t first, int count, const Probe* probes,
                       uint64_t* payloads, bool* found) const {
    uint16_t candidates[kFindBlock];
    int candidate_count = 0;
    for (int i = 0; i < count; ++i) {
      candidates[candidate_count] = static_cast<uint16_t>(i);
      candidate_count += found[i] & Codec::IsLong(probes[i].code);
    }
    for (int k = 0; k < candidate_count; ++k) {
      const int i = candidates[k];
      Prefetch(long_keys_.At(payloads[i]));
      Prefetch(long_keys_.At(payloads[i]) + RecordBytes(probes[i].code.words[1]) - 1);
    }
    for (int k = 0; k < candidate_count; ++k) {
      const int i = candidates[k];
      if (LongKey(payloads[i], probes[i].code) == keys[first + i]) {
        payloads[i] = Load<uint64_t>(long_keys_.At(payloads[i]));
      } else {
        const Position at = Locate(Portable{}, layout(), probes[i], keys, first + i);
        found[i] = at.slot >= 0;
        if (found[i]) {
          payloads[i] = Load<uint64_t>(long_keys_.At(buckets()[at.bucket].payloads[at.slot]));
        }
      }
    }
  }

  static void RemoveSlot(Line& bucket, int slot) {
    const int last = bucket.used() - 1;
    bucket.keys[slot] = bucket.keys[last];
    bucket.payloads[slot] = bucket.payloads[last];
    bucket.keys[last] = Code{};
    bucket.payloads[last] = 0;
  }

  // A key that probed past a full bucket would be lost once that bucket has a gap, so one such
  // key moves into the gap, which leaves a gap further on.
  void Vacate(Position at) {
    const Layout table = layout();
    const auto distance = [&](size_t from, size_t to) {
      return to >= from ? to - from : to + table.count - from;
    };
    size_t gap = at.bucket;
    bool chain_goes_on = table.buckets[gap].full();
    RemoveSlot(table.buckets[gap], at.slot);
    for (size_t b = gap; chain_goes_on;) {
      b = table.Next(b);
      Line& bucket = table.buckets[b];
      chain_goes_on = bucket.full();
      for (int slot = 0, used = bucket.used(); slot < used; ++slot) {
        if (distance(table.Home(bucket.keys[slot]), b) < distance(gap, b)) continue;
        table.buckets[gap].keys[Line::kSlots - 1] = bucket.keys[slot];
        table.buckets[gap].payloads[Line::kSlots - 1] = bucket.payloads[slot];
        RemoveSlot(bucket, slot);
        gap = b;
        break;
      }
    }
  }

  Codec codec_;
  Pages lines_;
  size_t bucket_count_ = 0;
  int64_t size_ = 0;
  int64_t capacity_ = 0;
  RecordHeap long_keys_;
};

template <class Codec>
void HashIndex<Codec>::Resize(int64_t entries, double load) {
  const auto buckets_at = [&](double share) {
    return static_cast<size_t>(entries / (share * Line::kSlots)) + 2;
  };
  const size_t count =
      std::max(buckets_at(load),
               std::min(kCacheSizedBuckets, buckets_at(load * kCacheSizedLoad / Codec::kMaxLoad)));
  ReleaseHostFor(size_);
  Pages lines(CheckedBytes(count + 1, sizeof(Line)));
  const Layout table{codec_, reinterpret_cast<Line*>(lines.data()), count};

  if (size_ > 0) {
    // Homes keep their order, so this reads and writes memory in sequence. Counting the fill on
    // the side spares each key a wait for the previous one's store.
    Pages fill_counts(count);
    auto* const fill = reinterpret_cast<uint8_t*>(fill_counts.data());
    const Line* const old_buckets = buckets();
    constexpr size_t kBlock = 64;
    for (size_t first = 0; first < bucket_count_; first += kBlock) {
      Code codes[kBlock * Line::kSlots];
      uint64_t payloads[kBlock * Line::kSlots];
      int gathered = 0;
      for (size_t b = first; b < std::min(first + kBlock, bucket_count_); ++b) {
        std::memcpy(codes + gathered, old_buckets[b].keys, sizeof(Line::keys));
        std::memcpy(payloads + gathered, old_buckets[b].payloads, sizeof(Line::payloads));
        gathered += old_buckets[b].used();
      }
      for (int i = 0; i < gathered; ++i) {
        size_t b = table.Home(codes[i]);
        while (fill[b] == Line::kSlots) b = table.Next(b);
        const int slot = fill[b]++;
        table.buckets[b].keys[slot] = codes[i];
        table.buckets[b].payloads[slot] = payloads[i];
      }
    }
    table.buckets[count] = old_buckets[bucket_count_];
  }
  lines_ = std::move(lines);
  bucket_count_ = count;
  const double limit = count < kCacheSizedBuckets ? kCacheSizedLoad : Codec::kMaxLoad;
  capacity_ = std::max(entries, static_cast<int64_t>(limit * count * Line::kSlots));
}

}  // namespace tfops
