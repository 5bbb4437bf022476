// Gives each key a slot with a record of floats, and takes slots back when there are too many
// or they have expired.
//
// Layout    The index's payload is the slot. Records lie end to end, so a row that is a multiple
//           of 16 floats starts on a cache line. A bounded store also has a Recency, one whose
//           rows expire has Ages, and one that makes keys wait has WaitingKeys.
// Threads   Const methods may overlap; the others run alone. The owning table holds the lock.
// Failure   A write is Admit, changes to records, and then Evict. Admit makes every allocation,
//           Evict's included, before it changes anything.
// Memory    Once most slots are free, Evict and Remove move the rows to a smaller store, which
//           gives them other slots.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/tensor.h"
#include "embedding/ages.h"
#include "embedding/recency.h"
#include "embedding/waiting_keys.h"
#include "lookup/key_index.h"
#include "lookup/key_writer.h"

namespace tfops {

struct Evicted {
  int64_t count = 0;  // The tensors are set only if this is not 0.
  Tensor keys;
  Tensor values;
};

// When rows come and go. 0 turns each off.
struct Lifetime {
  int64_t max_size = 0;
  int64_t admit_after = 0;
  int64_t steps_to_live = 0;
};

class RowStore {
 public:
  static constexpr int64_t kAbsent = -1;

  struct Admission {
    Tensor keys;  // Those that get a slot. Their records are not yet written.
    Scratch<int64_t> slots;
    Scratch<int64_t> positions;    // Of the absent keys in the batch, repeats included.
    Tensor places;                 // For each of those, where it is in `keys`, or kAbsent.
    Scratch<uint64_t> counts;      // What becomes of each absent key's entry in WaitingKeys.
    std::vector<int64_t> expired;  // Slots.
    Evicted evicted;
    std::optional<KeyWriter> evicted_keys;

    int64_t count() const { return slots.size(); }
  };

  // A record has `width` floats, of which the first `dim` are the row.
  RowStore(DType key_dtype, int64_t dim, int64_t width, Lifetime lifetime, int64_t steps);

  int64_t size() const { return index_.size(); }
  // It rises whenever a key comes or goes. Nothing else changes a slot.
  int64_t version() const { return version_; }
  bool bounded() const { return recency_.has_value(); }
  // Whether a key gets a row only from a step or an insert.
  bool delays() const { return lifetime_.admit_after > 0; }
  const std::optional<Ages>& ages() const { return ages_; }
  const std::optional<WaitingKeys>& waiting() const { return waiting_; }

  int64_t steps() const { return steps_; }
  int64_t BeginStep() { return ++steps_; }

  float* record(int64_t slot) const {
    return reinterpret_cast<float*>(records_.At(slot * record_size_.bytes));
  }

  // Writes the slot of each key in [begin, end), or kAbsent, from slots[0] on. Returns how many are
  // absent.
  int64_t Find(const Tensor& keys, int64_t begin, int64_t end, int64_t* slots) const;

  // Writes every key's slot, adding the keys that are absent as the newest.
  Admission Admit(const Tensor& keys, int64_t* slots);

  // Admit in two halves, for keys whose slots Find has written. Only the first can fail, and only
  // the second changes what the store holds. With `is_step`, keys that must wait stay absent and
  // rows expire; BeginStep and Renew must then come before Evict.
  Admission Prepare(const Tensor& keys, const int64_t* slots, bool is_step);
  void Commit(Admission& admission, int64_t* slots);

  void Touch(const int64_t* slots, int64_t count) {
    if (recency_) recency_->Touch(slots, count);
  }

  // Starts the `steps_to_live` of these slots anew.
  void Renew(const int64_t* slots, int64_t count) {
    if (ages_) ages_->Renew(slots, count, steps_);
  }

  // Removes the keys that expired, and then the oldest of those that are over the bound.
  Evicted Evict(Admission admission);

  // Those that wait lose their counts.
  void Remove(const Tensor& keys);

  // These three are for filling a store with what another held.
  void Expect(const Tensor& no_keys, int64_t rows);
  void RestoreAge(int64_t slot, int64_t step) { ages_->Restore(slot, step); }
  void RestoreWaiting(const Tensor& entries);

  // Calls visit(key, slot) for each, with an int64_t or a string_view, in the order of List.
  template <class Visit>
  void ForEach(Visit visit) const {
    if (!recency_ && !ages_) return index_.ForEach(visit);
    const Recency& order = this->order();
    for (int64_t slot = order.Oldest(); slot >= 0; slot = order.After(slot)) {
      if (key_dtype_ == DType::kString) {
        visit(order.StringKey(slot), slot);
      } else {
        visit(order.IntegerKey(slot), slot);
      }
    }
  }

  // Returns the keys and writes their slots. Those of a bounded store come oldest first.
  Tensor List(int64_t* slots) const;

 private:
  const Recency& order() const { return recency_ ? *recency_ : ages_->order(); }
  void CountKeys(Admission& admission, bool is_step);
  void FreeSlots(const Tensor& keys);
  void PrepareEviction(const Tensor& batch, Admission& admission) const;
  void Reserve(const Tensor& new_keys);
  void AppendKey(int64_t slot, KeyWriter& keys) const;
  void ShrinkIfMostlyFree() noexcept;
  int64_t slots_made() const { return records_.image().size() / record_size_.bytes; }

  DType key_dtype_;
  int64_t dim_;
  Lifetime lifetime_;
  int64_t steps_;
  int64_t version_ = 0;
  RecordHeap::SizeClass record_size_;
  KeyIndex index_;
  RecordHeap records_;
  std::optional<Recency> recency_;
  std::optional<Ages> ages_;
  std::optional<WaitingKeys> waiting_;
};

}  // namespace tfops
