// Two passes, each on every thread. The first leaves a share's bins in scratch, at the offset of
// its first value. The second, knowing how many there are, writes the result. A long
// row that was sorted skips the scratch: its bins go from the sorter to the result.
#include "count/rows.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/thread_pool.h"
#include "count/row_counter.h"
#include "count/row_sorter.h"

namespace tfops {
namespace {

constexpr int64_t kValuesPerTask = 1 << 15;

// Consecutive runs that one task counts.
struct Share {
  int64_t first_run;
  int64_t end_run;
  int64_t bin_count = 0;
  int64_t first_entry = 0;
  int64_t largest = -1;
};

std::vector<Share> DivideRows(const Rows& rows) {
  const int64_t total = rows.Start(rows.count);
  if (total < 2 * kValuesPerTask) return {{0, rows.count}};
  const int64_t fair = std::max(kValuesPerTask, total / (8 * ThreadCount()));
  std::vector<Share> shares;
  for (int64_t run = 0, first = 0; run < rows.count; ++run) {
    if (run + 1 == rows.count || rows.Start(run + 1) - rows.Start(first) >= fair) {
      shares.push_back({std::exchange(first, run + 1), run + 1});
    }
  }
  return shares;
}

template <class Out, class Sum>
Out Narrow(const Bin<Sum>& bin, DType dtype) {
  if constexpr (std::is_integral_v<Out>) {
    if (bin.sum < std::numeric_limits<Out>::min() || bin.sum > std::numeric_limits<Out>::max()) {
      FailArgument("the total for the value ", bin.value, " overflows ", NameOf(dtype),
                   ", the dtype of `weights`");
    }
  }
  return static_cast<Out>(bin.sum);
}

// `run_ends` counts a run's bins and those before it in its share.
template <class Out, class Sum>
void WriteShare(const Rows& rows, const Share& share, const Bin<Sum>* bins, const int64_t* run_ends,
                bool binary, Counts& result) {
  const DType dtype = result.values.dtype();
  Out* const values = result.values.mutable_data<Out>() + share.first_entry;
  const auto value_at = [=](int64_t i) { return binary ? Out{1} : Narrow<Out>(bins[i], dtype); };
  if (rows.height == Rows::kNoRowAxis) {
    int64_t* const indices = result.indices.mutable_data<int64_t>();
    return ParallelRanges(share.bin_count, kValuesPerTask, [=](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        indices[i] = bins[i].value;
        values[i] = value_at(i);
      }
    });
  }
  int64_t* const indices = result.indices.mutable_data<int64_t>() + 2 * share.first_entry;
  for (int64_t run = share.first_run, i = 0; run < share.end_run; ++run) {
    for (const int64_t row = rows.Number(run), end = run_ends[run]; i < end; ++i) {
      indices[2 * i] = row;
      indices[2 * i + 1] = bins[i].value;
      values[i] = value_at(i);
    }
  }
}

template <class Out, class Weight>
void WriteSortedRow(const Rows& rows, const Share& share, const RowSorter<Weight>& sorter,
                    bool binary, Counts& result) {
  const int64_t rank = result.dense_shape.size();
  int64_t* const indices = result.indices.mutable_data<int64_t>() + rank * share.first_entry;
  Out* const values = result.values.mutable_data<Out>() + share.first_entry;
  sorter.WriteBins([=, row = rows.Number(share.first_run), dtype = result.values.dtype()](
                       int64_t entry, Bin<SumOf<Weight>> bin, bool is_complete) {
    indices[rank * entry] = row;  // Overwritten next, if there is no row axis.
    indices[rank * entry + rank - 1] = bin.value;
    if (!is_complete) bin.sum = 0;  // Only a whole total may overflow.
    values[entry] = binary ? Out{1} : Narrow<Out>(bin, dtype);
  });
}

Tensor DenseShape(const Rows& rows, int64_t largest, const CountOptions& options) {
  int64_t width = options.maxlength;
  if (width < 0) {
    if (largest == std::numeric_limits<int64_t>::max()) {
      FailArgument("`values` holds ", largest, ", so the width would overflow int64");
    }
    width = std::max({largest + 1, options.minlength, int64_t{1}});
  }
  const int64_t shape[] = {rows.height, width};
  const bool flat = rows.height == Rows::kNoRowAxis;
  return Tensor::Borrow(DType::kInt64, {2 - flat}, shape + flat).Copy();
}

template <class Body>
void WithElementType(DType dtype, Body body) {
  switch (dtype) {
    case DType::kInt32:
      return body(int32_t{});
    case DType::kInt64:
      return body(int64_t{});
    case DType::kFloat32:
      return body(float{});
    default:
      return body(double{});
  }
}

template <class Weight>
Counts CountWith(const Rows& rows, const Tensor& values, const Tensor& weights,
                 const CountOptions& options) {
  using Sum = SumOf<Weight>;
  const uint64_t cutoff = options.maxlength < 0 ? uint64_t{1} << 63 : options.maxlength;
  const Scratch<Bin<Sum>> bins(values.size());
  const Scratch<int64_t> run_ends(rows.count);
  std::vector<Share> shares = DivideRows(rows);
  std::vector<std::optional<RowSorter<Weight>>> sorted_rows(shares.size());

  ParallelFor(shares.size(), [&](int64_t task) {
    Share& share = shares[task];
    const int64_t start = rows.Start(share.first_run), length = rows.Start(share.end_run) - start;
    const bool is_one_long_row =
        share.end_run == share.first_run + 1 && length > RowSorter<Weight>::kLongRow;
    WithIntegers(values, [&](auto* data) {
      RowCounter counter(data, weights.data<Weight>(), cutoff, length);
      RowSorter<Weight> sorter;
      Bin<Sum>* const first = bins.data() + start;
      Bin<Sum>* out = first;
      int64_t largest = -1;
      for (int64_t run = share.first_run; run < share.end_run; ++run) {
        const int64_t begin = rows.Start(run), end = rows.Start(run + 1);
        if (!counter.Count(begin, end, out)) {
          if (!sorter.Sort(data, weights.data<Weight>(), begin, end, cutoff))
            RefuseNegative(values);
          if (is_one_long_row) {
            share.bin_count = sorter.CountBins();
            share.largest = sorter.largest();
            sorted_rows[task] = std::move(sorter);
            return;
          }
          out = sorter.AppendBins(out);
        }
        run_ends[run] = out - first;
        if (out > first) largest = std::max(largest, out[-1].value);
      }
      if (counter.saw_negative()) RefuseNegative(values);
      share.bin_count = out - first;
      share.largest = largest;
    });
  });

  int64_t entries = 0;
  int64_t largest = -1;
  for (Share& share : shares) {
    share.first_entry = std::exchange(entries, entries + share.bin_count);
    largest = std::max(largest, share.largest);
  }
  Counts result;
  result.dense_shape = DenseShape(rows, largest, options);
  result.indices = Tensor::Allocate(DType::kInt64, {entries, result.dense_shape.size()});
  result.values = Tensor::Allocate(weights.dtype(), {entries});
  ParallelFor(shares.size(), [&](int64_t task) {
    const auto write = [&](auto zero) {
      using Out = decltype(zero);
      const Share& share = shares[task];
      if (sorted_rows[task]) {
        return WriteSortedRow<Out>(rows, share, *sorted_rows[task], options.binary_output, result);
      }
      WriteShare<Out>(rows, share, &bins[rows.Start(share.first_run)], run_ends.data(),
                      options.binary_output, result);
    };
    if constexpr (!kIsWeighted<Weight>) {
      WithElementType(weights.dtype(), write);
    } else {
      write(Weight{});
    }
  });
  return result;
}

}  // namespace

Counts CountRows(const Rows& rows, const Tensor& values, const Tensor& weights,
                 const CountOptions& options) {
  if (options.binary_output || weights.size() == 0) {
    return CountWith<Unweighted>(rows, values, weights, options);
  }
  Counts result;
  WithElementType(weights.dtype(), [&](auto zero) {
    result = CountWith<decltype(zero)>(rows, values, weights, options);
  });
  return result;
}

void RefuseNegative(const Tensor& values) {
  WithIntegers(values, [&](auto* data) {
    for (int64_t i = 0; i < values.size(); ++i) {
      if (data[i] < 0) {
        FailArgument("`values` must be non-negative, but element ", i, " is ", data[i]);
      }
    }
  });
}

}  // namespace tfops
