// Finds the bins of a row of any values, by a stable sort. Weights are added in input order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "base/memory.h"
#include "base/thread_pool.h"
#include "count/bin.h"
#include "count/radix_sort.h"

namespace tfops {

template <class Weight>
class RowSorter {
 public:
  using Sum = SumOf<Weight>;

  // Rows longer than this are sorted and summed on every thread.
  static constexpr int64_t kLongRow = radix::kCacheSized;

  // Sorts the values in [begin, end) that lie under `cutoff`. Returns false if one is negative.
  template <class Value>
  bool Sort(const Value* values, const Weight* weights, int64_t begin, int64_t end,
            uint64_t cutoff) {
    const auto source = [=](int64_t i) {
      if constexpr (kIsWeighted<Weight>) {
        return Item{Widen(values[begin + i]), weights[begin + i]};
      } else {
        return Item{Widen(values[begin + i])};
      }
    };
    const int64_t length = end - begin;
    return length > kLongRow ? SortLong(source, length, cutoff) : SortShort(source, length, cutoff);
  }

  int64_t largest() const { return count_ == 0 ? -1 : items_[count_ - 1].key; }

  // Writes at most a bin for each sorted value, and returns the end of those.
  Bin<Sum>* AppendBins(Bin<Sum>* out) {
    const auto write = [out](int64_t entry, Bin<Sum> bin, bool) { out[entry] = bin; };
    if (count_ <= kLongRow) return out + SumRuns(items_.data(), items_.data() + count_, 0, write);
    const int64_t bins = CountBins();
    WriteBins(write);
    return out + bins;
  }

  // Cuts the items between runs, and counts each piece's runs to know where its bins go.
  int64_t CountBins() {
    const Item* const last = items_.data() + count_;
    cuts_ = {items_.data()};
    while (cuts_.back() < last) {
      const Item* const near = cuts_.back() + std::min<int64_t>(kLongRow, last - cuts_.back()) - 1;
      cuts_.push_back(
          std::partition_point(near, last, [=](Item each) { return each.key == near->key; }));
    }
    first_entries_.assign(cuts_.size(), 0);
    ParallelFor(cuts_.size() - 1, [&](int64_t piece) {
      first_entries_[piece + 1] = WithBestIsa([first = cuts_[piece], end = cuts_[piece + 1]](auto) {
        int64_t runs = 1;
        for (const Item* item = first + 1; item < end; ++item) runs += item[-1].key != item->key;
        return runs;
      });
    });
    std::partial_sum(first_entries_.begin(), first_entries_.end(), first_entries_.begin());
    return first_entries_.back();
  }

  // After CountBins. Calls write(entry, bin, is_complete) for every value, so that no branch
  // depends on where runs end. The last call for an entry has the complete sum.
  template <class Write>
  void WriteBins(const Write& write) const {
    ParallelFor(cuts_.size() - 1, [&](int64_t piece) {
      SumRuns(cuts_[piece], cuts_[piece + 1], first_entries_[piece], write);
    });
  }

 private:
  struct BareItem {
    uint64_t key;
  };
  struct WeightedItem {
    uint64_t key;
    Weight weight;
  };
  using Item = std::conditional_t<kIsWeighted<Weight>, WeightedItem, BareItem>;

  void Reserve(size_t count) {
    if (items_.size() < count) items_ = Scratch<Item>(std::max(count, 2 * items_.size()));
  }

  template <class Source>
  bool SortShort(Source source, int64_t length, uint64_t cutoff) {
    Reserve(2 * length);
    Item* const items = items_.data();
    uint64_t bits = 0;
    int64_t count = 0;
    for (int64_t i = 0; i < length; ++i) {
      const Item item = items[count] = source(i);
      bits |= item.key;
      count += item.key < cutoff;
    }
    StableSort(items, items + length, count_ = count);
    return bits >> 63 == 0;
  }

  // New pages cost as much as sorting, so the first level reads the caller's values where they
  // are, and each bucket has a spare that is only its own size.
  template <class Source>
  bool SortLong(Source source, int64_t length, uint64_t cutoff) {
    Reserve(length);
    const radix::Spread spread(source, length, cutoff, items_.data());
    if (!spread.is_whole()) FailArgument("another thread changed `values` during the call");
    spread.SortBuckets([items = items_.data()](int64_t begin, int64_t size) {
      StableSort(items + begin, Scratch<Item>(size).data(), size);
    });
    count_ = spread.kept();
    return !spread.saw_top_bit();
  }

  // Returns the entry after the last.
  template <class Write>
  static int64_t SumRuns(const Item* item, const Item* last, int64_t entry, Write write) {
    for (Sum sum = 0; item < last; ++item) {
      if constexpr (kIsWeighted<Weight>) {
        sum += item->weight;
      } else {
        ++sum;
      }
      const bool ends_run = item + 1 == last || item[1].key != item->key;
      write(entry, Bin<Sum>{static_cast<int64_t>(item->key), sum}, ends_run);
      entry += ends_run;
      sum = ends_run ? 0 : sum;
    }
    return entry;
  }

  Scratch<Item> items_;
  int64_t count_ = 0;
  std::vector<const Item*> cuts_;
  std::vector<int64_t> first_entries_;
};

}  // namespace tfops
