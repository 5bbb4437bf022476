// What pooling needs of a table, live or frozen: where the rows of a block of keys lie.
#pragma once

#include <cstdint>

#include "base/error.h"
#include "base/tensor.h"
#include "embedding/bags.h"
#include "embedding/run_sums.h"

namespace tfops {

// What a lookup does to a live table. An absent key gives its first row in any case.
enum class Access : int {
  kPeek,    // Nothing.
  kUse,     // In a bounded table, the keys become the most recently used.
  kCreate,  // That, and absent keys are kept, unless the table has `admit_after`.
};

struct RowBlock {
  static constexpr int kMostKeys = 512;

  const char* rows[kMostKeys];
  uint64_t tags[kMostKeys];  // As in Runs.
  bool has_tags = false;
  Buffer made_up;  // Holds the rows that the table does not.
};

class RowSource {
 public:
  RowSource(DType key_dtype, Form form, int64_t dim)
      : key_dtype_(key_dtype), form_(form), dim_(dim) {}
  virtual ~RowSource() = default;

  DType key_dtype() const { return key_dtype_; }
  Form form() const { return form_; }
  int64_t dim() const { return dim_; }

  void CheckKeys(const Tensor& keys) const {
    if (keys.dtype() != key_dtype_) {
      FailArgument("`keys` must be ", NameOf(key_dtype_), " for this table, but is ",
                   NameOf(keys.dtype()));
    }
  }

  // For `count` keys from keys[first]. It runs in a task of the pool, under any lock it needs.
  virtual void FindRows(const Tensor& keys, int64_t first, int count, RowBlock& block) const = 0;

  // Throws if the rows can no longer be trusted. It is asked before they are read, and after.
  virtual void CheckIntact() const {}

 protected:
  const DType key_dtype_;
  const Form form_;
  const int64_t dim_;
};

// The slots that a lookup found in a live table, so that the step after it need not search again.
struct FoundSlots {
  int64_t table = 0;    // Its serial number, or 0 if nothing was found.
  int64_t version = 0;  // That of its store, at the time.
  Tensor slots;
};

// A batch of bags, and the table that their keys are looked up in.
struct Feature {
  RowSource* table;
  const Bags* bags;
  FoundSlots found = {};  // It holds only while nobody rewrites the keys.
};

}  // namespace tfops
