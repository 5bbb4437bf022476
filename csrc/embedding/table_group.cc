#include "embedding/table_group.h"

#include <algorithm>

#include "lookup/key_writer.h"

namespace tfops {
namespace {

constexpr int64_t kKeysPerTask = 2048;

}  // namespace

TableGroup::TableGroup(const std::vector<Feature>& features, Writes writes)
    : features_(features), feature_slots_(features.size()) {
  std::vector<std::pair<EmbeddingTable*, size_t>> uses;
  for (size_t f = 0; f < features.size(); ++f) {
    if (auto* table = dynamic_cast<EmbeddingTable*>(features[f].table)) uses.emplace_back(table, f);
  }
  std::sort(uses.begin(), uses.end(), [](const auto& a, const auto& b) {
    return a.first == b.first ? a.second < b.second : a.first->serial_ > b.first->serial_;
  });
  const auto is_written = [&](const EmbeddingTable* table) {
    return writes == Writes::kAll || (writes == Writes::kBounded && table->store_.bounded());
  };
  int64_t key_count = 0;
  for (const auto& [table, f] : uses) {
    if (is_written(table)) key_count += features[f].bags->keys().size();
  }
  slots_ = Tensor::Allocate(DType::kInt64, {key_count});

  int64_t* next_slot = slots_.mutable_data<int64_t>();
  members_.reserve(uses.size());
  for (const auto& [table, f] : uses) {
    if (members_.empty() || members_.back().table != table) {
      Member& member = members_.emplace_back();
      member.table = table;
      if (is_written(table)) {
        member.writing = std::unique_lock(table->lock_);
        member.slots = next_slot;
      } else {
        member.reading = std::shared_lock(table->lock_);
      }
    }
    Member& member = members_.back();
    member.features.push_back(f);
    if (!member.writing) continue;
    feature_slots_[f] = next_slot;
    member.key_count += features[f].bags->keys().size();
    next_slot = member.slots + member.key_count;
  }
}

bool TableGroup::AdmitsAll(size_t feature) const {
  const auto* const table = dynamic_cast<const EmbeddingTable*>(features_[feature].table);
  return table != nullptr && !table->store_.delays();
}

void TableGroup::FindSlots() {
  struct Task {
    const RowStore* store;
    size_t feature;
    int64_t begin;
  };
  std::vector<Task> tasks;
  for (const Member& member : members_) {
    if (!member.writing) continue;
    for (const size_t f : member.features) {
      const FoundSlots& found = features_[f].found;
      if (found.table == member.table->serial_ && found.version == member.table->store_.version()) {
        std::copy_n(found.slots.data<int64_t>(), found.slots.size(), feature_slots_[f]);
        continue;
      }
      for (int64_t begin = 0; begin < features_[f].bags->keys().size(); begin += kKeysPerTask) {
        tasks.push_back({&member.table->store_, f, begin});
      }
    }
  }
  ForTasks(tasks.size(), slots_.size(), [&](int64_t t) {
    const auto [store, f, begin] = tasks[t];
    const Tensor& keys = features_[f].bags->keys();
    store->Find(keys, begin, std::min(begin + kKeysPerTask, keys.size()),
                feature_slots_[f] + begin);
  });
}

void TableGroup::ReportSlots(std::vector<Feature>& features) const {
  for (const Member& member : members_) {
    if (!member.writing) continue;
    for (const size_t f : member.features) {
      const int64_t first = feature_slots_[f] - slots_.data<int64_t>();
      features[f].found = {member.table->serial_, member.table->store_.version(),
                           slots_.View({features[f].bags->keys().size()}, first)};
    }
  }
}

Tensor TableGroup::KeysOf(const Member& member) const {
  const Tensor& first = features_[member.features[0]].bags->keys();
  if (member.features.size() == 1) return first;
  KeyWriter joined(first.dtype(), member.key_count, 8 * member.key_count);
  for (const size_t f : member.features) {
    const Tensor& keys = features_[f].bags->keys();
    for (int64_t i = 0; i < keys.size(); ++i) {
      if (keys.dtype() == DType::kString) {
        joined.Append(keys.strings()[i]);
      } else {
        joined.Append(WithIntegers(keys, [i](auto* data) -> int64_t { return data[i]; }));
      }
    }
  }
  return joined.Finish();
}

void TableGroup::Admit(bool is_step) {
  for (Member& member : members_) {
    RowStore& store = member.table->store_;
    if (store.delays() && !is_step) continue;
    int64_t signs = 0;  // Only an absent key's slot is negative.
    for (int64_t i = 0; i < member.key_count; ++i) signs |= member.slots[i];
    if (signs < 0 || (is_step && store.ages())) {
      member.admission = store.Prepare(KeysOf(member), member.slots, is_step);
    }
  }
  for (Member& member : members_) {
    if (!member.admission) continue;
    member.table->store_.Commit(*member.admission, member.slots);
    member.table->Initialize(*member.admission, true);
  }
}

void TableGroup::Touch() {
  int64_t work = 0;
  for (const Member& member : members_) work += member.table->store_.bounded() * member.key_count;
  ForTasks(members_.size(), work, [&](int64_t m) {
    members_[m].table->store_.Touch(members_[m].slots, members_[m].key_count);
  });
}

void TableGroup::Evict(Evicted* evicted) {
  for (Member& member : members_) {
    if (!member.admission) continue;
    evicted[member.features[0]] = member.table->store_.Evict(std::move(*member.admission));
  }
}

}  // namespace tfops
