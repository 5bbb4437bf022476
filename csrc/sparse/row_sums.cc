// The kernels that pick rows of a matrix and add each to a row of the result, without gathering
// them first. They add in TensorFlow's order, so that floats get the same bits.
#include <numeric>

#include "arithmetic/cast.h"
#include "arithmetic/short_floats.h"
#include "arithmetic/signless.h"
#include "arrays/gather.h"
#include "arrays/strided.h"
#include "arrays/transpose.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "sparse/entries.h"
#include "sparse/tiles.h"

namespace tfops {
namespace {

// The integers as int64 that nobody can change, all in [0, limit).
Tensor ReadRows(const char* argument, const Tensor& given, int64_t limit) {
  ReleaseHostFor(given.size());
  Tensor rows = Cast(AsIndices(argument, given), DType::kInt64).Owned();
  const int64_t *const first = rows.data<int64_t>(), *const last = first + rows.size();
  const auto is_outside = [limit](int64_t row) { return (row < 0) | (row >= limit); };
  if (WithBestIsa([&](auto) { return std::count_if(first, last, is_outside); }) > 0) {
    const int64_t* const fault = std::find_if(first, last, is_outside);
    FailIndex(argument, fault - first, *fault, limit);
  }
  return rows;
}

// Row sources[i] of the data goes to row targets[i] of the result.
struct Picks {
  Picks(Tensor from, Tensor to)
      : source_rows(std::move(from)),
        target_rows(std::move(to)),
        sources(source_rows.data<int64_t>()),
        targets(target_rows.data<int64_t>()),
        count(source_rows.size()),
        ascending(std::is_sorted_until(targets, targets + count) - targets) {}

  // Calls body(begin, end) for each run of picks with one target. If they ascend, no two runs
  // share a target, and the pool can take them.
  template <class Body>
  void ForRuns(int64_t width, const Body& body) const {
    const int64_t* const target = targets;
    const auto run_from = [&](int64_t i) {
      if (i == 0 || i == count) return i;
      return static_cast<int64_t>(std::upper_bound(target + i, target + count, target[i - 1]) -
                                  target);
    };
    const auto add_runs = [&](int64_t first, int64_t last) {
      WithBestIsa([&](auto) {
        for (int64_t begin = run_from(first), stop = run_from(last), end; begin < stop;
             begin = end) {
          for (end = begin + 1; end < stop && target[end] == target[begin];) ++end;
          body(begin, end);
        }
      });
    };
    const int64_t cost = width / 2 + 4;  // Of a pick, in elements.
    ReleaseHostFor(std::min(cost, kTaskElements) * count / 2);
    if (ascending < count) return add_runs(0, count);
    ParallelRanges(count, std::max<int64_t>(1, kTaskElements / cost), add_runs);
  }

  const Tensor source_rows, target_rows;
  const int64_t *const sources, *const targets;
  const int64_t count;
  const int64_t ascending;  // How many targets come before the first that falls.
};

template <class T>
struct Matrix {
  // Finds the rows of `count` picks, and asks for some that come later.
  const T** Fetch(const Picks& picks, int64_t first, int64_t count, const T** rows) const {
    for (int64_t i = 0; i < count; ++i) rows[i] = data + picks.sources[first + i] * width;
    for (int64_t i = 0; i < count && !is_cached; ++i) {
      const int64_t later = picks.sources[std::min(first + i + kRowsEarly, picks.count - 1)];
      PrefetchRow(data + later * width, width * sizeof(T));
    }
    return rows;
  }

  const T* data;
  int64_t width;
  bool is_cached;  // So small that prefetching would only cost.
};

template <class T>
void CombineRuns(const Matrix<T> matrix, const Picks& picks, SegmentCombiner combiner, T* totals) {
  picks.ForRuns(matrix.width, [&](int64_t begin, int64_t end) {
    const T* rows[kGroup + 1];
    const auto fetch = [&](int64_t first, int64_t size) {
      return matrix.Fetch(picks, first, size, rows);
    };
    CombineRun(fetch, begin, end, matrix.width, combiner,
               totals + picks.targets[begin] * matrix.width);
  });
}

template <class T>
void AddWeightedRuns(const Matrix<T> matrix, const Picks& picks, const T* weights, T* totals) {
  picks.ForRuns(matrix.width, [&](int64_t begin, int64_t end) {
    const T* rows[kGroup];
    const auto fetch = [&](int64_t first, int64_t size) {
      return matrix.Fetch(picks, first, size, rows);
    };
    const auto weight = [=](int64_t i) { return weights[i]; };
    AddRun(fetch, begin, end, matrix.width, weight, totals + picks.targets[begin] * matrix.width);
  });
}

// Calls body(matrix) with the rows of `data`. Integers come as unsigned ones, which wrap.
template <class Body>
void WithMatrix(const Tensor& data, const Body& body) {
  const bool is_real = WithRealType(data.dtype(), [&](auto zero) {
    using T = Signless<decltype(zero)>;
    const int64_t width = data.shape().Product(1, data.rank());
    body(Matrix<T>{data.data<T>(), width, data.size() * sizeof(T) <= kCacheBytes});
  });
  if (!is_real) FailDType("data", data, "integers or floats");
}

// Gives `count` rows of sums from add(matrix, picks, weights, sums). Short floats are summed as
// float32, and only the picked rows of a long table are widened.
template <class Add>
Tensor SumPicks(const Tensor& data, const Tensor& weights, const Picks& picks, int64_t count,
                const Add& add) {
  if (IsShortFloat(data.dtype()) && picks.count < data.shape()[0]) {
    Tensor in_turn = Tensor::Allocate(DType::kInt64, {picks.count});
    std::iota(in_turn.mutable_data<int64_t>(), in_turn.mutable_data<int64_t>() + picks.count,
              int64_t{0});
    const Tensor picked = Gather(data, picks.source_rows.View({picks.count}), 0);
    return SumPicks(picked, weights, Picks(std::move(in_turn), picks.target_rows), count, add);
  }
  const auto run = [&](Inputs in, Outputs out) {
    Shape shape = in[0].shape();
    shape[0] = count;
    out[0] = Zeros(in[0].dtype(), std::move(shape));
    if (out[0].size() == 0) return;
    WithMatrix(in[0], [&](auto matrix) {
      using T = std::decay_t<decltype(*matrix.data)>;
      add(matrix, picks, in[1].data<T>(), out[0].mutable_data<T>());
    });
  };
  const Tensor* const inputs[] = {&data, &weights};
  Tensor sums;
  WithShortFloats(std::cref(run))({inputs, 2}, {&sums, 1});
  return sums;
}

Tensor SumWeighted(const Tensor& data, const Tensor& weights, const Picks& picks, int64_t count) {
  if (weights.dtype() != data.dtype() || weights.shape() != Shape{picks.count}) {
    FailArgument("the weights must be ", picks.count, " of ", NameOf(data.dtype()), ", but are ",
                 Describe(weights));
  }
  return SumPicks(data, weights, picks, count, [&](auto matrix, auto&&... rest) {
    if constexpr (sizeof *matrix.data >= 4) {
      AddWeightedRuns(matrix, rest...);
    } else {
      FailDType("data", data, "floats, or integers of 32 or 64 bits");
    }
  });
}

// From `data`, `indices` and `segment_ids`. Without `num_segments`, the last id gives their number.
std::pair<Picks, int64_t> ReadSegments(Inputs in, const Tensor* num_segments, bool must_ascend) {
  if (in[0].rank() == 0) FailArgument("`data` must have rows, but is ", Describe(in[0]));
  if (in[1].rank() != 1 || in[1].shape() != in[2].shape()) {
    FailArgument("`indices` and `segment_ids` must be vectors of one length, but are ",
                 Describe(in[1]), " and ", Describe(in[2]));
  }
  int64_t count = num_segments == nullptr ? INT64_MAX : ReadScalar("num_segments", *num_segments);
  if (count < 0) FailArgument("`num_segments` must be a count, but is ", count);
  const Picks picks(ReadRows("indices", in[1], in[0].shape()[0]),
                    ReadRows("segment_ids", in[2], count));
  if (must_ascend && picks.ascending < picks.count) {
    FailArgument("`segment_ids` must ascend, but element ", picks.ascending, " is ",
                 picks.targets[picks.ascending]);
  }
  if (num_segments == nullptr) count = picks.count == 0 ? 0 : picks.targets[picks.count - 1] + 1;
  return {picks, count};
}

Tensor CombineSegments(Inputs in, SegmentCombiner combiner) {
  const auto [picks, count] = ReadSegments(in, in.size() == 4 ? &in[3] : nullptr, true);
  return SumPicks(in[0], Tensor(), picks, count, [=](auto matrix, auto& picked, auto*, auto* sums) {
    CombineRuns(matrix, picked, combiner, sums);
  });
}

template <SegmentCombiner kCombiner>
void SparseSegment(Inputs in, Outputs out) {
  out[0] = CombineSegments(in, kCombiner);
}

void WeightedSegmentSum(Inputs in, Outputs out) {
  const bool is_counted = in.size() == 5;
  const auto [picks, count] = ReadSegments(in, is_counted ? &in[4] : nullptr, !is_counted);
  out[0] = SumWeighted(in[0], in[3], picks, count);
}

Kernel SparseTensorDenseMatMul(const Attributes& attributes) {
  const bool turns_a = attributes.Bool("adjoint_a"), turns_b = attributes.Bool("adjoint_b");
  return [=](Inputs in, Outputs out) {
    const Tensor indices = Cast(in[0], DType::kInt64);
    const Shape shape =
        ReadDenseShape({"a_indices", "a_values", "a_shape"}, indices, &in[1], in[2]);
    const int outer = turns_a ? 1 : 0, inner = 1 - outer;
    if (shape.size() != 2 || in[3].rank() != 2 || shape[inner] != in[3].shape()[turns_b ? 1 : 0]) {
      FailArgument("`a_shape`, ", Describe(shape), turns_a ? " transposed" : "", ", and `b`, ",
                   Describe(in[3].shape()), turns_b ? " transposed" : "",
                   ", must be matrices whose inner lengths match");
    }
    const auto column = [&](int axis) {
      return ReadRows("a_indices", SliceAxis(indices, 1, axis, 1), shape[axis]);
    };
    const Picks picks(column(inner), column(outer));
    out[0] = SumWeighted(turns_b ? Permuted(in[3], {1, 0}) : in[3], in[1], picks, shape[outer]);
  };
}

const KernelEntry kKernels[] = {
    {"SparseSegmentSum", Direct<SparseSegment<SegmentCombiner::kSum>>},
    {"SparseSegmentMean", Direct<SparseSegment<SegmentCombiner::kMean>>},
    {"SparseSegmentSqrtN", Direct<SparseSegment<SegmentCombiner::kSqrtN>>},
    {"_WeightedSegmentSum", Direct<WeightedSegmentSum>},
    {"SparseTensorDenseMatMul", SparseTensorDenseMatMul},
};

}  // namespace
}  // namespace tfops
