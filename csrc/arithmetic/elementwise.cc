#include "arithmetic/elementwise.h"

#include "arithmetic/short_floats.h"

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

Tensor RunBinary(const Loop& loop, const Tensor& x, const Tensor& y, DType dtype) {
  Walk<2> walk;
  Tensor result = Tensor::Allocate(dtype, WalkOperands(walk, x, y));
  const int64_t size = SizeOf(x.dtype());
  const int64_t steps[] = {walk.steps()[0] * size, walk.steps()[1] * size, int64_t(SizeOf(dtype))};
  if (result.size() == 0) return result;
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
