#include "embedding/embedding_table.h"

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "base/host.h"
#include "embedding/key_digest.h"
#include "embedding/rows.h"
#include "embedding/stepping.h"

namespace tfops {
namespace {

std::atomic<int64_t> tables_made{0};

Shape RowsShape(const Tensor& keys, int64_t width) {
  Shape shape = keys.shape();
  shape.push_back(width);
  return shape;
}

void CheckFloats(const Tensor& keys, const Tensor& rows, int64_t width, const char* argument) {
  const Shape expected = RowsShape(keys, width);
  if (rows.dtype() != DType::kFloat32 || rows.shape() != expected) {
    FailArgument("`", argument, "` must be float32 of shape ", Describe(expected),
                 " for keys of shape ", Describe(keys.shape()), ", but is ", NameOf(rows.dtype()),
                 " of shape ", Describe(rows.shape()));
  }
}

// A copy, which nobody else can rewrite.
Scratch<int64_t> CheckedLastSteps(const Tensor& keys, const Tensor& given, const RowStore& store) {
  if (given.dtype() != DType::kInt64 || given.shape() != keys.shape() || !store.ages()) {
    FailArgument("`last_steps` must be an int64 for each key, in a table with `steps_to_live`");
  }
  Scratch<int64_t> steps(given.size());
  for (int64_t i = 0; i < given.size(); ++i) {
    steps[i] = given.data<int64_t>()[i];
    if (steps[i] < 0 || steps[i] > store.steps()) {
      FailArgument("`last_steps` has ", steps[i], ", which is not in [0, ", store.steps(), "]");
    }
  }
  return steps;
}

}  // namespace

EmbeddingTable::EmbeddingTable(DType key_dtype, int64_t dim, Initializer initializer,
                               Optimizer optimizer, Lifetime lifetime, int64_t steps)
    : RowSource(key_dtype, Form::kFloat32, dim),
      state_width_(optimizer.StateWidth(dim)),
      initializer_(initializer),
      serial_(++tables_made),
      optimizer_(optimizer),
      store_(key_dtype, dim, dim + state_width_, lifetime, steps) {}

void EmbeddingTable::CheckRows(const Tensor& keys, const Tensor& rows, const char* argument) const {
  CheckKeys(keys);
  CheckFloats(keys, rows, dim_, argument);
}

int64_t EmbeddingTable::Size() const {
  const KernelScope scope;
  const std::shared_lock reading(lock_);
  return store_.size();
}

int64_t EmbeddingTable::Steps() const {
  const KernelScope scope;
  const std::shared_lock reading(lock_);
  return store_.steps();
}

Tensor EmbeddingTable::Contains(const Tensor& keys) const {
  const KernelScope scope;
  CheckKeys(keys);
  ReleaseHostFor(keys.size());
  Tensor found = Tensor::Allocate(DType::kBool, keys.shape());
  const Scratch<int64_t> slots(keys.size());
  const std::shared_lock reading(lock_);
  store_.Find(keys, 0, keys.size(), slots.data());
  for (int64_t i = 0; i < keys.size(); ++i) found.mutable_data<bool>()[i] = slots[i] >= 0;
  return found;
}

int64_t EmbeddingTable::Read(const Tensor& keys, int64_t* slots, float* out) const {
  std::atomic<int64_t> total_absent{0};
  ForRowRanges(keys.size(), dim_, [&](int64_t begin, int64_t end) {
    const int64_t absent = store_.Find(keys, begin, end, slots + begin);
    CopyRowRange(out, begin, end, dim_, [this, slots](int64_t i) {
      return slots[i] < 0 ? nullptr : store_.record(slots[i]);
    });
    if (absent == 0) return;
    total_absent += absent;
    for (int64_t i = begin; i < end; ++i) {
      if (slots[i] < 0) initializer_.Fill(KeyDigest(keys, i), out + i * dim_, dim_);
    }
  });
  return total_absent;
}

void EmbeddingTable::FindRows(const Tensor& keys, int64_t first, int count, RowBlock& block) const {
  int64_t slots[RowBlock::kMostKeys];
  store_.Find(keys, first, first + count, slots);
  RowsAt(slots, keys, first, count, block);
}

void EmbeddingTable::RowsAt(const int64_t* slots, const Tensor& keys, int64_t first, int count,
                            RowBlock& block) const {
  int absent = 0;
  for (int i = 0; i < count; ++i) {
    block.rows[i] = reinterpret_cast<const char*>(store_.record(slots[i]));
    absent += slots[i] < 0;
  }
  if (absent == 0) return;
  const size_t bytes = absent * dim_ * sizeof(float);
  if (block.made_up.size() < bytes) block.made_up = Buffer(bytes);
  float* row = reinterpret_cast<float*>(block.made_up.data());
  for (int i = 0; i < count; ++i) {
    if (slots[i] >= 0) continue;
    initializer_.Fill(KeyDigest(keys, first + i), row, dim_);
    block.rows[i] = reinterpret_cast<const char*>(row);
    row += dim_;
  }
}

void EmbeddingTable::Initialize(const RowStore::Admission& admission, bool with_rows) {
  ForRowRanges(admission.count(), dim_ + state_width_, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      float* const record = store_.record(admission.slots[i]);
      if (with_rows) initializer_.Fill(KeyDigest(admission.keys, i), record, dim_);
      optimizer_.FillFirstState(record + dim_, dim_);
    }
  });
}

Tensor EmbeddingTable::Lookup(const Tensor& keys, Access access, Evicted* evicted) {
  const KernelScope scope;
  const bool creates = access == Access::kCreate && !store_.delays();
  CheckKeys(keys);
  Tensor rows = Tensor::Allocate(DType::kFloat32, RowsShape(keys, dim_));
  float* const out = rows.mutable_data<float>();
  const int64_t count = keys.size();
  ReleaseHostFor(count + rows.size() / 16);
  const Scratch<int64_t> slots(count);
  if (access == Access::kPeek || (!creates && !store_.bounded())) {
    const std::shared_lock reading(lock_);
    Read(keys, slots.data(), out);
    return rows;
  }

  const std::unique_lock writing(lock_);
  RowStore::Admission admission;
  if (creates) {
    admission = store_.Admit(keys, slots.data());
    Initialize(admission, true);
    ForRowRanges(count, dim_, [&](int64_t begin, int64_t end) {
      CopyRowRange(out, begin, end, dim_,
                   [this, at = slots.data()](int64_t i) { return store_.record(at[i]); });
    });
  } else {
    Read(keys, slots.data(), out);
  }
  store_.Touch(slots.data(), count);
  *evicted = store_.Evict(std::move(admission));
  return rows;
}

Evicted EmbeddingTable::Insert(const Tensor& keys, const Tensor& values, const Tensor* state,
                               const Tensor* last_steps) {
  const KernelScope scope;
  CheckRows(keys, values, "values");
  if (state != nullptr) CheckFloats(keys, *state, state_width_, "state");
  const int64_t count = keys.size();
  ReleaseHostFor(count + values.size() / 16);
  const Scratch<int64_t> slots(count);
  const std::unique_lock writing(lock_);
  Scratch<int64_t> steps;
  if (last_steps != nullptr) steps = CheckedLastSteps(keys, *last_steps, store_);
  RowStore::Admission admission = store_.Admit(keys, slots.data());
  if (state == nullptr) Initialize(admission, false);
  for (int64_t i = 0; i < count; ++i) {
    if (i + kRowsAhead < count) PrefetchRow(store_.record(slots[i + kRowsAhead]), dim_);
    float* const record = store_.record(slots[i]);
    CopyRow(record, values.data<float>() + i * dim_, dim_);
    if (state != nullptr && state_width_ > 0) {
      CopyRow(record + dim_, state->data<float>() + i * state_width_, state_width_);
    }
  }
  store_.Touch(slots.data(), count);
  store_.Renew(slots.data(), count);
  for (size_t i = 0; i < steps.size(); ++i) store_.RestoreAge(slots[i], steps[i]);
  return store_.Evict(std::move(admission));
}

void EmbeddingTable::Expect(int64_t rows) {
  const KernelScope scope;
  const Tensor no_keys = KeyWriter(key_dtype_, 0, 0).Finish();
  ReleaseHostFor(rows);
  const std::unique_lock writing(lock_);
  store_.Expect(no_keys, rows);
}

void EmbeddingTable::InsertWaiting(const Tensor& entries) {
  const KernelScope scope;
  if (entries.dtype() != DType::kInt64 || entries.rank() != 1 || !store_.delays()) {
    FailArgument("`waiting` must be an int64 vector, for a table with `admit_after`");
  }
  ReleaseHostFor(entries.size());
  const std::unique_lock writing(lock_);
  store_.RestoreWaiting(entries);
}

Evicted EmbeddingTable::Apply(const Tensor& keys, const Tensor& gradients) {
  CheckRows(keys, gradients, "gradient.values");
  const Bags bags(keys);
  std::vector<Evicted> evicted;
  StepFeatures({{this, &bags}}, {&gradients}, evicted);
  return std::move(evicted[0]);
}

void EmbeddingTable::Remove(const Tensor& keys) {
  const KernelScope scope;
  CheckKeys(keys);
  ReleaseHostFor(keys.size());
  const std::unique_lock writing(lock_);
  store_.Remove(keys);
}

void EmbeddingTable::SetOptimizer(Optimizer optimizer) {
  const KernelScope scope;
  const std::unique_lock writing(lock_);
  if (optimizer.rule != optimizer_.rule) FailArgument("the optimizer's rule cannot change");
  optimizer_ = optimizer;
}

Tensor EmbeddingTable::Columns(const int64_t* slots, int64_t count, int64_t first,
                               int64_t width) const {
  Tensor columns = Tensor::Allocate(DType::kFloat32, {count, width});
  if (width == 0) return columns;
  ForRowRanges(count, width, [&](int64_t begin, int64_t end) {
    CopyRowRange(columns.mutable_data<float>(), begin, end, width,
                 [this, slots, first](int64_t i) { return store_.record(slots[i]) + first; });
  });
  return columns;
}

Snapshot EmbeddingTable::Export(bool with_state) const {
  const KernelScope scope;
  const std::shared_lock reading(lock_);
  const int64_t count = store_.size();
  ReleaseHostFor(count + count * dim_ / 16);
  const Scratch<int64_t> slots(count);
  Snapshot copy;
  copy.keys = store_.List(slots.data());
  copy.values = Columns(slots.data(), count, 0, dim_);
  copy.state = Columns(slots.data(), count, dim_, with_state ? state_width_ : 0);
  copy.steps = store_.steps();

  const bool with_ages = with_state && store_.ages(), with_waiting = with_state && store_.waiting();
  copy.last_steps = Tensor::Allocate(DType::kInt64, {with_ages ? count : 0});
  for (int64_t i = 0; i < copy.last_steps.size(); ++i) {
    copy.last_steps.mutable_data<int64_t>()[i] = store_.ages()->last_step(slots[i]);
  }
  copy.waiting = Tensor::Allocate(DType::kInt64, {with_waiting ? store_.waiting()->size() : 0});
  if (with_waiting) {
    ReleaseHostFor(copy.waiting.size());
    int64_t* next = copy.waiting.mutable_data<int64_t>();
    store_.waiting()->ForEach([&](uint64_t entry) { *next++ = entry; });
  }
  return copy;
}

WrittenArrays EmbeddingTable::Write(int descriptor, int64_t offset) const {
  const KernelScope scope;
  ReleaseHost();
  const std::shared_lock reading(lock_);
  return WriteArrays(store_, key_dtype_, dim_, state_width_, descriptor, offset);
}

}  // namespace tfops
