// The live tables of several features, locked for one call.
//
// Locks     It holds them all, so that the call applies whole. They are taken newest table first,
//           as the fork hook takes them, so neither can wait for the other in a circle.
// Failure   A write is FindSlots, Admit, changes to records, and then Evict. Admit makes the
//           allocations of every table before it changes any.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <vector>

#include "base/thread_pool.h"
#include "embedding/embedding_table.h"
#include "embedding/row_source.h"

namespace tfops {

class TableGroup {
 public:
  struct Member {
    EmbeddingTable* table;
    std::vector<size_t> features;  // Those that share the table, in order.
    std::shared_lock<SharedLock> reading;
    std::unique_lock<SharedLock> writing;
    // The rest is for a table that is written.
    int64_t* slots = nullptr;  // Of the features' keys, end to end.
    int64_t key_count = 0;
    std::optional<RowStore::Admission> admission;
  };

  enum class Writes { kNone, kBounded, kAll };

  TableGroup(const std::vector<Feature>& features, Writes writes);

  std::vector<Member>& members() { return members_; }

  // Those of a feature's keys, or null unless its table is written.
  const int64_t* slots(size_t feature) const { return feature_slots_[feature]; }

  // Whether Admit gives every key of a feature a slot, also when it is not for a step.
  bool AdmitsAll(size_t feature) const;

  void FindSlots();

  // Sets `found` in each feature whose table is written. It must come before Evict.
  void ReportSlots(std::vector<Feature>& features) const;

  // Gives each absent key a slot, with its first row and state. In a table that delays that, a step
  // counts the key, which may stay absent, and a lookup does nothing.
  void Admit(bool is_step);

  // In each bounded table that is written, makes the keys the most recently used.
  void Touch();

  // The rows that leave a table go to evicted[f], for the first feature f that has the table.
  void Evict(Evicted* evicted);

 private:
  Tensor KeysOf(const Member& member) const;

  const std::vector<Feature>& features_;
  Tensor slots_;
  std::vector<int64_t*> feature_slots_;
  std::vector<Member> members_;
};

// Calls body(task) for each, on the pool if `work`, counted in keys, is worth waking it for.
template <class Body>
void ForTasks(int64_t count, int64_t work, const Body& body) {
  if (work >= 1024) return ParallelFor(count, body);
  for (int64_t task = 0; task < count; ++task) body(task);
}

}  // namespace tfops
