#include "arithmetic/cast.h"

#include <cmath>
#include <limits>
#include <string_view>

#include "arithmetic/convert.h"
#include "arithmetic/short_floats.h"
#include "arrays/walk.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "subbyte/decode.h"
#include "subbyte/encode.h"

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

// Clears the bits past the first `kDigits`, so that a cast has nothing to round.
template <class T, class Bits, int kDigits>
void TruncateAll(const char* from, char* to, int64_t count) {
  constexpr int kDropped = std::numeric_limits<T>::digits - kDigits;
  for (int64_t i = 0; i < count; ++i) {
    const T value = reinterpret_cast<const T*>(from)[i];
    const Bits bits = Load<Bits>(&value) >> kDropped << kDropped;
    reinterpret_cast<T*>(to)[i] = std::isnan(value) ? value : Load<T>(&bits);
  }
}

// To bfloat16, TensorFlow truncates only float32.
CastLoop TruncationFor(DType from, DType to) {
  if (from == DType::kFloat64 && to == DType::kFloat32) return TruncateAll<double, uint64_t, 24>;
  if (from == DType::kFloat64 && to == DType::kFloat16) return TruncateAll<double, uint64_t, 11>;
  if (from == DType::kFloat32 && to == DType::kFloat16) return TruncateAll<float, uint32_t, 11>;
  if (from == DType::kFloat32 && to == DType::kBFloat16) return TruncateAll<float, uint32_t, 8>;
  return nullptr;
}

const subbyte::Format& FormatOf(DType dtype) {
  const subbyte::Format* format = subbyte::kFormats;
  while (std::string_view(format->name) != NameOf(dtype)) ++format;
  return *format;
}

Tensor Widen(const Tensor& x) {
  Tensor wide = Tensor::Allocate(DType::kFloat32, x.shape());
  ForPieces(x.size(), 1, [&, &format = FormatOf(x.dtype())](int64_t begin, int64_t end) {
    subbyte::Decode(format, x.bytes() + 2 * begin, end - begin, wide.mutable_bytes() + 4 * begin);
  });
  return wide;
}

Tensor Narrow(const Tensor& x, DType dtype) {
  Tensor narrow = Tensor::Allocate(dtype, x.shape());
  ForPieces(x.size(), 1, [&, &format = FormatOf(dtype)](int64_t begin, int64_t end) {
    subbyte::Encode(format, {}, x.bytes() + 4 * begin, end - begin,
                    narrow.mutable_bytes() + 2 * begin);
  });
  return narrow;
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
  return [dtype = attributes.Type("DstT"), truncates = attributes.Bool("Truncate")](Inputs in,
                                                                                    Outputs out) {
    const CastLoop truncate = truncates ? TruncationFor(in[0].dtype(), dtype) : nullptr;
    out[0] = truncate ? Cast(RunCast(truncate, in[0], in[0].dtype()), dtype) : Cast(in[0], dtype);
  };
}

const KernelEntry kCast("Cast", BuildCast);

}  // namespace

Tensor Cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  // TensorFlow reaches the 16-bit floats through float32, and so may round twice.
  if (IsShortFloat(x.dtype())) return Cast(Widen(x), dtype);
  if (IsShortFloat(dtype)) return Narrow(Cast(x, DType::kFloat32), dtype);
  CastLoop loop = nullptr;
  WithCastType(x.dtype(), [&](auto from) {
    WithCastType(dtype, [&](auto to) { loop = ConvertAll<decltype(from), decltype(to)>; });
  });
  return RunCast(loop, x, dtype);
}

}  // namespace tfops
