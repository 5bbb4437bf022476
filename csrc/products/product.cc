#include "products/product.h"

#include <cmath>

#include "kernel/arguments.h"

namespace tfops {
namespace {

#if TFOPS_HAS_AVX2
const bool has_fma = (__builtin_cpu_init(), __builtin_cpu_supports("fma"));
#elif defined(FP_FAST_FMAF)
constexpr bool has_fma = true;
#else
constexpr bool has_fma = false;
#endif

// The portable twin has no tiles, so it serves only products of up to this many terms.
constexpr double kMostPortableTerms = 1 << 16;
// Or results this small, where tiles gain little and some BLAS libraries add a long row in one run.
constexpr double kMostPortableResults = 16;

// Work of under two tasks stays on its thread, since waking another costs about as much, and takes
// a core from other callers.
constexpr double kTaskCycles = 80'000;
constexpr int kTasksPerThread = 4;

int64_t Parts(int64_t length, int64_t part) { return (length + part - 1) / part; }

// How each result is cut up for the pool.
struct Pieces {
  Pieces(const Layout& layout, int64_t wanted) : height(layout.rows), width(layout.columns) {
    // Columns are cut first, since each band of rows packs the right factor anew.
    constexpr int64_t kWidthUnit = 64, kHeightUnit = 24;
    while (down * across < wanted) {
      if (width > kWidthUnit && (2 * width > height || height <= kHeightUnit)) {
        width = Parts(width, 2 * kWidthUnit) * kWidthUnit;
      } else if (height > kHeightUnit) {
        height = Parts(height, 2 * kHeightUnit) * kHeightUnit;
      } else {
        break;
      }
      down = Parts(layout.rows, height);
      across = Parts(layout.columns, width);
    }
  }

  FloatProduct Of(FloatProduct product, int64_t number) const {
    const int64_t row = number / across * height, column = number % across * width;
    product.rows = std::min(height, product.rows - row);
    product.columns = std::min(width, product.columns - column);
    product.a += row * product.left.row;
    product.b += column * product.right.column;
    product.out += row * product.out_step + column;
    product.finish = product.finish.From(column);
    return product;
  }

  int64_t height, width, down = 1, across = 1;
};

FloatProduct AsFloats(const Product& product) {
  return {product,
          reinterpret_cast<const float*>(product.a),
          reinterpret_cast<const float*>(product.b),
          reinterpret_cast<float*>(product.out),
          product.finish,
          product.IsDots()};
}

void MultiplyOnBestIsa(const FloatProduct& product) {
#if TFOPS_HAS_AVX2
  if (UsesAvx2()) return MultiplyFloats(Avx2{}, product);
#endif
  MultiplyFloats(Portable{}, product);
}

void FinishRows(Finish finish, float* out, int64_t rows, int64_t columns, int64_t step) {
  if (finish.bias == nullptr && !finish.relu) return;
  for (int64_t row = 0; row < rows; ++row, out += step) {
    for (int64_t i = 0; i < columns; ++i) out[i] = finish(out[i], i);
  }
}

void MultiplyOurselves(const Product& product, const Walk<3>& batch, int64_t count, double cycles) {
  const FloatProduct whole = AsFloats(product);
  const auto multiply = [&](FloatProduct piece, int64_t begin, int64_t end) {
    const FloatProduct first = piece;
    const Walk<3>::Offsets steps = batch.steps();
    batch.ForRows(begin, end, [&](int64_t, const Walk<3>::Offsets& at, int64_t matrices) {
      for (int64_t i = 0; i < matrices; ++i) {
        piece.a = first.a + at[0] + i * steps[0];
        piece.b = first.b + at[1] + i * steps[1];
        piece.out = first.out + at[2] + i * steps[2];
        MultiplyOnBestIsa(piece);
      }
    });
  };
  const int64_t tasks = TasksFor(cycles);
  if (tasks == 1) return multiply(whole, 0, count);
  if (count >= tasks) {
    return ParallelRanges(count, Parts(count, tasks),
                          [&](int64_t begin, int64_t end) { multiply(whole, begin, end); });
  }
  const Pieces pieces(product, Parts(tasks, count));
  const int64_t each = pieces.down * pieces.across;
  ParallelFor(count * each, [&](int64_t task) {
    multiply(pieces.Of(whole, task % each), task / each, task / each + 1);
  });
}

void MultiplyWithBlas(const Loop& blas, const Product& product, const Walk<3>& batch,
                      int64_t count) {
  const int64_t size = SizeOf(product.dtype);
  // Along the batch for each of the three arrays, and then along the two axes of each.
  int64_t steps[] = {batch.steps()[0],     batch.steps()[1],    batch.steps()[2],
                     product.left.row,     product.left.column, product.right.row,
                     product.right.column, product.out_step,    1};
  for (int64_t& step : steps) step *= size;
  batch.ForRows(0, count, [&](int64_t, const Walk<3>::Offsets& at, int64_t matrices) {
    char* const out = product.out + at[2] * size;
    char* pointers[] = {const_cast<char*>(product.a) + at[0] * size,
                        const_cast<char*>(product.b) + at[1] * size, out};
    const int64_t counts[] = {matrices, product.rows, product.depth, product.columns};
    blas(pointers, counts, steps);
    for (int64_t i = 0; i < matrices; ++i) {
      FinishRows(product.finish, reinterpret_cast<float*>(out + i * steps[2]), product.rows,
                 product.columns, product.out_step);
    }
  });
}

}  // namespace

bool Product::UsesBlas() const {
  if (dtype != DType::kFloat32 || !has_fma) return true;
  const double results = static_cast<double>(rows) * columns;
  return !UsesAvx2() && results > kMostPortableResults && results * depth > kMostPortableTerms;
}

double Product::Cycles() const {
  constexpr double kCall = 50, kTermsPerCycle = 16, kLoadsPerCycle = 8;
  const double height = rows, width = columns;
  const double moved = (height + width) * depth + height * width;
  const double terms = IsDots() ? 0 : height * depth * std::max<double>(width, 2 * kLanes);
  return kCall + terms / kTermsPerCycle + moved / kLoadsPerCycle;
}

int64_t TasksFor(double cycles) {
  const int64_t threads = cycles < 2 * kTaskCycles ? 1 : ThreadCount();
  return threads == 1 ? 1 : std::min<double>(cycles / kTaskCycles, kTasksPerThread * threads);
}

void ReleaseHostForCycles(double cycles) { ReleaseHostFor(std::min(cycles, kTaskCycles) / 4); }

void Multiply(const Loop& blas, const Product& product, const Walk<3>& batch, int64_t count) {
  const double cycles = count * product.Cycles();
  ReleaseHostForCycles(cycles);
  if (product.UsesBlas()) return MultiplyWithBlas(blas, product, batch, count);
  MultiplyOurselves(product, batch, count, cycles);
}

void MultiplyHere(const Product& product) { MultiplyOnBestIsa(AsFloats(product)); }

Finish ReadFinish(Inputs in, bool relu) {
  if (in.size() != 2 && in.size() != 3) {
    FailArgument("`inputs` must be 2 or 3 tensors, but are ", in.size());
  }
  for (size_t i = 0; i < in.size(); ++i) CheckDType("inputs", in[i], DType::kFloat32);
  return {in.size() > 2 ? in[2].data<float>() : nullptr, relu};
}

void ApplyFinish(Finish finish, Inputs in, Tensor& result) {
  if (result.size() == 0 || (in.size() == 2 && !finish.relu)) return;
  const int64_t width = in.size() > 2 ? in[2].size() : result.size();
  if (width == 0 || result.size() % width != 0) {
    FailArgument("the bias, ", Describe(in[2]), ", does not fit ", Describe(result));
  }
  ForPieces(result.size() / width, width, [&](int64_t begin, int64_t end) {
    FinishRows(finish, result.mutable_data<float>() + begin * width, end - begin, width, width);
  });
}

}  // namespace tfops
