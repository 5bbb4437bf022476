// Reductions along any axes, by a loop of NumPy's form that folds its second input into its first.
//
// A large tensor is cut along its outermost axis. If that axis is reduced, each piece gets a result
// of its own, and those are folded in order. The cuts depend on the shape alone, and so do the
// bits.
#include "arithmetic/cast.h"
#include "arithmetic/row_folds.h"
#include "arithmetic/short_floats.h"
#include "arrays/strided.h"
#include "chains/routines.h"
#include "kernel/arguments.h"

namespace tfops {
namespace {

// Shorter rows cost more in calls of the loop than in arithmetic.
constexpr int64_t kShortRow = 32;

enum class Start { kZero, kOne, kLowest, kHighest };

// Fills `tensor` with what a reduction of no elements gives.
void FillWithStart(Tensor& tensor, Start start) {
  const DType part = tensor.dtype() == DType::kBool ? DType::kUInt8 : PartOf(tensor.dtype());
  WithRealType(part, [&](auto zero) {
    using T = decltype(zero);
    const T starts[] = {0, 1, Lowest<T>(), Highest<T>()};
    T* const out = tensor.mutable_data<T>();
    const int64_t count = tensor.size();
    if (SizeOf(tensor.dtype()) == sizeof(T)) {
      std::fill_n(out, count, starts[static_cast<int>(start)]);
    } else {
      for (int64_t i = 0; i < 2 * count; ++i) out[i] = i % 2 ? 0 : starts[static_cast<int>(start)];
    }
  });
}

// The walk is through the input, with the offset in the result.
void FoldRange(const Loop& loop, const Tensor& input, const Walk<1>& walk, char* result,
               int64_t begin, int64_t end) {
  const int64_t size = SizeOf(input.dtype()), step = walk.steps()[0] * size;
  const int64_t steps[] = {step, size, step};
  walk.ForRows(begin, end, [&](int64_t position, const auto& at, int64_t count) {
    char* const total = result + at[0] * size;
    char* pointers[] = {total, const_cast<char*>(input.bytes()) + position * size, total};
    loop(pointers, &count, steps);
  });
}

// Folds each row of a matrix into one element, a column at a time.
void FoldColumns(const Loop& loop, const Tensor& input, int64_t width, char* result, int64_t begin,
                 int64_t end) {
  const int64_t size = SizeOf(input.dtype()), steps[] = {size, width * size, size};
  for (int64_t count; begin < end; begin += count) {
    count = std::min(4096 / width, end - begin);
    char *const total = result + begin * size, *const rows = const_cast<char*>(input.bytes());
    for (int64_t column = 0; column < width; ++column) {
      char* pointers[] = {total, rows + (begin * width + column) * size, total};
      loop(pointers, &count, steps);
    }
  }
}

// Folds `height` rows into one, a few columns at a time, whose totals stay in registers.
template <class Fold>
void FoldShortRows(const float* from, float* to, int64_t height, int64_t width) {
  const Fold fold;
  int64_t column = 0;
  const auto fold_columns = [&](auto start, auto... more_starts) {
    decltype(start) totals[] = {start, more_starts...};
    constexpr int64_t kLanes = sizeof start / sizeof(float), kCount = 1 + sizeof...(more_starts);
    for (; column + kLanes * kCount <= width; column += kLanes * kCount) {
      std::fill_n(totals, kCount, start);
      for (int64_t row = 0; row < height; ++row) {
        for (int64_t i = 0; i < kCount; ++i) {
          totals[i] =
              fold(totals[i], Load<decltype(start)>(from + row * width + column + i * kLanes));
        }
      }
      std::memcpy(to + column, totals, sizeof totals);
    }
  };
  const Quad start = Quad{} + Fold::kStart;
  fold_columns(start, start, start, start);
  fold_columns(start);
  fold_columns(Fold::kStart);
}

// The usual reductions of float32: of the last axes, or of middle ones above short rows. Returns
// false for any other.
template <class Fold>
bool FoldFloats(const Routine& of_rows, const Tensor& input, const Walk<1>& walk, Tensor& result) {
  const int rank = walk.rank();
  const int64_t width = rank > 0 ? walk.length(rank - 1) : 1;
  if (walk.steps()[0] == 0) {
    if (rank > 2 || (rank == 1 && width > kTaskElements)) return false;
    ForPieces(result.size(), width, [&](int64_t begin, int64_t end) {
      of_rows({{input.data<float>() + begin * width},
               result.mutable_data<float>() + begin,
               end - begin,
               width});
    });
    return true;
  }
  const int64_t height = input.size() / result.size();
  if (rank > 3 || width > 4 * kShortRow || height > 16 * kShortRow) return false;
  ForPieces(result.size() / width, height * width, [&](int64_t begin, int64_t end) {
    WithBestIsa([&](auto) {
      for (int64_t i = begin; i < end; ++i) {
        FoldShortRows<Fold>(input.data<float>() + i * height * width,
                            result.mutable_data<float>() + i * width, height, width);
      }
    });
  });
  return true;
}

const Routine &kSums = FloatRoutine("Sum"), &kLargest = FloatRoutine("Max"),
              &kSmallest = FloatRoutine("Min");

bool FoldFloats(Start start, const Tensor& input, const Walk<1>& walk, Tensor& result) {
  if (input.dtype() != DType::kFloat32 || start == Start::kOne) return false;
  if (start == Start::kZero) return FoldFloats<Total>(kSums, input, walk, result);
  if (start == Start::kLowest) return FoldFloats<Largest>(kLargest, input, walk, result);
  return FoldFloats<Smallest>(kSmallest, input, walk, result);
}

Tensor Reduce(const Loop& loop, Start start, const Tensor& input, uint64_t axes, bool keep_dims) {
  Shape kept = input.shape(), shape;
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    if (axes >> axis & 1) kept[axis] = 1;
    if (keep_dims || !(axes >> axis & 1)) shape.push_back(kept[axis]);
  }
  Tensor result = Tensor::Allocate(input.dtype(), std::move(shape));
  FillWithStart(result, start);
  if (input.size() == 0) return result;
  Walk<1> walk;
  WalkBroadcast<1>(walk, input.shape(), {&kept});
  if (FoldFloats(start, input, walk, result)) return result;
  if (walk.rank() > 2 && walk.steps()[0] == 0) {
    // The last axes go first, as whole rows. A group normalization reduces those and another.
    Shape rest = input.shape();
    for (int64_t axis = input.rank() - 1; kept[axis] == 1; --axis) rest[axis] = 1;
    const int64_t length = walk.length(walk.rank() - 1);
    const Tensor rows = Reduce(loop, start, input.View({input.size() / length, length}), 2, false);
    return Reduce(loop, start, rows.View(rest), axes, keep_dims);
  }
  ReleaseHostFor(input.size() / 2);
  const int64_t height = walk.rank() > 0 ? walk.length(0) : 1, width = input.size() / height;
  const bool is_narrow = walk.rank() == 2 && height >= 8 * kShortRow;
  if (is_narrow && walk.steps()[0] == 0 && width < kShortRow) {
    ForPieces(height, width, [&](int64_t begin, int64_t end) {
      FoldColumns(loop, input, width, result.mutable_bytes(), begin, end);
    });
    return result;
  }
  if (is_narrow && walk.steps()[0] != 0 && width < 4 * kShortRow) {
    // Several rows are folded as one long one, and then its parts, and the rows left over.
    const int64_t length = 4 * kShortRow * width, count = input.size() / length;
    const Tensor parts = Reduce(loop, start, input.View({count, length}), 1, false);
    FoldRange(loop, parts, walk, result.mutable_bytes(), 0, length);
    if (count * length < input.size()) {
      FoldRange(loop, input, walk, result.mutable_bytes(), count * length, input.size());
    }
    return result;
  }
  if (input.size() <= kTaskElements) {
    FoldRange(loop, input, walk, result.mutable_bytes(), 0, input.size());
    return result;
  }
  if (walk.strides(0)[0] != 0) {
    ForPieces(height, width, [&](int64_t begin, int64_t end) {
      FoldRange(loop, input, walk, result.mutable_bytes(), begin * width, end * width);
    });
    return result;
  }
  // With this many rows in a piece, the pieces' results take little room beside the input.
  const int64_t grain = std::max<int64_t>(kTaskElements / width, 32);
  const int64_t pieces = (height + grain - 1) / grain,
                bytes = result.size() * SizeOf(input.dtype());
  Tensor parts = pieces == 1 ? result : Tensor::Allocate(input.dtype(), {pieces, result.size()});
  FillWithStart(parts, start);
  ParallelRanges(height, grain, [&](int64_t begin, int64_t end) {
    char* const part = parts.mutable_bytes() + begin / grain * bytes;
    FoldRange(loop, input, walk, part, begin * width, end * width);
  });
  if (pieces == 1) return result;
  Tensor total = Reduce(loop, start, parts, 1, false);
  total.Reshape(result.shape());
  return total;
}

template <class T>
void SumLoop(char** pointers, const int64_t* counts, const int64_t* steps, void*) {
  T* __restrict const total = reinterpret_cast<T*>(pointers[0]);
  const T* __restrict const x = reinterpret_cast<T*>(pointers[1]);
  const int64_t count = counts[0];
  if (steps[0] == 0) {
    *total += SumOf(x, count);
  } else if (const int64_t step = steps[1] / int64_t{sizeof(T)}; step == 1) {
    WithBestIsa([=](auto) {
      for (int64_t i = 0; i < count; ++i) total[i] += x[i];
    });
  } else {
    for (int64_t i = 0; i < count; ++i) total[i] += x[i * step];
  }
}

Loops SumLoops(const Attributes& attributes) {
  Loops loops = attributes.loops;
  loops.Set(DType::kFloat32, {SumLoop<float>});
  loops.Set(DType::kFloat64, {SumLoop<double>});
  return loops;
}

Kernel Reduction(const Loops& loops, Start start, bool keep_dims) {
  return WithShortFloats([=](Inputs in, Outputs out) {
    const uint64_t axes = ReadAxes("axis", in[1], in[0].rank());
    out[0] = Reduce(loops.For(in[0].dtype()), start, in[0], axes, keep_dims);
  });
}

template <Start kStart>
Kernel From(const Attributes& attributes) {
  return Reduction(attributes.loops, kStart, attributes.Bool("keep_dims"));
}

Kernel Sum(const Attributes& attributes) {
  return Reduction(SumLoops(attributes), Start::kZero, attributes.Bool("keep_dims"));
}

// Integers add up in 64 bits, and round towards zero.
Kernel Mean(const Attributes& attributes) {
  const bool keep_dims = attributes.Bool("keep_dims");
  return WithShortFloats([keep_dims, loops = SumLoops(attributes)](Inputs in, Outputs out) {
    DType wide = in[0].dtype();
    WithIntegerType(wide, [&](auto zero) {
      wide = std::is_signed_v<decltype(zero)> ? DType::kInt64 : DType::kUInt64;
    });
    const uint64_t axes = ReadAxes("axis", in[1], in[0].rank());
    Tensor totals = Reduce(loops.For(wide), Start::kZero, Cast(in[0], wide), axes, keep_dims);
    const int64_t count = in[0].size() / std::max<int64_t>(totals.size(), 1);
    WithRealType(PartOf(wide), [&](auto zero) {
      using T = decltype(zero);
      const T divisor = std::is_integral_v<T> && count == 0 ? 1 : count;
      T* const means = totals.mutable_data<T>();
      const int64_t parts = totals.size() * (SizeOf(wide) / sizeof(T));
      for (int64_t i = 0; i < parts; ++i) means[i] /= divisor;
    });
    out[0] = Cast(totals, in[0].dtype());
  });
}

// Undoes the broadcasting of the second input.
Kernel SumLike(const Attributes& attributes) {
  return WithShortFloats([loops = SumLoops(attributes)](Inputs in, Outputs out) {
    const Shape &wide = in[0].shape(), &like = in[1].shape();
    Shape common = wide;
    if (!Broadcast(common, like) || common != wide) {
      FailArgument("cannot broadcast `like`, ", Describe(like), ", to ", Describe(wide));
    }
    if (wide == like) return void(out[0] = in[0]);
    const size_t extra = wide.size() - like.size();
    uint64_t axes = 0;
    for (size_t axis = 0; axis < wide.size(); ++axis) {
      if (axis < extra || like[axis - extra] == 1) axes |= uint64_t{1} << axis;
    }
    out[0] = Reduce(loops.For(in[0].dtype()), Start::kZero, in[0], axes, false);
    out[0].Reshape(like);
  });
}

const KernelEntry kKernels[] = {
    {"Sum", Sum},
    {"Mean", Mean},
    {"_SumLike", SumLike},
    {"Prod", From<Start::kOne>},
    {"Max", From<Start::kLowest>},
    {"Min", From<Start::kHighest>},
    {"Any", From<Start::kZero>},
    {"All", From<Start::kOne>},
};

}  // namespace
}  // namespace tfops
