#include "arithmetic/cast.h"

#include <cmath>
#include <limits>
#include <type_traits>

#include "arrays/walk.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

// A byte that counts as true unless it is zero, which C++'s bool may not be asked to hold.
struct Truth {
  uint8_t byte;
};

template <class To, class From>
To Convert(From value) {
  if constexpr (std::is_same_v<From, Truth>) {
    return Convert<To>(static_cast<uint8_t>(value.byte != 0));
  } else if constexpr (std::is_same_v<To, Truth>) {
    return {value != 0};
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Whole = std::conditional_t<sizeof(To) == 8 || std::is_same_v<To, uint32_t>, int64_t, int>;
    constexpr From kLowest = std::numeric_limits<Whole>::min();
    if constexpr (std::is_same_v<To, uint64_t>) {
      if (value >= -kLowest && value < -2 * kLowest) return static_cast<uint64_t>(value);
    }
    return static_cast<To>(static_cast<Whole>(std::abs(value) < -kLowest ? value : kLowest));
  } else {
    return static_cast<To>(value);
  }
}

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
