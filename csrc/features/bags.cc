// The fused kernels that look ids up in an embedding, and add up each bag of them without gathering
// the rows first. The last inputs are the embedding's parts. Whatever is unusual, they throw.
#include <algorithm>

#include "arrays/strided.h"
#include "base/cpu.h"
#include "features/table_rows.h"
#include "sparse/entries.h"
#include "sparse/tiles.h"

namespace tfops {
namespace {

// Ids repeat, so a table is larger than its rows in use.
bool IsCached(const TableRows& table) { return table.bytes() <= 4 * kCacheBytes; }

// Where some rows of a table lie, in the order in which they are added.
class Picked {
 public:
  Picked(const TableRows& table, int64_t most)
      : table_(table), rows_(most), is_cached_(IsCached(table)) {}

  void Pick(int64_t id) { rows_[count_++] = table_.Row(id); }
  void Pick(const Tensor& ids, int64_t begin, int64_t end) {
    WithIntegers(
        ids, [&](auto* id) { table_.FindRows(id + begin, end - begin, rows_.data() + count_); });
    count_ += end - begin;
  }

  // Puts `zeros` in the place of each row that is not kept.
  void Mask(const char* is_kept, const float* zeros) {
    const float** const rows = rows_.data();
    for (int64_t i = 0, count = count_; i < count; ++i) rows[i] = is_kept[i] ? rows[i] : zeros;
  }

  int64_t count() const { return count_; }

  const float* const* operator()(int64_t first, int64_t size) const {
    const int64_t end = is_cached_ ? 0 : std::min(first + size + kRowsEarly, count_);
    for (int64_t i = first == 0 ? 0 : first + kRowsEarly; i < end; ++i) {
      // Padding repeats one id.
      if (i == 0 || rows_[i] != rows_[i - 1]) PrefetchRow(rows_[i], table_.width() * sizeof(float));
    }
    return rows_.data() + first;
  }

 private:
  const TableRows& table_;
  Scratch<const float*> rows_;
  int64_t count_ = 0;
  const bool is_cached_;
};

void AddWeighted(const Picked& picked, int64_t begin, int64_t end, int64_t width,
                 const float* weights, float* total) {
  WithBestIsa([&](auto) {
    if (weights == nullptr)
      return AddRun(picked, begin, end, width, [](int64_t) { return 1.0f; }, total);
    AddRun(picked, begin, end, width, [=](int64_t i) { return weights[i]; }, total);
  });
}

// What adding a row costs, in the elements of ForPieces.
int64_t CostOfRow(const TableRows& table) { return table.width() / (IsCached(table) ? 4 : 1) + 4; }

void CheckWeights(const Tensor& ids, const Tensor& weights, DType dtype) {
  CheckDType("weights", weights, dtype);
  Shape shape = ids.shape();
  shape.push_back(1);
  if (weights.shape() != shape) FailArgument("there must be a weight for each id");
}

// Each run along the last axis of the ids is a bag.
Kernel PoolRows(const Attributes& attributes) {
  const bool is_mean = attributes.Bool("is_mean"), has_weights = attributes.Bool("has_weights");
  return [=, partitioning = Partitioning(attributes)](Inputs in, Outputs out) {
    const Tensor ids = AsIndices("ids", in[0]);
    if (ids.rank() == 0 || ids.size() == 0) FailArgument("`ids` must not be empty");
    const bool is_masked = has_weights && in[1].dtype() == DType::kBool;
    if (has_weights) CheckWeights(ids, in[1], is_masked ? DType::kBool : DType::kFloat32);
    const float* const weights = has_weights && !is_masked ? in[1].data<float>() : nullptr;
    const TableRows table(in.Part(1 + has_weights, in.size()), partitioning);
    const int64_t length = ids.shape().back(), width = table.width();
    Shape shape = ids.shape();
    shape[ids.rank() - 1] = width;
    out[0] = Zeros(DType::kFloat32, std::move(shape));
    const Tensor zeros = is_masked ? Zeros(DType::kFloat32, {width}) : Tensor();
    ForPieces(ids.size() / length, CheckedBytes(length, CostOfRow(table)),
              [&](int64_t begin, int64_t end) {
                Picked picked(table, (end - begin) * length);
                picked.Pick(ids, begin * length, end * length);
                if (is_masked) picked.Mask(in[1].bytes() + begin * length, zeros.data<float>());
                float* const totals = out[0].mutable_data<float>() + begin * width;
                for (int64_t bag = 0; bag < end - begin; ++bag) {
                  AddWeighted(picked, bag * length, (bag + 1) * length, width,
                              weights == nullptr ? nullptr : weights + begin * length,
                              totals + bag * width);
                }
                const float divisor = length;
                for (int64_t i = 0; is_mean && i < (end - begin) * width; ++i) totals[i] /= divisor;
              });
  };
}

// Ids that each name their bag, in ascending order.
class Bags {
 public:
  Bags(const TableRows& table, int64_t bag_count, int64_t id_count)
      : table_(table),
        count_(bag_count),
        picked_(table, id_count),
        starts_(CheckedBytes(bag_count, 1) + 1) {
    ReleaseHostFor(std::max(bag_count, id_count));
    starts_[0] = 0;
  }

  void Add(int64_t bag, int64_t id) {
    if (TFOPS_UNLIKELY(bag < last_ || bag >= count_)) FailArgument("the bags are out of order");
    while (last_ < bag) starts_[++last_] = picked_.count();
    picked_.Pick(id);
  }

  // An empty bag gives zeros.
  Tensor Combine(SegmentCombiner combiner, const float* weights) {
    while (last_ < count_) starts_[++last_] = picked_.count();
    const int64_t width = table_.width();
    Tensor totals = Zeros(DType::kFloat32, {count_, width});
    const int64_t cost = CheckedBytes(picked_.count() / count_ + 1, CostOfRow(table_));
    ForPieces(count_, cost, [&, to = totals.mutable_data<float>()](int64_t first, int64_t last) {
      WithBestIsa([&](auto) {
        for (int64_t bag = first; bag < last && weights == nullptr; ++bag) {
          if (starts_[bag] == starts_[bag + 1]) continue;
          CombineRun(picked_, starts_[bag], starts_[bag + 1], width, combiner, to + bag * width);
        }
      });
      for (int64_t bag = first; bag < last && weights != nullptr; ++bag) {
        AddWeighted(picked_, starts_[bag], starts_[bag + 1], width, weights, to + bag * width);
      }
    });
    return totals;
  }

 private:
  const TableRows& table_;
  const int64_t count_;
  Picked picked_;
  Scratch<int64_t> starts_;
  int64_t last_ = 0;
};

SegmentCombiner ReadCombiner(const Attributes& attributes) {
  return static_cast<SegmentCombiner>(attributes.Int("combiner"));
}

Kernel CombineSegments(const Attributes& attributes) {
  return [combiner = ReadCombiner(attributes), has_weights = attributes.Bool("has_weights"),
          partitioning = Partitioning(attributes)](Inputs in, Outputs out) {
    const Tensor ids = AsIndices("ids", in[0]), segments = AsIndices("segment_ids", in[1]);
    const int64_t count = ids.size();
    if (ids.rank() != 1 || count == 0 || segments.shape() != ids.shape()) {
      FailArgument("`ids` and `segment_ids` must be vectors of one length");
    }
    if (has_weights) CheckWeights(ids, in[2], DType::kFloat32);
    const float* const weights = has_weights ? in[2].data<float>() : nullptr;
    const TableRows table(in.Part(2 + has_weights, in.size()), partitioning);
    const int64_t last =
        WithIntegers(segments, [=](auto* bag) -> int64_t { return bag[count - 1]; });
    Bags bags(table, CheckedBytes(last, 1) + 1, count);
    WithIntegers(ids, [&](auto* id) {
      WithIntegers(segments, [&](auto* bag) {
        for (int64_t i = 0; i < count; ++i) bags.Add(bag[i], id[i]);
      });
    });
    out[0] = bags.Combine(combiner, weights);
  };
}

// Each row of a sparse matrix is a bag, without its negative ids.
Kernel CombineSparseRows(const Attributes& attributes) {
  return [combiner = ReadCombiner(attributes), partitioning = Partitioning(attributes)](
             Inputs in, Outputs out) {
    const Tensor ids = AsIndices("ids", in[1]);
    const Shape shape = ReadDenseShape(kInputNames, in[0], &ids, in[2]);
    // The graphs that this stands for hold the lengths as int32.
    if (shape.size() != 2 || shape[0] == 0 || std::max(shape[0], shape[1]) > INT32_MAX) {
      FailArgument("the ids must be a matrix with rows");
    }
    const TableRows table(in.Part(3, in.size()), partitioning);
    Bags bags(table, shape[0], ids.size());
    const uint64_t height = shape[0], width = shape[1];
    WithIntegers(ids, [&, index = in[0].data<uint64_t>()](auto* id) {
      for (int64_t i = 0, count = ids.size(); i < count; ++i) {
        if (TFOPS_UNLIKELY(index[2 * i] >= height || index[2 * i + 1] >= width)) {
          FailArgument("an index is outside the matrix");
        }
        if (id[i] >= 0) bags.Add(index[2 * i], id[i]);
      }
    });
    out[0] = bags.Combine(combiner, nullptr);
  };
}

Kernel GatherFromParts(const Attributes& attributes) {
  return [partitioning = Partitioning(attributes)](Inputs in, Outputs out) {
    const Tensor ids = AsIndices("ids", in[0]);
    if (ids.rank() != 1) FailArgument("`ids` must be a vector");
    const TableRows table(in.Part(1, in.size()), partitioning);
    const int64_t width = table.width();
    out[0] = Tensor::Allocate(DType::kFloat32, {ids.size(), width});
    ForPieces(ids.size(), width + 8, [&](int64_t begin, int64_t end) {
      WithIntegers(ids, [&, to = out[0].mutable_data<float>()](auto* id) {
        for (int64_t i = begin; i < end; ++i) std::copy_n(table.Row(id[i]), width, to + i * width);
      });
    });
  };
}

const KernelEntry kKernels[] = {
    {"_PoolRows", PoolRows},
    {"_CombineSegments", CombineSegments},
    {"_CombineSparseRows", CombineSparseRows},
    {"_GatherFromParts", GatherFromParts},
};

}  // namespace
}  // namespace tfops
