// Reorders axes. Where the last two change places, it moves square tiles, so that each cache line
// is fetched once.
#include "arrays/strided.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

constexpr int64_t kTile = 8;

// The steps are from one row to the next.
template <class T>
void TurnTile(Portable, const T* from, int64_t from_step, T* to, int64_t to_step) {
  for (int64_t row = 0; row < kTile; ++row) {
    for (int64_t i = 0; i < kTile; ++i) to[row * to_step + i] = from[i * from_step + row];
  }
}

#if TFOPS_HAS_AVX2
TFOPS_AVX2 void TurnTile(Avx2, const uint64_t* from, int64_t from_step, uint64_t* to,
                         int64_t to_step) {
  TurnTile(Portable{}, from, from_step, to, to_step);
}

// Each register gets four columns of two rows, so the rest needs no move across its halves.
TFOPS_AVX2 void TurnTile(Avx2, const uint32_t* from, int64_t from_step, uint32_t* to,
                         int64_t to_step) {
  for (int64_t half = 0; half < 2; ++half, from += 4, to += 4 * to_step) {
    __m256 rows[4];
    for (int64_t i = 0; i < 4; ++i) {
      const float* const row = reinterpret_cast<const float*>(from + i * from_step);
      rows[i] = _mm256_set_m128(_mm_loadu_ps(row + 4 * from_step), _mm_loadu_ps(row));
    }
    const __m256 pairs[] = {
        _mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3]),
        _mm256_unpackhi_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[2], rows[3])};
    for (int64_t i = 0; i < 4; i += 2) {
      float* const row = reinterpret_cast<float*>(to + i * to_step);
      _mm256_storeu_ps(row, _mm256_shuffle_ps(pairs[i], pairs[i + 1], 0x44));
      _mm256_storeu_ps(row + to_step, _mm256_shuffle_ps(pairs[i], pairs[i + 1], 0xEE));
    }
  }
}
#endif

// The result is matrices of `height` by `width`, both at least kTile. A tile that would cross an
// edge moves back, and overlaps its neighbour.
template <class T>
Tensor TurnMatrices(const Tensor& x, int64_t height, int64_t width, Shape shape) {
  Tensor result = Tensor::Allocate(x.dtype(), std::move(shape));
  // A band has the rows of two tiles, and the last one also has those that are left over.
  const int64_t bands = std::max<int64_t>(height / (2 * kTile), 1), area = height * width;
  ForPieces(x.size() / area * bands, area / bands, [&](int64_t begin, int64_t end) {
    WithBestIsa([&](auto isa) {
      for (int64_t task = begin; task < end; ++task) {
        const T* const from = x.data<T>() + task / bands * area;
        T* const to = result.mutable_data<T>() + task / bands * area;
        const int64_t band = task % bands, top = band * 2 * kTile;
        const int64_t bottom = band + 1 == bands ? height : top + 2 * kTile;
        for (int64_t left = 0; left < width; left += kTile) {
          for (int64_t next = top; next < bottom; next += kTile) {
            const int64_t row = std::min(next, bottom - kTile), i = std::min(left, width - kTile);
            TurnTile(isa, from + i * height + row, height, to + row * width + i, width);
          }
        }
      }
    });
  });
  return result;
}

Tensor Transpose(const Tensor& x, const Tensor& perm) {
  Shape order = ReadIntegers("perm", perm);
  const int64_t rank = x.rank();
  uint64_t seen = 0;
  for (const int64_t axis : order) {
    if (axis >= -rank && axis < rank) seen |= uint64_t{1} << (axis < 0 ? axis + rank : axis);
  }
  if (order.size() != x.shape().size() || __builtin_popcountll(seen) != rank) {
    FailArgument("`perm` ", Describe(order), " is no order of the axes of ", Describe(x));
  }
  const Shape strides = StridesOf(x.shape());
  Shape shape;
  Walk<1> walk;
  for (int64_t axis : order) {
    if (axis < 0) axis += rank;
    shape.push_back(x.shape()[axis]);
    walk.AddAxis(x.shape()[axis], {strides[axis]});
  }
  const int last = walk.rank() - 1;
  if (x.size() > 0 && last > 0 && walk.strides(last - 1)[0] == 1) {
    const int64_t height = walk.length(last - 1), width = walk.length(last);
    const bool is_stack = last == 1 || (last == 2 && walk.strides(0)[0] == height * width);
    if (is_stack && walk.steps()[0] == height && std::min(height, width) >= kTile) {
      if (SizeOf(x.dtype()) == 4) return TurnMatrices<uint32_t>(x, height, width, shape);
      if (SizeOf(x.dtype()) == 8) return TurnMatrices<uint64_t>(x, height, width, shape);
    }
  }
  return CopyStrided(x, 0, walk, std::move(shape));
}

const KernelEntry kKernels[] = {{"Transpose", Plain<Transpose>}};

}  // namespace
}  // namespace tfops
