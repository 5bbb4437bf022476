// The step in which each slot was last written, for a table whose rows expire.
//
// Layout    The slots are listed by that step, so finding the expired ones costs only their number.
// Failure   Only Reserve and Expired allocate, and neither changes a step.
#pragma once

#include <cstdint>
#include <vector>

#include "embedding/recency.h"

namespace tfops {

class Ages {
 public:
  explicit Ages(bool string_keys) : string_keys_(string_keys), order_(string_keys) {}

  // It also knows the key in each slot.
  const Recency& order() const { return order_; }
  int64_t last_step(int64_t slot) const { return last_steps()[slot]; }

  // These three are as in Recency. `step` is the latest.
  void Reserve(const Tensor& new_keys, int64_t slot_limit);
  void Add(int64_t slot, const Tensor& keys, int64_t i, int64_t step) {
    order_.Add(slot, keys, i);
    last_steps()[slot] = step;
  }
  void Remove(int64_t slot) { order_.Remove(slot); }

  // For slots that the latest step has written. Negative ones are skipped.
  void Renew(const int64_t* slots, int64_t count, int64_t step);

  // For a stored row, whose step may be any that is not negative.
  void Restore(int64_t slot, int64_t step) {
    last_steps()[slot] = step;
    is_in_order_ = false;
  }

  // The slots whose step is at most `limit`, but for the `spared`. They come in the order of their
  // keys, which unlike that of the list is the same after a table has been saved and loaded.
  std::vector<int64_t> Expired(int64_t limit, const int64_t* spared, int64_t count);

 private:
  int64_t* last_steps() const { return reinterpret_cast<int64_t*>(last_steps_.data()); }
  void PutInOrder();

  bool string_keys_;
  bool is_in_order_ = true;
  Recency order_;
  Pages last_steps_;
};

}  // namespace tfops
