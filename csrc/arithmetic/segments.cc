#include "arithmetic/segments.h"

#include <algorithm>
#include <type_traits>

#include "arithmetic/short_floats.h"
#include "arithmetic/signless.h"
#include "arrays/overwrite.h"
#include "arrays/strided.h"
#include "base/cpu.h"
#include "kernel/arguments.h"

namespace tfops {
namespace {

struct Add {
  template <class T>
  using Carrier = Signless<T>;

  template <class T>
  static T Apply(T total, T x) {
    return total + x;
  }
};

// A NaN wins.
template <bool kLargest>
struct Keep {
  template <class T>
  using Carrier = T;

  template <class T>
  static T Apply(T best, T x) {
    return ((kLargest ? x > best : x < best) | (x != x)) ? x : best;
  }
};

template <class Rule, class T, class Id>
void FoldEach(const T* rows, const Id* ids, int64_t height, int64_t width, T* totals,
              int64_t count) {
  WithBestIsa([=](auto) {
    for (int64_t i = 0; i < height; ++i) {
      const int64_t id = ids[i];
      if (TFOPS_UNLIKELY(id >= count)) FailIndex("segment_ids", i, id, count);
      if (id < 0) continue;
      T* __restrict const total = totals + id * width;
      const T* __restrict const row = rows + i * width;
      if (width == 1) {
        *total = Rule::Apply(*total, *row);
      } else {
        for (int64_t j = 0; j < width; ++j) total[j] = Rule::Apply(total[j], row[j]);
      }
    }
  });
}

// For ids that ascend. Each piece takes the segments that start in it.
template <class Rule, class T, class Id>
void FoldRuns(const T* rows, const Id* ids, int64_t height, int64_t width, T* totals,
              int64_t count) {
  const auto next_start = [=](int64_t i) -> int64_t {
    return i == 0 ? 0 : std::upper_bound(ids + i, ids + height, Id{ids[i - 1]}) - ids;
  };
  ForPieces(height, width, [&](int64_t begin, int64_t end) {
    begin = next_start(begin), end = next_start(end);
    if (width != 1) {
      return FoldEach<Rule>(rows + begin * width, ids + begin, end - begin, width, totals, count);
    }
    for (int64_t i = begin; i < end;) {
      const Id id = ids[i];
      if (TFOPS_UNLIKELY(id < 0 || id >= count)) FailIndex("segment_ids", i, id, count);
      T total = totals[id];
      do total = Rule::Apply(total, rows[i]);
      while (++i < end && ids[i] == id);
      totals[id] = total;
    }
  });
}

// `ids` are int32 or int64, and `totals` has `count` rows like those of `data`.
template <class Rule, bool kAscend = false>
void FoldRows(Tensor& totals, int64_t count, const Tensor& data, const Tensor& ids) {
  ReleaseHostFor(ids.size() + data.size() / 16);
  const bool is_number = WithRealType(PartOf(data.dtype()), [&](auto zero) {
    using T = typename Rule::template Carrier<decltype(zero)>;
    const int64_t parts = SizeOf(data.dtype()) / sizeof(T);
    const int64_t width = data.shape().Product(ids.rank(), data.rank()) * parts;
    WithIntegers(ids, [&](auto* id) {
      T* const out = totals.mutable_data<T>();
      if constexpr (kAscend) {
        FoldRuns<Rule>(data.data<T>(), id, ids.size(), width, out, count);
      } else {
        FoldEach<Rule>(data.data<T>(), id, ids.size(), width, out, count);
      }
    });
  });
  if (!is_number) FailDType("data", data, "numbers");
}

Shape ShapeOfTotals(const Tensor& data, const Tensor& ids, int64_t count) {
  if (count < 0) FailArgument("`num_segments` must be a count, but is ", count);
  if (data.rank() < ids.rank() || data.shape().Part(0, ids.rank()) != ids.shape()) {
    FailArgument("the shape of `data`, ", Describe(data.shape()),
                 ", must start with that of `segment_ids`, ", Describe(ids.shape()));
  }
  return data.shape().Part(ids.rank(), data.rank()).With(0, count);
}

Kernel UnsortedSum(const Attributes&) {
  return WithShortFloats([](Inputs in, Outputs out) {
    out[0] = SumRows(in[0], in[1], ReadScalar("num_segments", in[2]));
  });
}

// An empty segment gets the finite number that is farthest from winning.
template <bool kLargest>
void UnsortedExtreme(Inputs in, Outputs out) {
  const DType given = in[0].dtype();
  const Kernel kernel = WithShortFloats([given](Inputs in, Outputs out) {
    const Tensor ids = AsIndices("segment_ids", in[1]);
    const int64_t count = ReadScalar("num_segments", in[2]);
    out[0] = Tensor::Allocate(in[0].dtype(), ShapeOfTotals(in[0], ids, count));
    const bool is_real = WithRealType(in[0].dtype(), [&](auto zero) {
      using T = decltype(zero);
      const T start = FarthestFromWinning<kLargest, T>(given);
      std::fill_n(out[0].mutable_data<T>(), out[0].size(), start);
    });
    if (!is_real) FailDType("data", in[0], "integers or floats");
    FoldRows<Keep<kLargest>>(out[0], count, in[0], ids);
  });
  kernel(in, out);
}

// Checks that the ids ascend from 0 or more. The last one tells how many segments there are.
int64_t CountSegments(const Tensor& ids) {
  if (ids.rank() != 1) FailArgument("`segment_ids` must be a vector, but is ", Describe(ids));
  return WithIntegers(ids, [size = ids.size()](auto* id) -> int64_t {
    if (size == 0) return 0;
    const bool falls = WithBestIsa([=](auto) {
      int any = id[0] < 0;
      for (int64_t i = 1; i < size; ++i) any |= id[i] < id[i - 1];
      return any;
    });
    for (int64_t i = 0; falls && i < size; ++i) {
      if (id[i] >= (i == 0 ? 0 : id[i - 1])) continue;
      FailArgument("`segment_ids` must ascend from 0 or more, but element ", i, " is ", id[i]);
    }
    return CheckedBytes(id[size - 1], 1) + 1;
  });
}

Tensor SortedSum(const Tensor& data, const Tensor& ids) {
  const int64_t count = CountSegments(ids);
  if (SizeOf(data.dtype()) == 0) FailDType("data", data, "numbers");
  Tensor sums = Zeros(data.dtype(), ShapeOfTotals(data, ids, count));
  FoldRows<Add, true>(sums, count, data, ids);
  return sums;
}

// Integers round towards zero.
Tensor SortedMean(const Tensor& data, const Tensor& ids) {
  Tensor means = SortedSum(data, ids);
  if (means.size() == 0) return means;
  const int64_t count = means.shape()[0];
  const Tensor one = Tensor::Scalar(DType::kInt64, int64_t{1});
  const Tensor sizes = SumRows(BroadcastTo(one, ids.shape()), ids, count);
  WithRealType(PartOf(data.dtype()), [&](auto zero) {
    using T = decltype(zero);
    using Divisor = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 8, int64_t, T>;
    const int64_t width = means.size() / count * (SizeOf(data.dtype()) / sizeof(T));
    T* row = means.mutable_data<T>();
    for (int64_t id = 0; id < count; ++id, row += width) {
      const Divisor size = std::max<int64_t>(sizes.data<int64_t>()[id], 1);
      for (int64_t j = 0; j < width; ++j) row[j] /= size;
    }
  });
  return means;
}

// Each segment starts from one of its rows, so an empty one stays 0.
template <bool kLargest>
Tensor SortedExtreme(const Tensor& data, const Tensor& ids) {
  const int64_t count = CountSegments(ids);
  Tensor zeros = Zeros(data.dtype(), ShapeOfTotals(data, ids, count));
  Tensor extremes = OverwriteRows(std::move(zeros), count, data, ids, "segment_ids");
  FoldRows<Keep<kLargest>, true>(extremes, count, data, ids);
  return extremes;
}

template <auto function>
Kernel Sorted(const Attributes&) {
  return WithShortFloats(
      [](Inputs in, Outputs out) { out[0] = function(in[0], AsIndices("segment_ids", in[1])); });
}

const KernelEntry kKernels[] = {
    {"UnsortedSegmentSum", UnsortedSum},
    {"UnsortedSegmentMax", Direct<UnsortedExtreme<true>>},
    {"UnsortedSegmentMin", Direct<UnsortedExtreme<false>>},
    {"SegmentSum", Sorted<SortedSum>},
    {"SegmentMean", Sorted<SortedMean>},
    {"SegmentMax", Sorted<SortedExtreme<true>>},
    {"SegmentMin", Sorted<SortedExtreme<false>>},
};

}  // namespace

Tensor SumRows(const Tensor& data, const Tensor& segment_ids, int64_t count) {
  const KernelScope scope;
  if (SizeOf(data.dtype()) == 0) FailDType("data", data, "numbers");
  Tensor sums = Zeros(data.dtype(), ShapeOfTotals(data, segment_ids, count));
  AddRowsTo(sums, count, data, segment_ids);
  return sums;
}

void AddRowsTo(Tensor& totals, int64_t count, const Tensor& data, const Tensor& segment_ids) {
  FoldRows<Add>(totals, count, data, AsIndices("segment_ids", segment_ids));
}

}  // namespace tfops
