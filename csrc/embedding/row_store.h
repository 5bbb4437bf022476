// Gives each key a slot with a record of floats, and takes slots back when there are too many.
//
// Layout    The index's payload is the slot. Records lie end to end, so a row that is a multiple
//           of 16 floats starts on a cache line. A bounded store also has a Recency.
// Threads   Const methods may overlap; the others run alone. The owning table holds the lock.
// Failure   A write is Admit, changes to records, and then Evict. Admit makes every allocation,
//           Evict's included, before it changes anything.
// Memory    Once most slots are free, Evict and Remove move the rows to a smaller store, which
//           gives them other slots.
#pragma once

#include <cstdint>
#include <optional>

#include "base/tensor.h"
#include "embedding/recency.h"
#include "lookup/key_index.h"
#include "lookup/key_writer.h"

namespace tfops {

struct Evicted {
  int64_t count = 0;  // The tensors are set only if this is not 0.
  Tensor keys;
  Tensor values;
};

class RowStore {
 public:
  static constexpr int64_t kAbsent = -1;

  struct Admission {
    Tensor keys;  // Those that were absent. Their records are not yet written.
    Scratch<int64_t> slots;
    Scratch<int64_t> positions;  // Of the absent keys in the batch, repeats included.
    Tensor places;               // For each of those, where it is in `keys`.
    Evicted evicted;
    std::optional<KeyWriter> evicted_keys;

    int64_t count() const { return slots.size(); }
  };

  // A record has `width` floats, of which the first `dim` are the row. max_size 0 is no bound.
  RowStore(DType key_dtype, int64_t dim, int64_t width, int64_t max_size);

  int64_t size() const { return index_.size(); }
  // It rises whenever a key comes or goes. Nothing else changes a slot.
  int64_t version() const { return version_; }
  bool bounded() const { return max_size_ > 0; }

  float* record(int64_t slot) const {
    return reinterpret_cast<float*>(records_.At(slot * record_size_.bytes));
  }

  // Writes the slot of each key in [begin, end), or kAbsent, from slots[0] on. Returns how many are
  // absent.
  int64_t Find(const Tensor& keys, int64_t begin, int64_t end, int64_t* slots) const;

  // Writes every key's slot, adding the keys that are absent as the newest.
  Admission Admit(const Tensor& keys, int64_t* slots);

  // Admit in two halves, for keys whose slots Find has written. Only the first can fail, and only
  // the second changes what the store holds.
  Admission Prepare(const Tensor& keys, const int64_t* slots);
  void Commit(Admission& admission, int64_t* slots);

  void Touch(const int64_t* slots, int64_t count) {
    if (recency_) recency_->Touch(slots, count);
  }

  // Removes the oldest keys that the admission put over the bound.
  Evicted Evict(Admission admission);

  void Remove(const Tensor& keys);

  // Returns the keys and writes their slots. Those of a bounded store come oldest first.
  Tensor List(int64_t* slots) const;

 private:
  void PrepareEviction(const Tensor& batch, Admission& admission) const;
  void Reserve(const Tensor& new_keys);
  void AppendKey(int64_t slot, KeyWriter& keys) const;
  void ShrinkIfMostlyFree() noexcept;
  int64_t slots_made() const { return records_.image().size() / record_size_.bytes; }

  DType key_dtype_;
  int64_t dim_;
  int64_t max_size_;
  int64_t version_ = 0;
  RecordHeap::SizeClass record_size_;
  KeyIndex index_;
  RecordHeap records_;
  std::optional<Recency> recency_;
};

}  // namespace tfops
