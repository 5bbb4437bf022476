// The kernels that pick rows of a matrix and add each to a row of the result, without gathering
// them first. They add in TensorFlow's order, so that floats get the same bits.
#include <cmath>
#include <numeric>

#include "arithmetic/cast.h"
#include "arithmetic/short_floats.h"
#include "arrays/gather.h"
#include "arrays/strided.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "sparse/entries.h"

namespace tfops {
namespace {

constexpr int64_t kGroup = 8;             // Rows that are added in registers.
constexpr int64_t kRowsAhead = 16;        // How early a row is prefetched.
constexpr int64_t kMostPrefetched = 512;  // Bytes of a row. The CPU notices longer runs itself.

// A checked copy of every `step`th integer of a tensor, from `first` on. All are in [0, limit).
Scratch<int64_t> ReadRows(const char* argument, const Tensor& given, int64_t limit,
                          int64_t first = 0, int64_t step = 1) {
  const Tensor integers = AsIndices(argument, given);
  const int64_t count = integers.size() / step;
  Scratch<int64_t> rows(count);
  ReleaseHostFor(count);
  WithIntegers(integers, [&, out = rows.data()](auto* data) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = data[first + i * step];
      if (TFOPS_UNLIKELY(row < 0 || row >= limit)) FailIndex(argument, i, row, limit);
      out[i] = row;
    }
  });
  return rows;
}

// Row sources[i] of the data goes to row targets[i] of the result.
struct Picks {
  Picks(Scratch<int64_t> from, Scratch<int64_t> to, int64_t size)
      : sources(std::move(from)),
        targets(std::move(to)),
        count(size),
        ascending(std::is_sorted_until(targets.data(), targets.data() + count) - targets.data()) {}

  // Calls body(begin, end) for each run of picks with one target. If they ascend, no two runs
  // share a target, and the pool can take them.
  template <class Body>
  void ForRuns(int64_t width, const Body& body) const {
    const int64_t* const target = targets.data();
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

  Scratch<int64_t> sources, targets;
  const int64_t count;
  const int64_t ascending;  // How many targets come before the first that falls.
};

template <class T>
struct Matrix {
  // Finds the rows of `count` picks, and asks for some that come later.
  void Fetch(const Picks& picks, int64_t first, int64_t count, const T** rows) const {
    const int64_t bytes = std::min<int64_t>(width * sizeof(T), kMostPrefetched);
    for (int64_t i = 0; i < count; ++i) {
      rows[i] = data + picks.sources[first + i] * width;
      const int64_t later = picks.sources[std::min(first + i + kRowsAhead, picks.count - 1)];
      const char* const row = reinterpret_cast<const char*>(data + later * width);
      for (int64_t offset = 0; offset < bytes; offset += 64) Prefetch(row + offset);
      Prefetch(row + bytes - 1);
    }
  }

  const T* data;
  int64_t width;
};

// Calls body(column, lanes) over a row, where `lanes` is a vector type as wide as still fits.
template <class T, class Body>
void ForLanes(int64_t width, const Body& body) {
  typedef T Wide __attribute__((vector_size(32)));
  typedef T Narrow __attribute__((vector_size(16)));
  constexpr int64_t kWide = sizeof(Wide) / sizeof(T);
  int64_t column = 0;
  for (; column + kWide <= width; column += kWide) body(column, static_cast<Wide*>(nullptr));
  for (; column + kWide / 2 <= width; column += kWide / 2)
    body(column, static_cast<Narrow*>(nullptr));
  for (; column < width; ++column) body(column, static_cast<T*>(nullptr));
}

// Sets `total` to the sum of some rows, or adds that sum to it.
template <class T>
void AddGroup(const T* const* rows, int64_t count, int64_t width, bool is_first, T* total) {
  ForLanes<T>(width, [&](int64_t column, auto* lanes) {
    std::remove_pointer_t<decltype(lanes)> sum, next;
    std::memcpy(&sum, rows[0] + column, sizeof sum);
    for (int64_t i = 1; i < count; ++i) {
      std::memcpy(&next, rows[i] + column, sizeof next);
      sum += next;
    }
    if (!is_first) {
      std::memcpy(&next, total + column, sizeof next);
      sum += next;
    }
    std::memcpy(total + column, &sum, sizeof sum);
  });
}

enum class Combiner { kSum, kMean, kSqrtN };

template <class T>
void Normalize(Combiner combiner, int64_t count, int64_t width, T* total) {
  const T divisor = combiner == Combiner::kMean ? count : std::sqrt(count);
  if (count <= kGroup + 1) {  // TensorFlow multiplies here, which rounds differently.
    for (int64_t j = 0; j < width; ++j) total[j] *= 1 / divisor;
  } else {
    for (int64_t j = 0; j < width; ++j) total[j] /= divisor;
  }
}

// The first group has 2 to 9 rows, so that all others have 8.
template <class T>
void CombineRuns(const Matrix<T> matrix, const Picks& picks, Combiner combiner, T* totals) {
  picks.ForRuns(matrix.width, [&](int64_t begin, int64_t end) {
    T* const total = totals + picks.targets[begin] * matrix.width;
    const T* rows[kGroup + 1];
    int64_t size = end - begin == 1 ? 1 : (end - begin - 2) % kGroup + 2;
    for (int64_t first = begin; first < end; first += size, size = kGroup) {
      matrix.Fetch(picks, first, size, rows);
      AddGroup(rows, size, matrix.width, first == begin, total);
    }
    if constexpr (std::is_floating_point_v<T>) {
      if (combiner != Combiner::kSum) Normalize(combiner, end - begin, matrix.width, total);
    }
  });
}

template <class T>
void AddWeightedRuns(const Matrix<T> matrix, const Picks& picks, const T* weights, T* totals) {
  picks.ForRuns(matrix.width, [&](int64_t begin, int64_t end) {
    T* const total = totals + picks.targets[begin] * matrix.width;
    const T* rows[kGroup];
    for (int64_t first = begin; first < end; first += kGroup) {
      const int64_t size = std::min(kGroup, end - first);
      matrix.Fetch(picks, first, size, rows);
      ForLanes<T>(matrix.width, [&](int64_t column, auto* lanes) {
        std::remove_pointer_t<decltype(lanes)> sum, next;
        std::memcpy(&sum, total + column, sizeof sum);
        for (int64_t i = 0; i < size; ++i) {
          std::memcpy(&next, rows[i] + column, sizeof next);
          sum += next * weights[first + i];
        }
        std::memcpy(total + column, &sum, sizeof sum);
      });
    }
  });
}

// Calls body(matrix) with the rows of `data`. Integers come as unsigned ones, which wrap.
template <class Body>
void WithMatrix(const Tensor& data, const Body& body) {
  const bool is_real = WithRealType(data.dtype(), [&](auto zero) {
    using Given = std::common_type<decltype(zero)>;
    using T = typename std::conditional_t<std::is_integral_v<decltype(zero)>,
                                          std::make_unsigned<decltype(zero)>, Given>::type;
    body(Matrix<T>{data.data<T>(), data.shape().Product(1, data.rank())});
  });
  if (!is_real) FailDType("data", data, "integers or floats");
}

// Gives `count` rows of sums from add(data, weights, sums). Short floats are summed as float32, and
// only the picked rows of a long table are widened.
template <class Add>
Tensor SumPicks(Tensor data, const Tensor& weights, Picks& picks, int64_t count, const Add& add) {
  if (IsShortFloat(data.dtype()) && picks.count < data.shape()[0]) {
    data = Gather(data, Tensor::Borrow(DType::kInt64, {picks.count}, picks.sources.data()), 0);
    std::iota(picks.sources.data(), picks.sources.data() + picks.count, int64_t{0});
  }
  const auto run = [&](Inputs in, Outputs out) {
    Shape shape = in[0].shape();
    shape[0] = count;
    out[0] = Zeros(in[0].dtype(), std::move(shape));
    if (out[0].size() > 0) add(in[0], in[1], out[0]);
  };
  const Tensor* const inputs[] = {&data, &weights};
  Tensor sums;
  WithShortFloats(std::cref(run))({inputs, 2}, {&sums, 1});
  return sums;
}

Tensor SumWeighted(const Tensor& data, const Tensor& weights, Picks picks, int64_t count) {
  if (weights.dtype() != data.dtype() || weights.shape() != Shape{picks.count}) {
    FailArgument("the weights must be ", picks.count, " of ", NameOf(data.dtype()), ", but are ",
                 Describe(weights));
  }
  return SumPicks(data, weights, picks, count,
                  [&](const Tensor& rows, const Tensor& factors, Tensor& sums) {
                    WithMatrix(rows, [&](auto matrix) {
                      using T = std::decay_t<decltype(*matrix.data)>;
                      if constexpr (sizeof(T) >= 4) {
                        AddWeightedRuns(matrix, picks, factors.data<T>(), sums.mutable_data<T>());
                      } else {
                        FailDType("data", rows, "floats, or integers of 32 or 64 bits");
                      }
                    });
                  });
}

// From `data`, `indices` and `segment_ids`.
Picks ReadPicks(Inputs in, int64_t segments) {
  if (in[0].rank() == 0) FailArgument("`data` must have rows, but is ", Describe(in[0]));
  if (in[1].rank() != 1 || in[1].shape() != in[2].shape()) {
    FailArgument("`indices` and `segment_ids` must be vectors of one length, but are ",
                 Describe(in[1]), " and ", Describe(in[2]));
  }
  return {ReadRows("indices", in[1], in[0].shape()[0]), ReadRows("segment_ids", in[2], segments),
          in[1].size()};
}

int64_t ReadSegmentCount(const Tensor& tensor) {
  const int64_t count = ReadScalar("num_segments", tensor);
  if (count < 0) FailArgument("`num_segments` must be a count, but is ", count);
  return count;
}

// A fourth input gives the number of segments. Otherwise the last id does.
template <Combiner kCombiner>
void SparseSegment(Inputs in, Outputs out) {
  const bool is_counted = in.size() == 4;
  int64_t count = is_counted ? ReadSegmentCount(in[3]) : INT64_MAX;
  Picks picks = ReadPicks(in, count);
  if (picks.ascending < picks.count) {
    FailArgument("`segment_ids` must ascend, but element ", picks.ascending, " is ",
                 picks.targets[picks.ascending]);
  }
  if (!is_counted) count = picks.count == 0 ? 0 : picks.targets[picks.count - 1] + 1;
  out[0] =
      SumPicks(in[0], Tensor(), picks, count, [&](const Tensor& data, const Tensor&, Tensor& sums) {
        WithMatrix(data, [&](auto matrix) {
          using T = std::decay_t<decltype(*matrix.data)>;
          CombineRuns(matrix, picks, kCombiner, sums.mutable_data<T>());
        });
      });
}

void WeightedSegmentSum(Inputs in, Outputs out) {
  const int64_t count = ReadSegmentCount(in[4]);
  out[0] = SumWeighted(in[0], in[3], ReadPicks(in, count), count);
}

Tensor Transposed(const Tensor& matrix) {
  const int64_t height = matrix.shape()[0], width = matrix.shape()[1];
  if (matrix.size() == 0) return matrix.View({width, height});
  Walk<1> walk;
  walk.AddAxis(width, {1});
  walk.AddAxis(height, {width});
  return CopyStrided(matrix, 0, walk, {width, height});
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
    Picks picks(ReadRows("a_indices", indices, shape[inner], inner, 2),
                ReadRows("a_indices", indices, shape[outer], outer, 2), in[1].size());
    out[0] =
        SumWeighted(turns_b ? Transposed(in[3]) : in[3], in[1], std::move(picks), shape[outer]);
  };
}

const KernelEntry kKernels[] = {
    {"SparseSegmentSum", Direct<SparseSegment<Combiner::kSum>>},
    {"SparseSegmentMean", Direct<SparseSegment<Combiner::kMean>>},
    {"SparseSegmentSqrtN", Direct<SparseSegment<Combiner::kSqrtN>>},
    {"_WeightedSegmentSum", Direct<WeightedSegmentSum>},
    {"SparseTensorDenseMatMul", SparseTensorDenseMatMul},
};

}  // namespace
}  // namespace tfops
