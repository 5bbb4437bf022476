// Open-addressed map from a key to a 64-bit payload, which value_store.h gives a meaning.
//
// Layout    A BucketArray. A long string's slot holds the offset of a record, | payload | bytes |,
//           in place of the payload.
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
#include "lookup/bucket_array.h"
#include "lookup/key_codec.h"
#include "lookup/probing.h"
#include "lookup/record_heap.h"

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

  // Removes every entry, and keeps the buckets.
  void Clear() {
    std::memset(lines_.data(), 0, lines_.size());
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
      if (bucket_count_ <= kCacheSizedBuckets) {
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
    const int64_t largest_size = size_ + room;
    uint64_t* payloads[kFindBlock];
    bool is_new[kFindBlock];
    for (int64_t first = 0; first < count; first += kFindBlock) {
      const int block = static_cast<int>(std::min<int64_t>(kFindBlock, count - first));
      if (size_ + block > largest_size || ManyLong(keys, first, block)) {
        UpsertOneByOne(keys, first, block, largest_size, visit);
        continue;
      }
      WithBestIsa([&](auto isa) { ClaimBlock(isa, keys, first, block, payloads, is_new); });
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

  static constexpr size_t kCacheSizedBuckets = 8192;
  static constexpr double kCacheSizedLoad = 0.45;

  Line* buckets() const { return reinterpret_cast<Line*>(lines_.data()); }
  BucketArray<Codec> array() const { return {codec_, buckets(), bucket_count_, lines_.borrowed()}; }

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

  // Gives each key a slot, but a long one a null payload. Equal keys keep step, so the first is
  // the new one.
  template <class Isa, class Keys>
  void ClaimBlock(Isa isa, const Keys& keys, int64_t first, int count, uint64_t** payloads,
                  bool* is_new) {
    Probe<Codec> probes[kFindBlock];
    ProbeInRounds(array(), keys, first, count, probes, [&](int i, Line& bucket) {
      if constexpr (Codec::kHasLongKeys) {
        if (TFOPS_UNLIKELY(Codec::IsLong(probes[i].code))) {
          payloads[i] = nullptr;
          is_new[i] = false;
          return false;
        }
      }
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
  if (size_ > 0) {
    MoveEntries(array(), lines_, {codec_, reinterpret_cast<Line*>(lines.data()), count, false});
  }
  lines_ = std::move(lines);
  bucket_count_ = count;
  const double limit = count < kCacheSizedBuckets ? kCacheSizedLoad : Codec::kMaxLoad;
  capacity_ = std::max(entries, static_cast<int64_t>(limit * count * Line::kSlots));
}

}  // namespace tfops
