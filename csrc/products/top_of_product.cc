// TopKV2 of a MatMul, for retrieval. The scores exist only a block at a time, while in cache.
//
// A task takes a band of rows through a span of columns, and keeps a heap of the best for each row.
// No two entries tie, so the result does not depend on how the work is cut.
#include <cmath>
#include <numeric>
#include <vector>

#include "arithmetic/candidate.h"
#include "arithmetic/cast.h"
#include "kernel/arguments.h"
#include "products/product.h"

namespace tfops {
namespace {

constexpr int64_t kBandRows = 128, kBlockColumns = 512, kGroup = 32;

struct Entry {
  bool operator<(const Entry& other) const { return number > other.number; }  // The best first.

  uint64_t number = 0;  // Worse than any real one.
  float score = NAN;
};

// Where part `number` starts, of `count` that are about equal. So no part has a single row or
// column unless the whole has, which would change the order of its additions.
int64_t StartOf(int64_t number, int64_t count, int64_t length) {
  return length / count * number + std::min(number, length % count);
}

// `heap` has the worst of the best k on top. The scores are those of the columns from `first` on.
void KeepBest(const float* scores, int64_t count, int64_t first, Entry* heap, int64_t k) {
  for (int64_t begin = 0; begin < count; begin += kGroup) {
    const int64_t end = std::min(count, begin + kGroup);
    const float bar = heap[0].score;
    int passing = end - begin < kGroup;
    if (!passing) {
#pragma GCC unroll 4  // Unrolled any further, it is no longer vectorised.
      for (int64_t i = 0; i < kGroup; ++i) passing += !(scores[begin + i] <= bar);
    }
    for (int64_t i = begin; passing > 0 && i < end; ++i) {
      if (scores[i] <= bar) continue;
      const Entry entry{Candidate<float>::Of(scores[i], first + i), scores[i]};
      if (!(entry < heap[0])) continue;
      std::pop_heap(heap, heap + k);
      heap[k - 1] = entry;
      std::push_heap(heap, heap + k);
    }
  }
}

// The heaps of neighbouring rows are `heap_step` apart.
void SearchSpan(const Product& band, int64_t begin, int64_t end, int64_t k, Entry* heaps,
                int64_t heap_step) {
  const Scratch<float> scores(band.rows * kBlockColumns);
  const int64_t blocks = (end - begin + kBlockColumns - 1) / kBlockColumns;
  Product block = band;
  block.out = reinterpret_cast<char*>(scores.data());
  for (int64_t number = 0; number < blocks; ++number) {
    const int64_t first = begin + StartOf(number, blocks, end - begin);
    block.out_step = block.columns = begin + StartOf(number + 1, blocks, end - begin) - first;
    block.b = band.b + first * band.right.column * sizeof(float);
    MultiplyHere(block);
    WithBestIsa([&](auto) {
      for (int64_t row = 0; row < band.rows; ++row) {
        KeepBest(&scores[row * block.columns], block.columns, first, heaps + row * heap_step, k);
      }
    });
  }
}

Kernel TopOfProduct(const Attributes& attributes) {
  return [k = attributes.Int("k"), is_transposed = attributes.Bool("transpose_b"),
          dtype = attributes.Type("index_type")](Inputs in, Outputs out) {
    const Tensor &a = in[0], &b = in[1];
    CheckDType("b", b, a.dtype());
    if (a.rank() != 2 || b.rank() != 2 || a.size() == 0 ||
        a.shape()[1] != b.shape()[is_transposed]) {
      FailArgument("`a` and `b` have no product: ", Describe(a), " and ", Describe(b));
    }
    const int64_t rows = a.shape()[0], depth = a.shape()[1], columns = b.shape()[!is_transposed];
    const Steps right = is_transposed ? Steps{1, depth} : Steps{columns, 1};
    const Product whole{
        {rows, depth, columns, {depth, 1}, right, 0}, a.dtype(), a.bytes(), b.bytes(), nullptr, {}};
    if (k < 1 || k > columns || columns >= UINT32_MAX || whole.UsesBlas()) {
      FailArgument("cannot search for `k`, ", k, ", of ", Describe(b), " in blocks");
    }
    CheckPositionType("index_type", dtype, columns);

    ReleaseHostForCycles(whole.Cycles());
    const int64_t threads = std::min<int64_t>(TasksFor(whole.Cycles()), ThreadCount());
    const int64_t bands = (rows + kBandRows - 1) / kBandRows;
    // Each span fills heaps of its own, so there are as few as keep the threads evenly busy.
    const int64_t wanted = bands >= 4 * threads ? 1 : threads / std::gcd(threads, bands);
    const int64_t spans = std::clamp<int64_t>(columns / kBlockColumns, 1, wanted);
    const int64_t kept = spans * k;  // For each row.
    std::vector<Entry> heaps(CheckedBytes(rows, kept));
    ParallelFor(bands * spans, [&](int64_t task) {
      const int64_t span = task % spans, top = StartOf(task / spans, bands, rows);
      Product band = whole;
      band.rows = StartOf(task / spans + 1, bands, rows) - top;
      band.a += top * depth * sizeof(float);
      SearchSpan(band, StartOf(span, spans, columns), StartOf(span + 1, spans, columns), k,
                 &heaps[top * kept + span * k], kept);
    });

    Tensor values = Tensor::Allocate(DType::kFloat32, {rows, k});
    Tensor places = Tensor::Allocate(DType::kInt64, {rows, k});
    ForPieces(rows, 64 * kept, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        Entry* const best = &heaps[row * kept];
        std::partial_sort(best, best + k, best + kept);
        for (int64_t i = 0; i < k; ++i) {
          values.mutable_data<float>()[row * k + i] = best[i].score;
          places.mutable_data<int64_t>()[row * k + i] = Candidate<float>::Place(best[i].number);
        }
      }
    });
    out[0] = std::move(values);
    out[1] = Cast(places, dtype);
  };
}

const KernelEntry kKernels[] = {{"_TopOfProduct", TopOfProduct}};

}  // namespace
}  // namespace tfops
