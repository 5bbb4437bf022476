// Turns one row of small values into its sorted bins, by the cheaper of two methods:
//
//   histogram   a long unweighted row: interleaved tallies, on every thread
//   marking     sums in a dense array, and a bitmap to emit them in order
//
// Weights are added in input order, as in row_sorter.h, so the method never shows in the result.
// Every index is clamped, because another thread may change a value after it was inspected.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "base/bits.h"
#include "base/cpu.h"
#include "base/memory.h"
#include "base/thread_pool.h"
#include "count/bin.h"

namespace tfops {

template <class Value, class Weight>
class RowCounter {
 public:
  using Sum = SumOf<Weight>;

  // Values from `cutoff` on are dropped. `workload` is the number of values in all the rows to
  // come, which bounds the scratch that is worth clearing.
  RowCounter(const Value* values, const Weight* weights, uint64_t cutoff, int64_t workload)
      : values_(values), weights_(weights), cutoff_(cutoff), workload_(workload) {}

  // Writes at most end - begin bins, and moves `out` past them. Returns false, having written
  // nothing, if the values are too large for either method.
  bool Count(int64_t begin, int64_t end, Bin<Sum>*& out) {
    const auto length = static_cast<uint64_t>(end - begin);
    const auto suits_histogram = [&](uint64_t limit) {
      return !kWeighted && length >= kLongRow && limit <= length / 8;
    };
    const auto suits_marking = [&](uint64_t limit) {
      const uint64_t worth_clearing = std::min(uint64_t{16} * workload_, kCacheSizedBins);
      return limit <= std::max(worth_clearing, 2 * length) && limit / 1024 <= 4 * length;
    };
    if (length >= kLongRow) {
      // Judging by the start of the row usually saves a pass over memory.
      const uint64_t bits = Inspect(begin, begin + kLongRow / 4);
      if (!suits_marking(LimitOf(bits))) return false;
      const uint64_t guess = LimitOf(bits << 1 | 1);
      if (suits_histogram(guess) && Histogram(begin, end, guess, out)) return true;
    }
    const uint64_t limit = LimitOf(Inspect(begin, end));
    if (saw_negative() || (suits_histogram(limit) && Histogram(begin, end, limit, out)))
      return true;
    if (!suits_marking(limit)) return false;
    out = Mark(begin, end, limit, out);
    return true;
  }

  // If so, the bins are incomplete.
  bool saw_negative() const { return saw_negative_; }

 private:
  static constexpr bool kWeighted = kIsWeighted<Weight>;
  static constexpr uint64_t kLongRow = 1 << 14;
  static constexpr uint64_t kCacheSizedBins = 1 << 18;

  // The OR of the values, which bounds them all.
  uint64_t Inspect(int64_t begin, int64_t end) {
    const uint64_t bits = WithBestIsa([values = values_, begin, end](auto) {
      Value all = 0;
      for (int64_t i = begin; i < end; ++i) all |= values[i];
      return Widen(all);
    });
    saw_negative_ |= bits >> 63;
    return bits;
  }

  uint64_t LimitOf(uint64_t bits) const { return bits < cutoff_ ? bits + 1 : cutoff_; }

  // Returns false, having written nothing, if a value from `limit` on needed a bin.
  bool Histogram(int64_t begin, int64_t end, uint64_t limit, Bin<Sum>*& out) {
    // Repeats of a value would wait for each other's store, so neighbours tally in separate lanes.
    const uint64_t lanes = limit <= 2048 ? 4 : 1;
    const uint64_t size = RoundUp((limit + 1) * lanes, 32);
    const int64_t worthwhile = (end - begin) / std::max(2 * kLongRow, 4 * size);
    const int64_t parts = std::max(std::min<int64_t>(worthwhile, 4 * ThreadCount()),
                                   1 + ((end - begin) >> 31));  // Tallies have 32 bits.
    const int64_t part_length = (end - begin + parts - 1) / parts;
    const Scratch<uint32_t> tallies(parts * size);
    std::atomic<uint64_t> bits{0};
    ParallelFor(parts, [&](int64_t part) {
      uint32_t* const tally = &tallies[part * size];
      std::fill_n(tally, size, 0);
      const Value* const first = values_ + std::min(end, begin + part * part_length);
      const Value* const last = values_ + std::min(end, begin + (part + 1) * part_length);
      bits |=
          lanes == 4 ? Tally<4>(first, last, limit, tally) : Tally<1>(first, last, limit, tally);
    });
    saw_negative_ |= bits >> 63;

    const auto total = [&](uint64_t value) {
      int64_t sum = 0;
      for (int64_t part = 0; part < parts; ++part) {
        for (uint64_t lane = 0; lane < lanes; ++lane) {
          sum += tallies[part * size + value * lanes + lane];
        }
      }
      return sum;
    };
    if (limit < cutoff_ && total(limit) > 0) return false;
    for (uint64_t value = 0; value < limit; ++value) {
      const int64_t sum = total(value);
      *out = {static_cast<int64_t>(value), static_cast<Sum>(sum)};
      out += sum > 0;
    }
    return true;
  }

  template <int kLanes>
  static uint64_t Tally(const Value* next, const Value* last, uint64_t limit, uint32_t* tally) {
    uint64_t bits = 0;
    const auto add = [&](uint64_t value, int lane) {
      bits |= value;
      ++tally[std::min(value, limit) * kLanes + lane];
    };
    for (; last - next >= 4; next += 4) {
      for (int i = 0; i < 4; ++i) add(Widen(next[i]), i % kLanes);
    }
    for (; next < last; ++next) add(Widen(*next), 0);
    return bits;
  }

  // A bit of `marks` stands for a sum, and a byte of `flags` for a word of marks. All three are
  // zero between rows. Dropped values go to the sum at `limit`.
  Bin<Sum>* Mark(int64_t begin, int64_t end, uint64_t limit, Bin<Sum>* out) {
    if (sums_.size() < (limit + 1) * sizeof(Sum)) {
      const uint64_t bins = std::max<uint64_t>(limit + 1, 2 * sums_.size() / sizeof(Sum));
      sums_ = Pages(CheckedBytes(bins, sizeof(Sum)));
      marks_ = Pages((bins / 64 + 1) * sizeof(uint64_t));
      flags_ = Pages(RoundUp(bins / 64 + 1, 64));
    }
    auto* const sums = reinterpret_cast<Sum*>(sums_.data());
    auto* const marks = reinterpret_cast<uint64_t*>(marks_.data());
    char* const flags = flags_.data();
    return WithBestIsa([=, values = values_, weights = weights_](auto) {
      const uint64_t discard = limit;
      for (int64_t i = begin, stop = end; i < stop; ++i) {
        const uint64_t value = std::min(Widen(values[i]), discard);
        if constexpr (kWeighted) {
          sums[value] += weights[i];
        } else {
          ++sums[value];
        }
        marks[value / 64] |= uint64_t{1} << value % 64;
        reinterpret_cast<bool*>(flags)[value / 64] = true;
      }
      Bin<Sum>* next = out;
      for (uint64_t first = 0; first <= discard / 64; first += 64) {
        for (uint64_t words = TakeFlags(flags + first); words != 0; words &= words - 1) {
          const uint64_t word = first + __builtin_ctzll(words);
          uint64_t bits = std::exchange(marks[word], 0);
          do {
            const uint64_t value = word * 64 + __builtin_ctzll(bits);
            *next++ = {static_cast<int64_t>(value), std::exchange(sums[value], 0)};
          } while (bits &= bits - 1);
        }
      }
      return next - (next > out && next[-1].value == static_cast<int64_t>(discard));
    });
  }

  // Clears 64 bytes that are 0 or 1, and returns them as bits.
  static uint64_t TakeFlags(char* flags) {
    uint64_t bits = 0;
    for (int i = 0; i < 64; i += 8)
      bits |= Load<uint64_t>(flags + i) * 0x0102040810204080 >> 56 << i;
    std::memset(flags, 0, 64);
    return bits;
  }

  const Value* const values_;
  const Weight* const weights_;
  const uint64_t cutoff_;
  const int64_t workload_;
  bool saw_negative_ = false;
  Pages sums_;
  Pages marks_;
  Pages flags_;
};

}  // namespace tfops
