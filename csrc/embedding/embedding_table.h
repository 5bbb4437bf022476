// A float32 row for each key, with the optimiser's state beside it.
//
// Threads   Every method may be called from any thread. A reader sees a batch whole or not at all.
//           Lookups overlap unless they may add rows, or reorder a bounded table.
// Failure   A call that throws leaves the table as it was.
// Bound     A call first applies whole. Then the rows that have expired and the least recently
//           used leave, and are returned.
#pragma once

#include <cstdint>

#include "base/shared_lock.h"
#include "base/tensor.h"
#include "embedding/initializer.h"
#include "embedding/optimizer.h"
#include "embedding/row_source.h"
#include "embedding/row_store.h"
#include "embedding/table_file.h"

namespace tfops {

struct Snapshot {
  Tensor keys;
  Tensor values;
  Tensor state;       // [size, the optimizer's StateWidth]
  Tensor last_steps;  // int64, for each key. It is empty unless rows expire.
  Tensor waiting;     // int64: the entries of WaitingKeys.
  int64_t steps = 0;
};

class EmbeddingTable final : public RowSource {
 public:
  // The key dtype is int32, int64 or string, and `dim` is positive.
  // Tables are made one at a time, under the GIL.
  EmbeddingTable(DType key_dtype, int64_t dim, Initializer initializer, Optimizer optimizer,
                 Lifetime lifetime, int64_t steps);

  int64_t Size() const;
  int64_t Steps() const;
  Tensor Contains(const Tensor& keys) const;

  Tensor Lookup(const Tensor& keys, Access access, Evicted* evicted);

  // The last of equal keys wins. Without `state`, a key that is present keeps its own. Without
  // `last_steps`, the rows count as written in the latest step. No key waits.
  Evicted Insert(const Tensor& keys, const Tensor& values, const Tensor* state,
                 const Tensor* last_steps);

  // Sizes the index for the rows that are about to be inserted.
  void Expect(int64_t rows);

  // Adds the `waiting` of a Snapshot, or a part of it.
  void InsertWaiting(const Tensor& entries);

  // One step. The gradients of equal keys are added first, and absent keys get their first rows.
  Evicted Apply(const Tensor& keys, const Tensor& gradients);

  void Remove(const Tensor& keys);

  // The rule must be the one that the table has.
  void SetOptimizer(Optimizer optimizer);

  // Without `with_state`, it has only keys and values.
  Snapshot Export(bool with_state) const;

  // Writes what a Snapshot holds to a file, from `offset` on. Writers wait meanwhile.
  WrittenArrays Write(int descriptor, int64_t offset) const;

  void CheckRows(const Tensor& keys, const Tensor& rows, const char* argument) const;

  // These are for a caller that holds the lock, through a TableGroup. An absent key's first row is
  // made up in the block.
  void FindRows(const Tensor& keys, int64_t first, int count, RowBlock& block) const override;
  void RowsAt(const int64_t* slots, const Tensor& keys, int64_t first, int count,
              RowBlock& block) const;
  float* record(int64_t slot) const { return store_.record(slot); }
  const Optimizer& optimizer() const { return optimizer_; }
  float BeginStep() { return optimizer_.RateAt(store_.BeginStep()); }
  void Renew(const int64_t* slots, int64_t count) { store_.Renew(slots, count); }

 private:
  friend class TableGroup;

  // Copies the rows of present keys and makes up the others. Returns how many are absent.
  int64_t Read(const Tensor& keys, int64_t* slots, float* out) const;

  // Gives the new records their first state and, if `with_rows`, their first rows.
  void Initialize(const RowStore::Admission& admission, bool with_rows);

  Tensor Columns(const int64_t* slots, int64_t count, int64_t first, int64_t width) const;

  const int64_t state_width_;
  const Initializer initializer_;
  mutable SharedLock lock_;
  const int64_t serial_;  // Rises in the order in which the locks were made.
  Optimizer optimizer_;
  RowStore store_;
};

}  // namespace tfops
