// Picks rows of a ragged tensor, or parts of rows. At every level, what is picked is one run.
#include <algorithm>
#include <vector>

#include "arrays/assemble.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "ragged/splits.h"

namespace tfops {
namespace {

constexpr int64_t kRunsAhead = 8;

// Run i starts at `starts[i]` in the source, and is [places[i], places[i + 1]) of the result.
struct Runs {
  explicit Runs(int64_t count) : count(count), starts(count), places(count + 1) {}
  int64_t Length(int64_t run) const { return places[run + 1] - places[run]; }
  int64_t total() const { return places[count]; }

  int64_t count;
  Scratch<int64_t> starts, places;
};

Runs PickRows(const Tensor& indices, int64_t row_count) {
  Runs runs(indices.size());
  ReleaseHostFor(runs.count);
  WithIntegers(indices, [&](auto* data) {
    for (int64_t i = 0; i < runs.count; ++i) {
      const int64_t row = data[i];
      if (row < 0 || row >= row_count) FailIndex("indices", i, row, row_count);
      runs.starts[i] = row;
      runs.places[i] = i;
    }
  });
  runs.places[runs.count] = runs.count;
  return runs;
}

// Turns runs of rows into runs of their values, and returns the splits of the picked rows.
Tensor Descend(Runs& runs, const Splits& level) {
  Tensor result = Tensor::Allocate(DType::kInt64, {runs.total() + 1});
  ReleaseHostFor(runs.total());
  const int64_t* const splits = level.data();
  int64_t* next = result.mutable_data<int64_t>();
  int64_t total = *next++ = 0;
  for (int64_t run = 0; run < runs.count; ++run) {
    Prefetch(splits + runs.starts[std::min(run + 2 * kRunsAhead, runs.count - 1)]);
    const int64_t first = runs.starts[run], last = first + runs.Length(run);
    const int64_t start = splits[first], before = total;
    total = CheckedBytes(size_t(total) + (splits[last] - start), 1);
    for (int64_t row = first + 1; row <= last; ++row) *next++ = before + (splits[row] - start);
    runs.starts[run] = start;
    runs.places[run] = before;
  }
  runs.places[runs.count] = total;
  return result;
}

Tensor CopyRuns(const Tensor& values, const Runs& runs) {
  Shape shape = values.shape();
  shape[0] = runs.total();
  const int64_t width = shape.Product(1, shape.size());
  return Assemble(values.dtype(), shape, width, [&](auto& out, int64_t begin, int64_t end) {
    auto writer = out;  // In registers, since no store can change it.
    const auto from = writer.Open(values);
    const int64_t *const places = runs.places.data(), *const starts = runs.starts.data();
    int64_t run = std::upper_bound(places, places + runs.count, begin) - places - 1;
    for (; begin < end; ++run) {
      if constexpr (decltype(writer)::kIsPlain) {
        Prefetch(from + starts[std::min(run + kRunsAhead, runs.count - 1)] * width);
      }
      const int64_t count = std::min(places[run + 1], end) - begin;
      writer.Run(from, (starts[run] + begin - places[run]) * width, count * width);
      begin += count;
    }
    out = writer;
  });
}

// From the innermost out. `count` starts as the number of values, and ends as that of rows.
std::vector<Splits> ReadLevels(const char* argument, Inputs nested_splits, int64_t& count) {
  std::vector<Splits> levels;
  for (size_t i = nested_splits.size(); i-- > 0; count = levels.back().row_count()) {
    levels.push_back(Splits::Within(argument, nested_splits[i], count));
  }
  return levels;
}

void RaggedGather(Inputs in, Outputs out) {
  const size_t depth = in.size() - 2;
  const Tensor &values = in[depth], indices = AsIndices("indices", in.back());
  int64_t count = CountValues("params_dense_values", values);
  const std::vector<Splits> levels = ReadLevels("params_nested_splits", in.Part(0, depth), count);
  if (depth == 0 || out.size() != depth + indices.rank()) {
    FailArgument("`OUTPUT_RAGGED_RANK` is ", out.size() - 1, ", but `params_nested_splits` has ",
                 depth, " items and `indices` has the rank ", indices.rank());
  }
  const DType dtype = in[0].dtype();
  Runs runs = PickRows(indices, count);
  size_t written = 0;
  for (int64_t axis = 1; axis < indices.rank(); ++axis) {
    const Splits splits = Splits::Uniform(indices.shape().Product(0, axis), indices.shape()[axis]);
    out[written++] = WriteSplits(splits.tensor(), dtype);
  }
  for (size_t i = depth; i-- > 0;) {
    const Tensor splits = Descend(runs, levels[i]);
    // A scalar index takes the outermost axis away.
    if (indices.rank() > 0 || i + 1 < depth) out[written++] = WriteSplits(splits, dtype);
  }
  out[written] = CopyRuns(values, runs);
}

void TakeRuns(Inputs in, Outputs out) {
  const size_t depth = in.size() - 3;
  int64_t count = CountValues("values", in[depth]);
  const std::vector<Splits> levels = ReadLevels("nested_splits", in.Part(0, depth), count);
  const Tensor starts = ReadVector("starts", in[depth + 1]);
  const Splits splits = Splits::OfLengths("lengths", in[depth + 2]);
  if (splits.row_count() != starts.size()) {
    FailArgument("`lengths` has ", splits.row_count(), " elements for ", starts.size(), " rows");
  }
  Runs runs(starts.size());
  std::copy_n(splits.data(), runs.count + 1, runs.places.data());
  for (int64_t run = 0; run < runs.count; ++run) {
    const int64_t start = runs.starts[run] = starts.data<int64_t>()[run];
    if (start < 0 || start > count - runs.Length(run)) {
      FailArgument("row ", run, " takes ", runs.Length(run), " values from ", start,
                   " on, but there are ", count);
    }
  }
  CheckedBytes(runs.total(), 1);
  out[0] = splits.tensor();
  for (size_t i = 0; i < depth; ++i) out[i + 1] = Descend(runs, levels[depth - 1 - i]);
  out[depth + 1] = CopyRuns(in[depth], runs);
}

// As Python places the bound of a slice in a list of that length.
int64_t PlaceBound(int64_t bound, int64_t length, bool rises) {
  return bound < 0 ? std::max<int64_t>(bound + length, rises ? 0 : -1)
                   : std::min(bound, rises ? length : length - 1);
}

Kernel SliceBounds(const Attributes& attributes) {
  const bool has_start = attributes.Bool("has_start"), has_stop = attributes.Bool("has_stop");
  return [=](Inputs in, Outputs out) {
    const Splits splits = Splits::FromZero("row_splits", in[0]);
    const bool rises = ReadScalar("step", in[3]) > 0;
    const int64_t start = has_start ? ReadScalar("start", in[1]) : rises ? 0 : INT64_MAX;
    const int64_t stop = has_stop ? ReadScalar("stop", in[2]) : rises ? INT64_MAX : INT64_MIN;
    out[0] = Tensor::Allocate(DType::kInt64, {splits.row_count()});
    out[1] = Tensor::Allocate(DType::kInt64, {splits.row_count()});
    int64_t *const firsts = out[0].mutable_data<int64_t>(), *spans = out[1].mutable_data<int64_t>();
    for (int64_t row = 0, count = splits.row_count(); row < count; ++row) {
      const int64_t length = splits.Length(row), first = PlaceBound(start, length, rises);
      const int64_t span = PlaceBound(stop, length, rises) - first;
      firsts[row] = splits[row] + first;
      spans[row] = rises ? std::max<int64_t>(span, 0) : std::min<int64_t>(span, 0);
    }
  };
}

const KernelEntry kKernels[] = {
    {"RaggedGather", Direct<RaggedGather>},
    {"_TakeRuns", Direct<TakeRuns>},
    {"_SliceBounds", SliceBounds},
};

}  // namespace
}  // namespace tfops
