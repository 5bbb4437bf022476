// Open-addressed map from a key to a 64-bit payload, which value_store.h gives a meaning.
//
// Layout    A BucketStore. A long string's slot holds the offset of a record, | payload | bytes |,
//           in place of the payload.
// Threads   Const methods may overlap; the others run alone. The owning table holds the lock.
// Failure   The constructor, ReserveLongKeys and Resize leave the entries as they were if they
// fail.
//           Upsert and Erase cannot fail.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "base/bits.h"
#include "base/cpu.h"
#include "base/memory.h"
#include "lookup/bucket_store.h"
#include "lookup/bulk_fill.h"
#include "lookup/key_codec.h"
#include "lookup/probing.h"
#include "lookup/record_heap.h"
#include "lookup/regions.h"

namespace tfops {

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
  HashIndex() : store_(Codec{NewSecret()}) { Resize(0, 1); }

  // Uses an image in place, for Find only. Whatever it holds, Find stays within it and ends.
  HashIndex(const IndexImage& image, int64_t size)
      : store_(Codec{image.secret}, image.buckets), size_(size), long_keys_(image.long_keys) {}

  // Only for an index that has never grown with entries in it.
  IndexImage image() const { return {array().codec.secret, store_.image(), long_keys_.image()}; }

  int64_t size() const { return size_; }

  // How many entries fit before the index must grow.
  int64_t capacity() const { return capacity_; }

  // Sizes the buckets so that `entries` fill the share `load` of the slots. An index that fits in
  // cache is kept emptier, because there the speed is worth more than the bytes. A large one that
  // grows has the room at once, but leaves the moving of its entries to the Upserts that follow.
  void Resize(int64_t entries, double load);

  // Removes every entry, and keeps the buckets.
  void Clear() {
    store_.Clear();
    size_ = 0;
    long_keys_ = RecordHeap();
  }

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
    if constexpr (!Codec::kHasLongKeys) {
      if (array().count <= kCacheSizedBuckets) {
        return WithBestIsa(
            [&](auto isa) { FindInCache(isa, keys, first, count, payloads, found); });
      }
    }
    WithBestIsa([&](auto isa) { FindInRounds(isa, keys, first, count, payloads, found); });
  }

  // Calls visit(i, payload&, is_new) for each key in order, adding those that are absent. The
  // caller has made room for `room` new keys.
  template <class Keys, class Visit>
  void Upsert(const Keys& keys, int64_t count, int64_t room, Visit visit) {
    store_.KeepGrowing(count);
    UpsertInOrder(keys, 0, count, size_ + room, visit);
  }

  // As Upsert, but a large batch is shared with the pool. Only equal keys are then visited in
  // order, and by one thread at a time. It may throw before it visits any key.
  template <class Keys, class Visit>
  void UpsertInParallel(const Keys& keys, int64_t count, int64_t room, Visit visit) {
    if (count < kLeastSharedKeys || array().count < kLeastSharedBuckets) {
      return Upsert(keys, count, room, visit);
    }
    Regions regions;
    store_.KeepGrowing(count);
    const int64_t largest_size = size_ + room;
    for (int64_t first = 0; first < count; first += Regions::kMostKeys) {
      const int part = static_cast<int>(std::min<int64_t>(Regions::kMostKeys, count - first));
      if (part < kLeastSharedKeys || size_ + part > largest_size ||
          ManyLong(keys, first, kFindBlock)) {
        UpsertInOrder(keys, first, first + part, largest_size, visit);
      } else {
        UpsertByRegion(keys, first, part, regions, largest_size, visit);
      }
    }
  }

  // Fills an empty index as FillBuckets does, and visits the keys that are left as Upsert does. If
  // this throws, or returns false, only Clear may follow.
  template <class Keys, class Visit>
  bool FillInBulk(const Keys& keys, const Tensor& values, Visit visit) {
    const std::optional<BulkFill> fill = FillBuckets(array(), keys, values);
    if (!fill) return false;
    size_ = fill->added;
    const PickedKeys<Keys> left{keys, 0, fill->left.data()};
    UpsertPicked(left, fill->left.size(), values.size(), visit);
    return true;
  }

  // Removes the keys that are present, calling release(payload) for each.
  template <class Keys, class Release>
  void Erase(const Keys& keys, int64_t count, Release release) {
    LocateEach(keys, 0, count, [&](int64_t, [[maybe_unused]] const Code& code, Position at) {
      if (at.slot < 0) return;
      release(PayloadAt(at));
      if constexpr (Codec::kHasLongKeys) {
        if (Codec::IsLong(code)) {
          long_keys_.Free(buckets()[at.bucket].payloads[at.slot],
                          RecordHeap::ClassOf(RecordBytes(code.words[1])));
        }
      }
      array().Vacate(at);
      --size_;
    });
  }

  // Calls visit(key, payload) for every entry; the key is an int64_t or a string_view.
  template <class Visit>
  void ForEach(Visit visit) const {
    for (size_t b = 0; b <= array().count; ++b) {
      const Line& bucket = buckets()[b];
      for (int slot = 0, used = bucket.used(); slot < used; ++slot) {
        const Code& code = bucket.keys[slot];
        const uint64_t payload = PayloadAt({b, slot});
        if constexpr (Codec::kHasLongKeys) {
          visit(Codec::IsLong(code) ? LongKey(bucket.payloads[slot], code) : Codec::Decode(code),
                payload);
        } else {
          visit(array().codec.Decode(b == array().count ? Code{} : code), payload);
        }
      }
    }
  }

 private:
  using Code = KeyCode<Codec::kWords>;
  using Line = Bucket<Codec::kWords>;

  static constexpr size_t kCacheSizedBuckets = 8192;
  static constexpr double kCacheSizedLoad = 0.45;

  // Below either, sorting the keys costs more than a second thread saves.
  static constexpr int kLeastSharedKeys = 16384;
  static constexpr size_t kLeastSharedBuckets = 32768;

  const BucketArray<Codec>& array() const { return store_.array(); }
  Line* buckets() const { return array().buckets; }

  static size_t RecordBytes(size_t key_length) { return sizeof(uint64_t) + key_length; }

  std::string_view LongKey(uint64_t record, const Code& code) const {
    return long_keys_.Read(record, RecordBytes(code.words[1])).substr(sizeof(uint64_t));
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
  Position Locate(Isa isa, const BucketArray<Codec>& table, const Probe<Codec>& probe,
                  [[maybe_unused]] const Keys& keys, [[maybe_unused]] int64_t i) const {
    return FinishProbe(isa, table, probe, [&]([[maybe_unused]] uint64_t record) {
      if constexpr (Codec::kHasLongKeys) {
        return !Codec::IsLong(probe.code) || LongKey(record, probe.code) == keys[i];
      } else {
        return true;
      }
    });
  }

  // Calls act(i, code, position) for each key in order.
  template <class Keys, class Act>
  void LocateEach(const Keys& keys, int64_t first, int64_t count, Act act) {
    WithBestIsa([&](auto isa) {
      const BucketArray<Codec> table = array();
      ProbeInOrder(table, keys, first, count, [&](int64_t i, const Probe<Codec>& probe) {
        act(i, probe.code, Locate(isa, table, probe, keys, i));
      });
    });
  }

  // ClaimBlock hashes long keys in vain, which costs more than it saves unless they are few.
  template <class Keys>
  static bool ManyLong([[maybe_unused]] const Keys& keys, int64_t first, int count) {
    int long_ones = 0;
    for (int64_t i = first; i < first + count; ++i) {
      if constexpr (Codec::kHasLongKeys) long_ones += keys[i].size() > Codec::kLongestInline;
    }
    return 8 * long_ones > count;
  }

  // Gives each key a slot, but a null payload if it is long, or comes to a bucket outside `own`.
  // Equal keys keep step, so the first is the new one.
  template <class Keys, class Own>
  void ClaimBlock(const Keys& keys, int64_t first, int count, Own own, uint64_t** payloads,
                  bool* is_new) {
    WithBestIsa([&](auto isa) { ClaimInRounds(isa, keys, first, count, own, payloads, is_new); });
  }

  template <class Isa, class Keys, class Own>
  void ClaimInRounds(Isa isa, const Keys& keys, int64_t first, int count, Own own,
                     uint64_t** payloads, bool* is_new) {
    Probe<Codec> probes[kFindBlock];
    ProbeInRounds(array(), keys, first, count, probes, [&](int i, Line& bucket) {
      bool is_left = !own.Has(probes[i].bucket);
      if constexpr (Codec::kHasLongKeys) is_left |= Codec::IsLong(probes[i].code);
      if (TFOPS_UNLIKELY(is_left)) {
        payloads[i] = nullptr;
        is_new[i] = false;
        return false;
      }
      const unsigned matches = MatchSlots(isa, bucket, probes[i].code);
      const unsigned usable = matches | EmptySlots(isa, bucket);
      WriteToFirst(isa, bucket, usable, probes[i].code);
      payloads[i] = &bucket.payloads[__builtin_ctz(usable | 1u << (Line::kSlots - 1))];
      is_new[i] = matches == 0;
      return usable == 0;
    });
  }

  template <class Keys, class Visit>
  void UpsertInOrder(const Keys& keys, int64_t begin, int64_t end, int64_t largest_size,
                     Visit& visit) {
    uint64_t* payloads[kFindBlock];
    bool is_new[kFindBlock];
    for (int64_t first = begin; first < end; first += kFindBlock) {
      const int block = static_cast<int>(std::min<int64_t>(kFindBlock, end - first));
      if (size_ + block > largest_size || ManyLong(keys, first, block)) {
        UpsertOneByOne(keys, first, block, largest_size, visit);
        continue;
      }
      ClaimBlock(keys, first, block, AllBuckets{}, payloads, is_new);
      size_ += std::count(is_new, is_new + block, true);
      for (int i = 0; i < block; ++i) {
        if (Codec::kHasLongKeys && TFOPS_UNLIKELY(payloads[i] == nullptr)) {
          UpsertOneByOne(keys, first + i, 1, largest_size, visit);
        } else {
          visit(first + i, *payloads[i], is_new[i]);
        }
      }
    }
  }

  // Each task keeps to the buckets of one region. The few keys that probe past its end, and the
  // long ones, which need a record, are left to this thread.
  template <class Keys, class Visit>
  void UpsertByRegion(const Keys& keys, int64_t first, int count, Regions& regions,
                      int64_t largest_size, Visit& visit) {
    regions.Sort(array().codec, keys, first, count);
    std::atomic<int64_t> added{0};
    ParallelFor(Regions::kCount, [&](int region) {
      const BucketRange own = {array().HomeOfHash(Regions::FirstHash(region)),
                               array().HomeOfHash(Regions::LastHash(region))};
      regions.Sift(region, [&](uint32_t* positions, int block) {
        const PickedKeys<Keys> picked{keys, first, positions};
        uint64_t* payloads[kFindBlock];
        bool is_new[kFindBlock];
        ClaimBlock(picked, 0, block, own, payloads, is_new);
        added += std::count(is_new, is_new + block, true);
        int left = 0;
        for (int i = 0; i < block; ++i) {
          if (TFOPS_UNLIKELY(payloads[i] == nullptr)) {
            positions[left++] = positions[i];
          } else {
            visit(picked.Position(i), *payloads[i], is_new[i]);
          }
        }
        return left;
      });
    });
    size_ += added;
    for (int region = 0; region < Regions::kCount; ++region) {
      const PickedKeys<Keys> left{keys, first, regions.positions(region)};
      UpsertPicked(left, regions.size(region), largest_size, visit);
    }
  }

  template <class Keys, class Visit>
  void UpsertPicked(const PickedKeys<Keys>& picked, int64_t count, int64_t largest_size,
                    Visit& visit) {
    auto visit_picked = [&](int64_t i, uint64_t& payload, bool is_new) {
      visit(picked.Position(i), payload, is_new);
    };
    UpsertOneByOne(picked, 0, count, largest_size, visit_picked);
  }

  template <class Keys, class Visit>
  void UpsertOneByOne(const Keys& keys, int64_t first, int64_t count, int64_t largest_size,
                      Visit& visit) {
    LocateEach(keys, first, count, [&](int64_t i, const Code& code, Position at) {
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

  // Needs no prefetch, and at this load few keys go past their home, so a branch is cheap.
  template <class Isa, class Keys>
  void FindInCache(Isa isa, const Keys keys, int64_t first, int count, uint64_t* payloads,
                   bool* found) const {
    const BucketArray<Codec> table = array();
    for (int i = 0; i < count; ++i) {
      const Probe<Codec> probe = HomeProbe(table, keys, first + i);
      const Line& bucket = table.buckets[probe.bucket];
      const unsigned matches = MatchSlots(isa, bucket, probe.code);
      const bool goes_on = (matches == 0) & bucket.full();
      payloads[i] = bucket.payloads[__builtin_ctz(matches | 1u << (Line::kSlots - 1))];
      found[i] = matches != 0;
      if (TFOPS_UNLIKELY(goes_on)) {
        const Position at = Locate(isa, table, probe, keys, first + i);
        found[i] = at.slot >= 0;
        if (found[i]) payloads[i] = PayloadAt(at);
      }
    }
  }

  template <class Isa, class Keys>
  void FindInRounds(Isa isa, const Keys& keys, int64_t first, int count, uint64_t* payloads,
                    bool* found) const {
    Probe<Codec> probes[kFindBlock];
    uint64_t last_words = 0;
    ProbeInRounds(array(), keys, first, count, probes, [&](int i, const Line& bucket) {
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
  void ConfirmLongKeys(const Strings& keys, int64_t first, int count, const Probe<Codec>* probes,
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
      Prefetch(long_keys_.At(payloads[i] + RecordBytes(probes[i].code.words[1]) - 1));
    }
    for (int k = 0; k < candidate_count; ++k) {
      const int i = candidates[k];
      if (LongKey(payloads[i], probes[i].code) == keys[first + i]) {
        payloads[i] = Load<uint64_t>(long_keys_.At(payloads[i]));
      } else {
        const Position at = Locate(Portable{}, array(), probes[i], keys, first + i);
        found[i] = at.slot >= 0;
        if (found[i]) {
          payloads[i] = Load<uint64_t>(long_keys_.At(buckets()[at.bucket].payloads[at.slot]));
        }
      }
    }
  }

  BucketStore<Codec> store_;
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
  store_.Resize(count, size_);
  const double limit = count < kCacheSizedBuckets ? kCacheSizedLoad : Codec::kMaxLoad;
  capacity_ = std::max(entries, static_cast<int64_t>(limit * count * Line::kSlots));
}

}  // namespace tfops
