#include "embedding/stepping.h"

#include <algorithm>
#include <atomic>

#include "base/host.h"
#include "embedding/key_digest.h"
#include "embedding/rows.h"
#include "embedding/table_group.h"

namespace tfops {
namespace {

constexpr int64_t kMostKeys = (int64_t{1} << 31) - 1;

// How many rows are summed before they are updated. Their sums stay in the first-level cache.
constexpr int64_t kRowsAtOnce = 64, kFloatsAtOnce = 4096;

// Steps one table after another. It has all its memory from the start, so a step cannot fail.
class Stepper {
 public:
  Stepper(int64_t most_keys, int64_t widest)
      : cells_(int64_t{1} << CellBits(most_keys)),
        places_(most_keys),
        slots_(most_keys + 2),
        splits_(most_keys + 3),
        rows_(most_keys),
        shares_(most_keys),
        wide_sum_(widest) {}

  void Step(const TableGroup::Member& member, const std::vector<Feature>& features,
            const std::vector<const Tensor*>& gradients) noexcept {
    const int64_t distinct = NumberSlots(member.slots, member.key_count);
    const uint32_t* places = places_.data();
    for (const size_t f : member.features) {
      Distribute(*features[f].bags, *gradients[f], member.table->dim(), places);
      places += features[f].bags->keys().size();
    }
    Update(*member.table, distinct);
    member.table->Renew(slots_.data() + 1, distinct);
  }

 private:
  static int CellBits(int64_t keys) { return BitWidth(keys) + 1; }

  // Numbers the distinct slots from 1, and returns how many there are. Each key gets its slot's
  // number in places_, and splits_[n] becomes where the keys of number n will start. A key that
  // waits for its row gets the number 0.
  //
  // A table's slots are small numbers that users do not choose, so a plain probe beats HashIndex.
  int64_t NumberSlots(const int64_t* slots, int64_t count) {
    const int bits = CellBits(count);
    const uint64_t mask = (uint64_t{1} << bits) - 1;
    uint32_t* const cells = cells_.data();
    int64_t *const known = slots_.data(), *const sizes = splits_.data();
    std::fill_n(cells, mask + 1, 0);
    std::fill_n(sizes, count + 1, 0);
    uint32_t distinct = 0;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t slot = slots[i];
      if (TFOPS_UNLIKELY(slot == RowStore::kAbsent)) {
        places_[i] = 0;
        continue;
      }
      known[0] = slot;  // So that an empty cell ends the probe too.
      uint64_t cell = Scramble(slot) >> (64 - bits);
      while (known[cells[cell]] != slot) cell = (cell + 1) & mask;
      const bool is_new = cells[cell] == 0;
      known[distinct + 1] = slot;
      distinct += is_new;
      places_[i] = cells[cell] = Select(is_new, distinct, cells[cell]);
    }
    for (int64_t i = 0; i < count; ++i) ++sizes[places_[i]];
    for (int64_t n = 0, start = 0; n <= distinct; ++n) start += std::exchange(sizes[n], start);
    return distinct;
  }

  // Once all keys have been placed, splits_[n] is where those of number n end.
  void Distribute(const Bags& bags, const Tensor& gradient, int64_t dim, const uint32_t* places) {
    const int64_t* const splits = bags.splits();
    const float* const weights = bags.weights();
    for (int64_t bag = 0; bag < bags.count(); ++bag) {
      const char* const row = gradient.bytes() + bag * dim * sizeof(float);
      const float divisor = bags.divides() ? bags.Divisor(bag) : 1;
      for (int64_t i = splits[bag], end = splits[bag + 1]; i < end; ++i) {
        const int64_t at = splits_[places[i]]++;
        rows_[at] = row;
        shares_[at] = divisor == 0 ? 0 : (weights == nullptr ? 1 : weights[i]) / divisor;
      }
    }
  }

  void Update(EmbeddingTable& table, int64_t distinct) {
    const int64_t dim = table.dim();
    const float rate = table.BeginStep();
    const int64_t at_once = std::clamp<int64_t>(kFloatsAtOnce / dim, 1, kRowsAtOnce);
    const auto update_range = [&](int64_t begin, int64_t end) {
      alignas(64) float narrow_sums[kFloatsAtOnce];
      float* const sums = dim > kFloatsAtOnce ? wide_sum_.data() : narrow_sums;
      float* records[kRowsAtOnce + kRowsAhead];
      for (int64_t first = begin; first < end; first += at_once) {
        const int64_t count = std::min(at_once, end - first), start = splits_[first];
        const int64_t known = std::min(count + kRowsAhead, end - first);
        for (int64_t i = 0; i < known; ++i) records[i] = table.record(slots_[first + i + 1]);
        SumRuns(Form::kFloat32, dim, {count, &splits_[first], &rows_[start], &shares_[start]},
                sums);
        table.optimizer().Update(records, known, sums, count, dim, rate);
      }
    };
    if (dim > kFloatsAtOnce) return update_range(0, distinct);  // There is only one wide sum.
    ForRowRanges(distinct, 2 * dim, update_range);
  }

  Scratch<uint32_t> cells_;
  Scratch<uint32_t> places_;
  Scratch<int64_t> slots_;
  Scratch<int64_t> splits_;
  Scratch<const char*> rows_;
  Scratch<float> shares_;
  Scratch<float> wide_sum_;
};

}  // namespace

void StepFeatures(const std::vector<Feature>& features, const std::vector<const Tensor*>& gradients,
                  std::vector<Evicted>& evicted) {
  const KernelScope scope;
  int64_t work = 0, widest = 0;
  for (size_t f = 0; f < features.size(); ++f) {
    RowSource* const table = features[f].table;
    const Bags* const bags = features[f].bags;
    if (dynamic_cast<EmbeddingTable*>(table) == nullptr) FailArgument("a frozen table cannot step");
    table->CheckKeys(bags->keys());
    bags->CheckGradient(*gradients[f], table->dim());
    work += bags->keys().size() * (1 + table->dim() / 128);
    widest = std::max(widest, table->dim());
  }
  ReleaseHostFor(4 * work);
  evicted.resize(features.size());

  TableGroup group(features, TableGroup::Writes::kAll);
  std::vector<const TableGroup::Member*> members;
  for (const TableGroup::Member& member : group.members()) {
    if (member.table->optimizer().rule == Rule::kNone) {
      Fail(Code::kFailedPrecondition, "the table has no optimizer");
    }
    if (member.key_count > kMostKeys) {
      FailArgument("a step takes at most ", kMostKeys, " keys a table, but got ", member.key_count);
    }
    members.push_back(&member);
  }
  if (members.empty()) return;
  // Among equals the newest table stays first: its rows were pooled last, and may be in cache.
  std::sort(members.begin(), members.end(), [](auto* a, auto* b) {
    return a->key_count == b->key_count ? a < b : a->key_count > b->key_count;
  });

  // With a table for each thread, each takes whole tables. Otherwise they share each table's rows.
  const size_t threads = members.size() > 1 ? ThreadCount() : 1;
  const size_t stepper_count = members.size() >= threads ? threads : 1;
  std::vector<Stepper> steppers;
  steppers.reserve(stepper_count);
  for (size_t s = 0; s < stepper_count; ++s) steppers.emplace_back(members[s]->key_count, widest);

  group.FindSlots();
  group.Admit(/*is_step=*/true);
  // Stepper s starts with table s, and those that follow are no larger.
  std::atomic<size_t> next{stepper_count};
  ForTasks(stepper_count, work, [&](int64_t s) {
    for (size_t m = s; m < members.size(); m = next++) {
      steppers[s].Step(*members[m], features, gradients);
    }
  });
  group.Evict(evicted.data());
}

}  // namespace tfops
