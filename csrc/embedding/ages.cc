#include "embedding/ages.h"

#include <algorithm>

namespace tfops {

void Ages::Reserve(const Tensor& new_keys, int64_t slot_limit) {
  order_.Reserve(new_keys, slot_limit);
  const size_t bytes = slot_limit * sizeof(int64_t);
  if (bytes > last_steps_.size()) last_steps_.Grow(bytes + bytes / 2);
}

void Ages::Renew(const int64_t* slots, int64_t count, int64_t step) {
  order_.Touch(slots, count);
  for (int64_t i = 0; i < count; ++i) {
    if (slots[i] >= 0) last_steps()[slots[i]] = step;
  }
}

void Ages::PutInOrder() {
  std::vector<int64_t> slots;
  for (int64_t slot = order_.Oldest(); slot >= 0; slot = order_.After(slot)) slots.push_back(slot);
  const auto is_older = [this](int64_t a, int64_t b) { return last_step(a) < last_step(b); };
  if (!std::is_sorted(slots.begin(), slots.end(), is_older)) {
    std::sort(slots.begin(), slots.end(), is_older);
    order_.Touch(slots.data(), slots.size());
  }
  is_in_order_ = true;
}

std::vector<int64_t> Ages::Expired(int64_t limit, const int64_t* spared, int64_t count) {
  if (!is_in_order_) PutInOrder();
  int64_t* const steps = last_steps();
  std::vector<int64_t> due;
  for (int64_t slot = order_.Oldest(); slot >= 0 && steps[slot] <= limit;
       slot = order_.After(slot)) {
    due.push_back(slot);
  }
  if (due.empty()) return due;

  // A spared slot is marked by flipping the bits of its step, until the next loop meets it.
  for (int64_t i = 0; i < count; ++i) {
    if (spared[i] < 0) continue;
    int64_t& step = steps[spared[i]];
    if (step >= 0 && step <= limit) step = ~step;
  }
  size_t kept = 0;
  for (const int64_t slot : due) {
    if (steps[slot] < 0) {
      steps[slot] = ~steps[slot];
    } else {
      due[kept++] = slot;
    }
  }
  due.resize(kept);
  std::sort(due.begin(), due.end(), [this](int64_t a, int64_t b) {
    if (string_keys_) return order_.StringKey(a) < order_.StringKey(b);
    return order_.IntegerKey(a) < order_.IntegerKey(b);
  });
  return due;
}

}  // namespace tfops
