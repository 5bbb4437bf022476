#include "embedding/pooling.h"

#include <algorithm>

#include "base/cpu.h"
#include "base/host.h"
#include "embedding/table_group.h"
#include "kernel/arguments.h"

namespace tfops {
namespace {

struct Task {
  size_t feature;
  int64_t begin;  // Bags.
  int64_t end;
};

// The end of the longest run of bags from `begin` that has at most `keys` keys, but one at least.
int64_t EndOfRun(const int64_t* splits, int64_t begin, int64_t limit, int64_t keys) {
  const int64_t* const beyond =
      std::upper_bound(splits + begin + 1, splits + limit + 1, splits[begin] + keys);
  return std::max<int64_t>(begin + 1, beyond - splits - 1);
}

void AddTasks(size_t feature, const Bags& bags, int64_t dim, std::vector<Task>& tasks) {
  const int64_t keys = std::clamp<int64_t>((1 << 17) / dim, 1, 4 * RowBlock::kMostKeys);
  for (int64_t begin = 0; begin < bags.count(); begin = tasks.back().end) {
    const int64_t limit = std::min(bags.count(), begin + keys);
    tasks.push_back({feature, begin, EndOfRun(bags.splits(), begin, limit, keys)});
  }
}

void Divide(const Bags& bags, int64_t begin, int64_t end, int64_t dim, float* out) {
  WithBestIsa([&](auto) {
    for (int64_t bag = begin; bag < end; ++bag) {
      float* const row = out + bag * dim;
      const float divisor = bags.Divisor(bag);
      if (divisor == 0) {
        std::fill_n(row, dim, 0.0f);
      } else if (divisor != 1) {
        for (int64_t j = 0; j < dim; ++j) row[j] /= divisor;
      }
    }
  });
}

// `slots` are those of the keys in a live table, if they have been found already.
void PoolBags(const Feature& feature, const int64_t* slots, int64_t begin, int64_t end,
              float* out) {
  const RowSource& table = *feature.table;
  const Bags& bags = *feature.bags;
  const int64_t* const splits = bags.splits();
  RowBlock block;
  const auto sum = [&](int64_t bag, int64_t count, const int64_t* bounds, bool continues) {
    const int64_t first = bounds[0];
    const int key_count = bounds[count] - first;
    if (slots == nullptr) {
      table.FindRows(bags.keys(), first, key_count, block);
    } else {
      static_cast<const EmbeddingTable&>(table).RowsAt(slots + first, bags.keys(), first, key_count,
                                                       block);
    }
    Runs runs = {count, bounds, block.rows};
    if (bags.weights() != nullptr) runs.weights = bags.weights() + first;
    if (block.has_tags) runs.tags = block.tags;
    runs.continues = continues;
    SumRuns(table.form(), table.dim(), runs, out + bag * table.dim());
  };
  for (int64_t bag = begin, next; bag < end; bag = next) {
    next = EndOfRun(splits, bag, end, RowBlock::kMostKeys);
    if (splits[next] - splits[bag] <= RowBlock::kMostKeys) {
      sum(bag, next - bag, splits + bag, false);
    } else {
      for (int64_t first = splits[bag]; first < splits[next]; first += RowBlock::kMostKeys) {
        const int64_t piece[] = {first, std::min(splits[next], first + RowBlock::kMostKeys)};
        sum(bag, 1, piece, first > splits[bag]);
      }
    }
    if (bags.divides()) Divide(bags, bag, next, table.dim(), out);
  }
}

// A table whose keys are the numbers of its rows.
class Matrix final : public RowSource {
 public:
  explicit Matrix(const Tensor& rows)
      : RowSource(DType::kInt64, Form::kFloat32, rows.shape()[1]), rows_(rows) {}

  void FindRows(const Tensor& keys, int64_t first, int count, RowBlock& block) const override {
    const int64_t height = rows_.shape()[0];
    for (int i = 0; i < count; ++i) {
      const int64_t place = keys.data<int64_t>()[first + i];
      if (place < 0 || place >= height) FailIndex("places", first + i, place, height);
      block.rows[i] = rows_.bytes() + place * dim_ * sizeof(float);
    }
  }

 private:
  const Tensor& rows_;
};

}  // namespace

void PoolFeatures(std::vector<Feature>& features, Access access, std::vector<Tensor>& pooled,
                  std::vector<Evicted>& evicted) {
  const KernelScope scope;
  pooled.reserve(features.size());
  int64_t work = 0;
  for (const auto& [table, bags, _] : features) {
    table->CheckKeys(bags->keys());
    table->CheckIntact();
    pooled.push_back(Tensor::Allocate(DType::kFloat32, bags->PooledShape(table->dim())));
    work += (bags->keys().size() + bags->count() / 2) * (1 + table->dim() / 128);
  }
  ReleaseHostFor(4 * work);
  evicted.resize(features.size());

  using Writes = TableGroup::Writes;
  const Writes writes = access == Access::kCreate ? Writes::kAll
                        : access == Access::kUse  ? Writes::kBounded
                                                  : Writes::kNone;
  TableGroup group(features, writes);
  std::vector<Task> before_admission, after_admission;
  bool writes_any = false;
  for (size_t f = 0; f < features.size(); ++f) {
    const Bags& bags = *features[f].bags;
    const bool creates = access == Access::kCreate && group.AdmitsAll(f);
    AddTasks(f, bags, features[f].table->dim(), creates ? after_admission : before_admission);
    writes_any |= group.slots(f) != nullptr && bags.count() > 0;
  }
  const auto run = [&](const std::vector<Task>& tasks) {
    ForTasks(tasks.size(), work, [&](int64_t t) {
      const auto [f, begin, end] = tasks[t];
      PoolBags(features[f], group.slots(f), begin, end, pooled[f].mutable_data<float>());
    });
  };
  if (writes_any) group.FindSlots();
  // These come first, since they can fail: making up the rows of absent keys takes memory.
  run(before_admission);
  for (const Feature& feature : features) feature.table->CheckIntact();
  if (!writes_any) return;

  if (access == Access::kCreate) group.Admit(/*is_step=*/false);
  run(after_admission);
  group.ReportSlots(features);
  group.Touch();
  group.Evict(evicted.data());
}

Tensor PoolMatrix(const Tensor& rows, const Tensor& places, const Bags& bags) {
  if (rows.dtype() != DType::kFloat32 || rows.rank() != 2 || rows.shape()[1] == 0) {
    FailArgument("`rows` must be a float32 matrix with columns, but is ", Describe(rows));
  }
  Matrix matrix(rows);
  const Bags renumbered = bags.WithKeys(places);
  std::vector<Evicted> none;
  std::vector<Tensor> pooled;
  std::vector<Feature> features = {{&matrix, &renumbered}};
  PoolFeatures(features, Access::kPeek, pooled, none);
  return std::move(pooled[0]);
}

}  // namespace tfops
