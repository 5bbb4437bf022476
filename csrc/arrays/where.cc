// Where: the coordinates of the elements that are not zero.
#include "arithmetic/cast.h"
#include "arrays/walk.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "text/marks.h"

namespace tfops {
namespace {

// Writes the coordinates of the marks in the blocks [begin, end).
void WriteCoordinates(const Marks& marks, int64_t begin, int64_t end, const Shape& shape,
                      int64_t* __restrict to) {
  const int64_t last = shape.size() - 1, width = shape.back();
  int64_t row[kMaxRank], row_start = -width;  // The row of the latest mark.
  for (int64_t n = begin; n < end; ++n) {
    for (uint64_t bits = marks.block(n); bits != 0; bits &= bits - 1) {
      const int64_t position = n * Marks::kBlock + __builtin_ctzll(bits);
      if (position - row_start >= width) {
        uint64_t rest = position / width;
        row_start = rest * width;
        for (int64_t axis = last - 1; axis > 0; rest /= shape[axis--]) {
          row[axis] = rest % shape[axis];
        }
        row[0] = rest;
      }
      if (last > 0) *to++ = row[0];
      for (int64_t axis = 1; axis < last; ++axis) *to++ = row[axis];
      *to++ = position - row_start;
    }
  }
}

Tensor Where(const Tensor& given) {
  constexpr ByteSet kFalse(std::string_view("\0", 1));
  const Tensor condition = Cast(given, DType::kBool);
  Marks marks({condition.bytes(), static_cast<size_t>(condition.size())}, kFalse.Complement());
  const int64_t rank = condition.rank();
  Tensor indices = Tensor::Allocate(DType::kInt64, {marks.Count(), rank});
  if (indices.size() == 0) return indices;
  ForPieces(marks.block_count(), 2 * Marks::kBlock, [&](int64_t begin, int64_t end) {
    WriteCoordinates(marks, begin, end, condition.shape(),
                     indices.mutable_data<int64_t>() + marks.BeforeBlock(begin) * rank);
  });
  return indices;
}

const KernelEntry kWhere("Where", Plain<Where>);

}  // namespace
}  // namespace tfops
