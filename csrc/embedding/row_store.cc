#include "embedding/row_store.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include "arrays/grouping.h"
#include "base/host.h"
#include "base/thread_pool.h"
#include "embedding/key_digest.h"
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

RowStore::RowStore(DType key_dtype, int64_t dim, int64_t width, Lifetime lifetime, int64_t steps)
    : key_dtype_(key_dtype),
      dim_(dim),
      lifetime_(lifetime),
      steps_(steps),
      record_size_(RecordHeap::OnlyClass(CheckedBytes(width, sizeof(float)))),
      index_(key_dtype) {
  if (lifetime.max_size > 0) recency_.emplace(key_dtype == DType::kString);
  if (lifetime.steps_to_live > 0) ages_.emplace(key_dtype == DType::kString);
  if (lifetime.admit_after > 0) waiting_.emplace(lifetime.admit_after);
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
  Admission admission = Prepare(keys, slots, false);
  Commit(admission, slots);
  return admission;
}

RowStore::Admission RowStore::Prepare(const Tensor& keys, const int64_t* slots, bool is_step) {
  Admission admission;
  admission.positions = Scratch<int64_t>(std::count(slots, slots + keys.size(), kAbsent) + 1);
  int64_t* const positions = admission.positions.data();
  int64_t listed = 0;
  for (int64_t i = 0; i < keys.size(); ++i) {
    positions[listed] = i;
    listed += slots[i] == kAbsent;
  }
  Groups groups = GroupKeys(PickKeys(keys, positions, listed));
  admission.keys = std::move(groups.keys);
  admission.places = std::move(groups.places);
  if (waiting_) CountKeys(admission, is_step);
  const int64_t count = admission.keys.size();
  admission.slots = Scratch<int64_t>(count);
  // The copy is looked up again, since another thread may have rewritten the caller's array.
  if (Find(admission.keys, 0, count, admission.slots.data()) != count) {
    Fail(Code::kAborted, "`keys` changed during the call");
  }
  if (ages_ && is_step) {
    admission.expired = ages_->Expired(steps_ + 1 - lifetime_.steps_to_live, slots, keys.size());
  }
  PrepareEviction(keys, admission);
  Reserve(admission.keys);
  return admission;
}

// A key that gets in loses its count. The others are taken out of `admission.keys`.
void RowStore::CountKeys(Admission& admission, bool is_step) {
  const int64_t count = admission.keys.size();
  admission.counts = Scratch<uint64_t>(count);
  uint64_t* const entries = admission.counts.data();
  for (int64_t i = 0; i < count; ++i)
    entries[i] = WaitingKeys::Entry(KeyDigest(admission.keys, i), 0);
  if (!is_step) return;

  const Scratch<int64_t> ready(count), new_places(count);
  int64_t ready_count = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (i + kRowsAhead < count) waiting_->Prefetch(entries[i + kRowsAhead]);
    const int64_t steps = waiting_->CountOf(entries[i]) + 1;
    if (steps < lifetime_.admit_after) {
      entries[i] = WaitingKeys::Entry(entries[i], steps);
      new_places[i] = kAbsent;
    } else {
      new_places[i] = ready_count;
      ready[ready_count++] = i;
    }
  }
  waiting_->Reserve(entries, count);
  admission.keys = PickKeys(admission.keys, ready.data(), ready_count);
  int64_t* const places = admission.places.mutable_data<int64_t>();
  for (int64_t k = 0; k < admission.places.size(); ++k) places[k] = new_places[places[k]];
}

void RowStore::Commit(Admission& admission, int64_t* slots) {
  const int64_t count = admission.count();
  version_ += count > 0;
  for (size_t i = 0; i < admission.counts.size(); ++i) waiting_->Put(admission.counts[i]);
  index_.Change(admission.keys, [&](auto& index, const auto& view) {
    index.Upsert(view, count, count, [&](int64_t i, uint64_t& slot, bool) {
      admission.slots[i] = slot = records_.Allocate(record_size_) / record_size_.bytes;
      if (recency_) recency_->Add(slot, admission.keys, i);
      if (ages_) ages_->Add(slot, admission.keys, i, steps_);
    });
  });
  const Tensor places = std::move(admission.places);  // Both are freed before rows are evicted.
  const Scratch<int64_t> positions = std::move(admission.positions);
  for (int64_t k = 0; k < places.size(); ++k) {
    const int64_t place = places.data<int64_t>()[k];
    if (place != kAbsent) slots[positions[k]] = admission.slots[place];
  }
}

void RowStore::PrepareEviction(const Tensor& batch, Admission& admission) const {
  const int64_t expired = admission.expired.size();
  const int64_t count =
      std::max(expired, recency_ ? size() + admission.count() - lifetime_.max_size : 0);
  if (count == 0) return;
  size_t bytes = 0;
  if (key_dtype_ == DType::kString) {
    for (const int64_t slot : admission.expired) bytes += order().StringKey(slot).size();
  }
  if (key_dtype_ == DType::kString && count > expired) {
    // Whatever else leaves is new, or would be among the oldest if the batch's keys were not
    // counted.
    bytes += admission.keys.strings().Offset(admission.count());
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
  if (ages_) ages_->Reserve(new_keys, entries);
  index_.Change(new_keys, [&](auto& index, const auto& view) {
    index.ReserveLongKeys(view, count);
    if (entries > index.capacity()) GrowFor(index, entries, lifetime_.max_size);
  });
}

void RowStore::AppendKey(int64_t slot, KeyWriter& keys) const {
  if (key_dtype_ == DType::kString) return keys.Append(order().StringKey(slot));
  keys.Append(order().IntegerKey(slot));
}

Evicted RowStore::Evict(Admission admission) {
  Evicted evicted = std::move(admission.evicted);
  if (evicted.count == 0) return evicted;
  float* const values = evicted.values.mutable_data<float>();
  int64_t taken = 0;
  const auto take = [&](int64_t slot) {
    AppendKey(slot, *admission.evicted_keys);
    CopyRow(values + taken++ * dim_, record(slot), dim_);
  };
  for (const int64_t slot : admission.expired) take(slot);
  for (int64_t slot = -1; taken < evicted.count;) {
    slot = recency_->After(slot);
    const bool has_expired =
        !admission.expired.empty() && steps_ - ages_->last_step(slot) >= lifetime_.steps_to_live;
    if (!has_expired) take(slot);
  }
  evicted.keys = admission.evicted_keys->Finish();
  FreeSlots(evicted.keys);
  return evicted;
}

void RowStore::Remove(const Tensor& keys) {
  if (waiting_) {
    for (int64_t i = 0; i < keys.size(); ++i)
      waiting_->Put(WaitingKeys::Entry(KeyDigest(keys, i), 0));
  }
  FreeSlots(keys);
}

void RowStore::Expect(const Tensor& no_keys, int64_t rows) {
  if (recency_) rows = std::min(rows, lifetime_.max_size);
  index_.Change(no_keys, [&](auto& index, const auto&) {
    if (rows > index.capacity()) GrowFor(index, rows, lifetime_.max_size);
  });
}

void RowStore::RestoreWaiting(const Tensor& entries) {
  const int64_t count = entries.size();
  const Scratch<uint64_t> checked(count);  // A copy, which nobody else can rewrite.
  std::copy_n(entries.data<int64_t>(), count, checked.data());
  for (int64_t i = 0; i < count; ++i) {
    const int64_t steps = checked[i] & WaitingKeys::kEntryCountMask;
    if (steps == 0 || steps >= lifetime_.admit_after) {
      FailArgument("`waiting` has a count of ", steps, ", but `admit_after` is ",
                   lifetime_.admit_after);
    }
  }
  waiting_->Reserve(checked.data(), count);
  for (int64_t i = 0; i < count; ++i) {
    if (i + kRowsAhead < count) waiting_->Prefetch(checked[i + kRowsAhead]);
    // Two shards may both have counted a tag.
    const int64_t steps = checked[i] & WaitingKeys::kEntryCountMask;
    if (steps > waiting_->CountOf(checked[i])) waiting_->Put(checked[i]);
  }
}

void RowStore::FreeSlots(const Tensor& keys) {
  ++version_;
  index_.Change(keys, [&](auto& index, const auto& view) {
    index.Erase(view, keys.size(), [&](uint64_t slot) {
      records_.Free(slot * record_size_.bytes, record_size_);
      if (recency_) recency_->Remove(slot);
      if (ages_) ages_->Remove(slot);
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
    Lifetime lifetime = lifetime_;
    lifetime.admit_after = 0;  // The keys that wait stay where they are.
    RowStore smaller(key_dtype_, dim_, width, lifetime, steps_);
    smaller.Admit(List(old_slots.data()), new_slots.data());
    smaller.Touch(new_slots.data(), count);
    for (int64_t i = 0; i < count; ++i) {
      CopyRow(smaller.record(new_slots[i]), record(old_slots[i]), width);
      if (ages_) smaller.RestoreAge(new_slots[i], ages_->last_step(old_slots[i]));
    }
    index_ = std::move(smaller.index_);
    records_ = std::move(smaller.records_);
    recency_ = std::move(smaller.recency_);
    ages_ = std::move(smaller.ages_);
  } catch (const std::exception&) {
    // The call has applied, and the larger store is as good.
  }
  ReturnFreedMemory();
}

Tensor RowStore::List(int64_t* slots) const {
  KeyWriter keys(key_dtype_, size(), 8 * size());
  ForEach([&](auto key, uint64_t slot) {
    keys.Append(key);
    *slots++ = slot;
  });
  return keys.Finish();
}

}  // namespace tfops
