#include "arithmetic/elementwise.h"

#include "arithmetic/short_floats.h"
#include "chains/rows.h"

namespace tfops {
namespace {

template <bool kGivesBool>
Kernel Unary(const Attributes& attributes) {
  return WithShortFloats([loops = attributes.loops](Inputs in, Outputs out) {
    out[0] = RunUnary(loops.For(in[0].dtype()), in[0], kGivesBool ? DType::kBool : in[0].dtype());
  });
}

template <bool kGivesBool>
Kernel Binary(const Attributes& attributes) {
  return BinaryOf(attributes.loops, kGivesBool);
}

// An operand, as if it had the shape of the result.
class Broadcasted {
 public:
  static constexpr int64_t kRoom = 8192;

  Broadcasted(const Tensor& operand, const Tensor& result)
      : operand_(operand),
        size_(SizeOf(operand.dtype())),
        is_whole_(operand.size() == result.size()) {
    WalkBroadcast<1>(walk_, result.shape(), {&operand.shape()});
    const bool is_periodic = walk_.rank() == 2 && walk_.steps()[0] == 1;
    if (!is_periodic || operand.size() * size_ > kRoom / 4) return;
    period_ = operand.size();
    const int64_t rows = std::min(kRoom / size_, result.size()) / period_;
    CopyRows(room_, operand.bytes(), rows, period_ * size_, 0);
  }

  // At most half of the room.
  char* Read(int64_t begin, int64_t count) {
    if (is_whole_) return const_cast<char*>(operand_.bytes()) + begin * size_;
    if (period_ > 0) return room_ + begin % period_ * size_;
    ReadRows(room_, operand_.bytes(), size_, walk_, begin, begin + count);
    return room_;
  }

 private:
  alignas(32) char room_[kRoom];
  const Tensor& operand_;
  const int64_t size_;
  const bool is_whole_;
  int64_t period_ = 0;  // If the operand simply repeats, the room is filled only once.
  Walk<1> walk_;
};

// Rows shorter than this cost more in calls of a loop than in copying.
constexpr int64_t kShortRow = 128;

// Lays out each operand that broadcasts for a block of rows, so that one call serves them all.
void RunOnShortRows(const Loop& loop, const std::array<const Tensor*, 2>& operands,
                    Tensor& result) {
  const int64_t size = SizeOf(operands[0]->dtype()), width = Broadcasted::kRoom / 2 / size;
  const int64_t steps[] = {size, size, int64_t(SizeOf(result.dtype()))};
  ForPieces(result.size(), 1, [&](int64_t begin, int64_t end) {
    Broadcasted x(*operands[0], result), y(*operands[1], result);
    for (int64_t count; begin < end; begin += count) {
      count = std::min(width, end - begin);
      char* pointers[] = {x.Read(begin, count), y.Read(begin, count),
                          result.mutable_bytes() + begin * steps[2]};
      loop(pointers, &count, steps);
    }
  });
}

const KernelEntry kKernels[] = {
    {"unary", Unary<false>},
    {"unary test", Unary<true>},
    {"binary", Binary<false>},
    {"binary test", Binary<true>},
};

}  // namespace

Kernel BinaryOf(const Loops& loops, bool gives_bool) {
  return WithShortFloats([=](Inputs in, Outputs out) {
    const DType dtype = in[0].dtype();
    out[0] = RunBinary(loops.For(dtype), in[0], in[1], gives_bool ? DType::kBool : dtype);
  });
}

Shape WalkOperands(Walk<2>& walk, const Tensor& x, const Tensor& y) {
  CheckDType("y", y, x.dtype());
  if (y.rank() == 0 || x.shape() == y.shape()) {
    walk.AddAxis(x.size(), {1, y.rank() > 0});
    return x.shape();
  }
  Shape shape = y.shape();
  if (!Broadcast(shape, x.shape())) {
    FailArgument("`x` and `y` have the shapes ", Describe(x.shape()), " and ", Describe(y.shape()),
                 ", which do not broadcast");
  }
  if (ElementCount(shape) > 0) WalkBroadcast<2>(walk, shape, {&x.shape(), &y.shape()});
  return shape;
}

Tensor RunUnary(const Loop& loop, const Tensor& x, DType dtype) {
  Tensor result = Tensor::Allocate(dtype, x.shape());
  const int64_t steps[] = {int64_t(SizeOf(x.dtype())), int64_t(SizeOf(dtype))};
  if (result.size() == 0) return result;
  ForPieces(result.size(), 1, [&](int64_t begin, int64_t end) {
    char* pointers[] = {const_cast<char*>(x.bytes()) + begin * steps[0],
                        result.mutable_bytes() + begin * steps[1]};
    const int64_t count = end - begin;
    loop(pointers, &count, steps);
  });
  return result;
}

Tensor RunRoutine(const Routine& routine, const Tensor& x, int64_t width, Shape shape) {
  Tensor result = Tensor::Allocate(DType::kFloat32, std::move(shape));
  const int64_t result_width = routine.folds_rows ? 1 : width;
  ForPieces(x.size() / width, width * ((routine.cost + 1) / 2), [&](int64_t begin, int64_t end) {
    float* const to = result.mutable_data<float>() + begin * result_width;
    routine({{x.data<float>() + begin * width}, to, end - begin, width});
  });
  return result;
}

Tensor RunBinary(const Loop& loop, const Tensor& x, const Tensor& y, DType dtype) {
  Walk<2> walk;
  Tensor result = Tensor::Allocate(dtype, WalkOperands(walk, x, y));
  const int64_t size = SizeOf(x.dtype());
  const int64_t steps[] = {walk.steps()[0] * size, walk.steps()[1] * size, int64_t(SizeOf(dtype))};
  if (result.size() == 0) return result;
  const int64_t row = walk.rank() > 1 ? walk.length(walk.rank() - 1) : kShortRow;
  if (row < kShortRow && result.size() >= 8 * row && size <= 8) {
    RunOnShortRows(loop, {&x, &y}, result);
    return result;
  }
  ForPieces(result.size(), 1, [&](int64_t begin, int64_t end) {
    walk.ForRows(begin, end, [&](int64_t position, const auto& at, int64_t count) {
      char* pointers[] = {const_cast<char*>(x.bytes()) + at[0] * size,
                          const_cast<char*>(y.bytes()) + at[1] * size,
                          result.mutable_bytes() + position * steps[2]};
      loop(pointers, &count, steps);
    });
  });
  return result;
}

}  // namespace tfops
