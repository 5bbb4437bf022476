#include "embedding/row_store.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include "arrays/grouping.h"
#include "base/host.h"
#include "base/thread_pool.h"
#include "embedding/rows.h"

namespace tfops {
namespace {

// Few, since the index is seldom in cache beside the rows.
constexpr int64_t kKeysPerTask = 2 * kFindBlock;

// Rehashing is cheap beside writing rows, so the index grows in small steps and stays small.
constexpr double kGrowth = 1.25;

// Two rows or more have left for each that moves, which bounds the average cost.
bool IsWorthShrinking(int64_t rows, int64_t slots, size_t record_bytes) {
  constexpr size_t kIndexBytesPerSlot = 32, kLeastBytes = size_t{4} << 20;
  return rows <= slots / 3 && slots * (record_bytes + kIndexBytesPerSlot) >= kLeastBytes;
}

template <class Codec>
void GrowFor(HashIndex<Codec>& index, int64_t entries, int64_t max_size) {
  int64_t wanted = index.size() * kGrowth;
  if (max_size > 0 && wanted > max_size) {
    wanted = std::min(wanted, max_size + 2 * (entries - index.size()));
  }
  index.Resize(std::max(entries, wanted), Codec::kMaxLoad);
}

}  // namespace

RowStore::RowStore(DType key_dtype, int64_t dim, int64_t width, int64_t max_size)
    : key_dtype_(key_dtype),
      dim_(dim),
      max_size_(max_size),
      record_size_(RecordHeap::OnlyClass(CheckedBytes(width, sizeof(float)))),
      index_(key_dtype) {
  if (max_size > 0) recency_.emplace(key_dtype == DType::kString);
}

int64_t RowStore::Find(const Tensor& keys, int64_t begin, int64_t end, int64_t* slots) const {
  int64_t absent = 0;
  index_.FindBlocks(keys, begin, end, [&](int64_t first, int count, auto* payloads, auto* found) {
    for (int i = 0; i < count; ++i) {
      slots[first - begin + i] = Select(found[i], payloads[i], kAbsent);
      absent += !found[i];
    }
  });
  return absent;
}

RowStore::Admission RowStore::Admit(const Tensor& keys, int64_t* slots) {
  std::atomic<int64_t> absent{0};
  ParallelRanges(keys.size(), kKeysPerTask, [&](int64_t begin, int64_t end) {
    absent += Find(keys, begin, end, slots + begin);
  });
  if (absent == 0) return {};
  Admission admission = Prepare(keys, slots);
  Commit(admission, slots);
  return admission;
}

RowStore::Admission RowStore::Prepare(const Tensor& keys, const int64_t* slots) {
  Admission admission;
  admission.positions = Scratch<int64_t>(std::count(slots, slots + keys.size(), kAbsent) + 1);
  int64_t* const positions = admission.positions.data();
  int64_t listed = 0;
  for (int64_t i = 0; i < keys.size(); ++i) {
    positions[listed] = i;
    listed += slots[i] == kAbsent;
  }
  Groups groups = GroupKeys(PickKeys(keys, positions, listed));
  const int64_t count = groups.keys.size();
  admission.keys = std::move(groups.keys);
  admission.places = std::move(groups.places);
  admission.slots = Scratch<int64_t>(count);
  // The copy is looked up again, since another thread may have rewritten the caller's array.
  if (Find(admission.keys, 0, count, admission.slots.data()) != count) {
    Fail(Code::kAborted, "`keys` changed during the call");
  }
  if (recency_ && size() + count > max_size_) PrepareEviction(keys, admission);
  Reserve(admission.keys);
  return admission;
}

void RowStore::Commit(Admission& admission, int64_t* slots) {
  const int64_t count = admission.count();
  ++version_;
  index_.Change(admission.keys, [&](auto& index, const auto& view) {
    index.Upsert(view, count, count, [&](int64_t i, uint64_t& slot, bool) {
      admission.slots[i] = slot = records_.Allocate(record_size_) / record_size_.bytes;
      if (recency_) recency_->Add(slot, admission.keys, i);
    });
  });
  const Tensor places = std::move(admission.places);  // Both are freed before rows are evicted.
  const Scratch<int64_t> positions = std::move(admission.positions);
  for (int64_t k = 0; k < places.size(); ++k) {
    slots[positions[k]] = admission.slots[places.data<int64_t>()[k]];
  }
}

void RowStore::PrepareEviction(const Tensor& batch, Admission& admission) const {
  const int64_t count = size() + admission.count() - max_size_;
  size_t bytes = 0;
  if (key_dtype_ == DType::kString) {
    // Whatever leaves is new, or would be among the oldest if the batch's keys were not counted.
    bytes = admission.keys.strings().Offset(admission.count());
    int64_t slot = recency_->Oldest();
    for (int64_t seen = 0; seen < count + batch.size() && slot >= 0; ++seen) {
      bytes += recency_->StringKey(slot).size();
      slot = recency_->After(slot);
    }
  }
  admission.evicted_keys.emplace(key_dtype_, count, bytes);
  admission.evicted.values = Tensor::Allocate(DType::kFloat32, {count, dim_});
  admission.evicted.count = count;
}

void RowStore::Reserve(const Tensor& new_keys) {
  const int64_t count = new_keys.size(), entries = size() + count;
  if (entries > slots_made()) {
    records_.Reserve(CheckedBytes(entries - slots_made(), record_size_.bytes), record_size_.list);
  }
  if (recency_) recency_->Reserve(new_keys, entries);
  index_.Change(new_keys, [&](auto& index, const auto& view) {
    index.ReserveLongKeys(view, count);
    if (entries > index.capacity()) GrowFor(index, entries, max_size_);
  });
}

void RowStore::AppendKey(int64_t slot, KeyWriter& keys) const {
  if (key_dtype_ == DType::kString) return keys.Append(recency_->StringKey(slot));
  keys.Append(recency_->IntegerKey(slot));
}

Evicted RowStore::Evict(Admission admission) {
  Evicted evicted = std::move(admission.evicted);
  if (evicted.count == 0) return evicted;
  float* const values = evicted.values.mutable_data<float>();
  for (int64_t i = 0, slot = recency_->Oldest(); i < evicted.count; ++i) {
    AppendKey(slot, *admission.evicted_keys);
    CopyRow(values + i * dim_, record(slot), dim_);
    slot = recency_->After(slot);
  }
  evicted.keys = admission.evicted_keys->Finish();
  Remove(evicted.keys);
  return evicted;
}

void RowStore::Remove(const Tensor& keys) {
  ++version_;
  index_.Change(keys, [&](auto& index, const auto& view) {
    index.Erase(view, keys.size(), [&](uint64_t slot) {
      records_.Free(slot * record_size_.bytes, record_size_);
      if (recency_) recency_->Remove(slot);
    });
  });
  ShrinkIfMostlyFree();
}

void RowStore::ShrinkIfMostlyFree() noexcept {
  if (!IsWorthShrinking(size(), slots_made(), record_size_.bytes)) return;
  try {
    const int64_t count = size(), width = record_size_.bytes / sizeof(float);
    ReleaseHostFor(slots_made());
    const Scratch<int64_t> old_slots(count), new_slots(count);
    RowStore smaller(key_dtype_, dim_, width, max_size_);
    smaller.Admit(List(old_slots.data()), new_slots.data());
    smaller.Touch(new_slots.data(), count);
    for (int64_t i = 0; i < count; ++i) {
      CopyRow(smaller.record(new_slots[i]), record(old_slots[i]), width);
    }
    index_ = std::move(smaller.index_);
    records_ = std::move(smaller.records_);
    recency_ = std::move(smaller.recency_);
  } catch (const std::exception&) {
    // The call has applied, and the larger store is as good.
  }
  ReturnFreedMemory();
}

Tensor RowStore::List(int64_t* slots) const {
  KeyWriter keys(key_dtype_, size(), 8 * size());
  if (recency_) {
    for (int64_t slot = recency_->Oldest(); slot >= 0; slot = recency_->After(slot)) {
      AppendKey(slot, keys);
      *slots++ = slot;
    }
    return keys.Finish();
  }
  index_.ForEach([&](auto key, uint64_t slot) {
    keys.Append(key);
    *slots++ = slot;
  });
  return keys.Finish();
}

}  // namespace tfops
