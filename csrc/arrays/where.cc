// The coordinates of the elements that are not zero, or not the mark of a missing value.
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

// The strings that are not empty have all the bytes.
Tensor WithoutEmpty(const Tensor& x, bool* __restrict is_kept) {
  const Strings strings = x.strings();
  const std::string_view text = AllBytes(x);
  Buffer offsets((x.size() + 1) * sizeof(int64_t)), bytes(text.size() + StringsBuilder::kPadding);
  int64_t* const ends = reinterpret_cast<int64_t*>(offsets.data()) + 1;
  int64_t count = 0;
  for (int64_t i = 0, size = x.size(), first = strings.Offset(0); i < size; ++i) {
    ends[count] = strings.Offset(i + 1) - first;
    count += is_kept[i] = strings.Offset(i + 1) != strings.Offset(i);
  }
  std::copy(text.begin(), text.end(), bytes.data());
  return Tensor::AdoptStrings({count}, std::move(offsets), std::move(bytes));
}

Tensor Without(const Tensor& x, int64_t missing, bool* __restrict is_kept) {
  Tensor kept = Tensor::Allocate(x.dtype(), {x.size()});
  int64_t count = 0;
  WithIntegers(x, [&](auto* from) {
    auto* const to = kept.mutable_data<std::decay_t<decltype(*from)>>();
    for (int64_t i = 0, size = x.size(); i < size; ++i) {
      to[count] = from[i];
      is_kept[i] = to[count] != missing;
      count += is_kept[i];
    }
  });
  return kept.View({count});
}

Kernel PresentEntries(const Attributes& attributes) {
  return [missing = attributes.Int("missing")](Inputs in, Outputs out) {
    const Tensor& x = in[0];
    ReleaseHostFor(x.size() / 2);
    Tensor mask = Tensor::Allocate(DType::kBool, x.shape());
    bool* const is_kept = mask.mutable_data<bool>();
    if (x.dtype() != DType::kString && x.dtype() != DType::kInt32)
      CheckDType("dense", x, DType::kInt64);
    out[1] = x.dtype() == DType::kString ? WithoutEmpty(x, is_kept) : Without(x, missing, is_kept);
    out[0] = Where(mask);
  };
}

const KernelEntry kKernels[] = {{"Where", Plain<Where>}, {"_PresentEntries", PresentEntries}};

}  // namespace
}  // namespace tfops
