#include "arithmetic/cast.h"

#include <cmath>
#include <limits>

#include "arithmetic/convert.h"
#include "arrays/walk.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

template <class Body>
void WithCastType(DType dtype, Body body) {
  if (dtype == DType::kBool) return body(Truth{});
  if (!WithRealType(dtype, body)) FailArgument("it has no kernel for ", NameOf(dtype));
}

using CastLoop = void (*)(const char* from, char* to, int64_t count);

template <class From, class To>
void ConvertAll(const char* from, char* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    reinterpret_cast<To*>(to)[i] = Convert<To>(reinterpret_cast<const From*>(from)[i]);
  }
}

// Clears the bits that float32 lacks, so that the cast has nothing to round.
void TruncateAll(const char* from, char* to, int64_t count) {
  constexpr int kDropped = std::numeric_limits<double>::digits - std::numeric_limits<float>::digits;
  for (int64_t i = 0; i < count; ++i) {
    const double value = reinterpret_cast<const double*>(from)[i];
    const uint64_t bits = Load<uint64_t>(&value) >> kDropped << kDropped;
    reinterpret_cast<float*>(to)[i] = std::isnan(value) ? value : Load<double>(&bits);
  }
}

Tensor RunCast(CastLoop loop, const Tensor& x, DType dtype) {
  Tensor result = Tensor::Allocate(dtype, x.shape());
  ForPieces(x.size(), 1, [&](int64_t begin, int64_t end) {
    loop(x.bytes() + begin * SizeOf(x.dtype()), result.mutable_bytes() + begin * SizeOf(dtype),
         end - begin);
  });
  return result;
}

Kernel BuildCast(const Attributes& attributes) {
  const DType dtype = attributes.Type("DstT");
  const bool truncates = attributes.Bool("Truncate") && dtype == DType::kFloat32;
  return [=](Inputs in, Outputs out) {
    const bool drops_bits = truncates && in[0].dtype() == DType::kFloat64;
    out[0] = drops_bits ? RunCast(TruncateAll, in[0], dtype) : Cast(in[0], dtype);
  };
}

const KernelEntry kCast("Cast", BuildCast);

}  // namespace

Tensor Cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  CastLoop loop = nullptr;
  WithCastType(x.dtype(), [&](auto from) {
    WithCastType(dtype, [&](auto to) { loop = ConvertAll<decltype(from), decltype(to)>; });
  });
  return RunCast(loop, x, dtype);
}

}  // namespace tfops
