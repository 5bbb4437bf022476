// The order in which a table's slots were last used, and the key in each.
//
// Layout    One 16-byte node per slot, in a ring through node 0, which stands for no slot. A node
//           holds an integer key, or the offset of a string key's record, | length | bytes |.
// Failure   Only Reserve allocates.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/error.h"
#include "base/memory.h"
#include "base/tensor.h"
#include "lookup/record_heap.h"

namespace tfops {

class Recency {
 public:
  static constexpr int64_t kMostSlots = 0xffffffff;

  explicit Recency(bool string_keys) : string_keys_(string_keys), nodes_(sizeof(Node)) {}

  // Makes room for `new_keys`, in slots below `slot_limit`.
  void Reserve(const Tensor& new_keys, int64_t slot_limit) {
    if (slot_limit > kMostSlots) {
      Fail(Code::kResourceExhausted, "a table with `max_size` or `steps_to_live` holds at most ",
           kMostSlots, " rows");
    }
    const size_t bytes = (slot_limit + 1) * sizeof(Node);
    if (bytes > nodes_.size()) nodes_.Grow(bytes + bytes / 2);
    if (!string_keys_) return;
    texts_.ReserveEach(new_keys.size(),
                       [&](int64_t i) { return RecordBytes(new_keys.strings()[i].size()); });
  }

  // Makes a free slot the newest, with keys[i] as its key.
  void Add(int64_t slot, const Tensor& keys, int64_t i) {
    uint64_t& key = node(slot + 1).key;
    if (string_keys_) {
      const std::string_view text = keys.strings()[i];
      key = texts_.Allocate(RecordHeap::ClassOf(RecordBytes(text.size())));
      Store<uint64_t>(texts_.At(key), text.size());
      std::memcpy(texts_.At(key) + sizeof(uint64_t), text.data(), text.size());
    } else {
      key = WithIntegers(keys, [&](auto* data) -> int64_t { return data[i]; });
    }
    LinkNewest(slot + 1);
  }

  void Remove(int64_t slot) {
    Unlink(slot + 1);
    if (!string_keys_) return;
    texts_.Free(node(slot + 1).key, RecordHeap::ClassOf(RecordBytes(StringKey(slot).size())));
  }

  // Makes each slot the newest in turn. Negative ones are skipped.
  void Touch(const int64_t* slots, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      if (i + 16 < count) {
        Prefetch(&node(slots[i + 16] + 1));
        const Node& soon = node(slots[i + 8] + 1);
        Prefetch(&node(soon.older));
        Prefetch(&node(soon.newer));
      }
      if (slots[i] < 0) continue;
      Unlink(slots[i] + 1);
      LinkNewest(slots[i] + 1);
    }
  }

  // Both give -1 at the end.
  int64_t Oldest() const { return After(-1); }
  int64_t After(int64_t slot) const { return int64_t{node(slot + 1).newer} - 1; }

  int64_t IntegerKey(int64_t slot) const { return node(slot + 1).key; }

  std::string_view StringKey(int64_t slot) const {
    const char* const record = texts_.At(node(slot + 1).key);
    return {record + sizeof(uint64_t), Load<uint64_t>(record)};
  }

 private:
  struct Node {
    uint32_t older;
    uint32_t newer;
    uint64_t key;
  };

  static size_t RecordBytes(size_t length) { return sizeof(uint64_t) + length; }

  Node& node(int64_t number) const { return reinterpret_cast<Node*>(nodes_.data())[number]; }

  void Unlink(uint32_t number) {
    const Node leaving = node(number);
    node(leaving.older).newer = leaving.newer;
    node(leaving.newer).older = leaving.older;
  }

  void LinkNewest(uint32_t number) {
    const uint32_t newest = std::exchange(node(0).older, number);
    node(newest).newer = number;
    node(number).older = newest;
    node(number).newer = 0;
  }

  bool string_keys_;
  Pages nodes_;
  RecordHeap texts_;
};

}  // namespace tfops
