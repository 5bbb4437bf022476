// Reorders axes. Where the last two change places, it moves square tiles, so that each cache line
// is fetched once.
#include "arrays/transpose.h"

#include "arrays/strided.h"
#include "arrays/turn_tile.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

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

// For a walk of three axes whose last runs along memory, as when batch and time change places. Its
// rows have kPiece bytes or more, but are short enough that a call of memcpy would show.
constexpr int64_t kPiece = 16, kLongestShortRow = 128;

Tensor MoveShortRows(const Tensor& x, const Walk<1>& walk, Shape shape) {
  Tensor result = Tensor::Allocate(x.dtype(), std::move(shape));
  const int64_t size = SizeOf(x.dtype()), rows = walk.length(1), bytes = walk.length(2) * size;
  const int64_t line_step = walk.strides(0)[0] * size, row_step = walk.strides(1)[0] * size;
  const char* const source = x.bytes();
  char* const target = result.mutable_bytes();
  // Several lines go side by side, since their rows are neighbours in the source.
  constexpr int64_t kLines = 8;
  const int64_t lines = walk.length(0), bands = (lines + kLines - 1) / kLines;
  ForPieces(bands, x.size() / bands, [=](int64_t begin, int64_t end) {
    for (int64_t top = begin * kLines; top < end * kLines; top += kLines) {
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t line = top; line < std::min(lines, top + kLines); ++line) {
          const char* const from = source + line * line_step + row * row_step;
          char* const to = target + (line * rows + row) * bytes;
          for (int64_t next = 0; next < bytes; next += kPiece) {
            const int64_t at = std::min(next, bytes - kPiece);
            std::memcpy(to + at, from + at, kPiece);
          }
        }
      }
    }
  });
  return result;
}

Tensor Transpose(const Tensor& x, const Tensor& perm) {
  const Shape given = ReadIntegers("perm", perm);
  const int64_t rank = x.rank();
  Shape order = given;
  uint64_t seen = 0;
  for (int64_t& axis : order) {
    if (axis < 0) axis += rank;
    if (0 <= axis && axis < rank) seen |= uint64_t{1} << axis;
  }
  if (order.size() != x.shape().size() || __builtin_popcountll(seen) != rank) {
    FailArgument("`perm` ", Describe(given), " is no order of the axes of ", Describe(x));
  }
  return Permuted(x, order);
}

const KernelEntry kKernels[] = {{"Transpose", Plain<Transpose>}};

}  // namespace

Tensor Permuted(const Tensor& x, const Shape& order) {
  const Shape strides = StridesOf(x.shape());
  Shape shape;
  Walk<1> walk;
  for (const int64_t axis : order) {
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
  if (x.size() > 0 && last == 2 && walk.steps()[0] == 1) {
    const int64_t bytes = walk.length(last) * SizeOf(x.dtype());
    if (kPiece <= bytes && bytes <= kLongestShortRow) return MoveShortRows(x, walk, shape);
  }
  return CopyStrided(x, 0, walk, std::move(shape));
}

}  // namespace tfops
