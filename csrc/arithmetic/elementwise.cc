#include "arithmetic/elementwise.h"

#include <cmath>
#include <type_traits>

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
Kernel BinaryOf(const Loops& loops) {
  return WithShortFloats([loops](Inputs in, Outputs out) {
    const DType dtype = in[0].dtype();
    out[0] = RunBinary(loops.For(dtype), in[0], in[1], kGivesBool ? DType::kBool : dtype);
  });
}

template <bool kGivesBool>
Kernel Binary(const Attributes& attributes) {
  return BinaryOf<kGivesBool>(attributes.loops);
}

// Each sets the loops of a rule for some dtypes, and returns them all.
template <class Rule>
Loops ForFloats(Loops loops = {}) {
  loops.Set(DType::kFloat32, {BinaryLoop<Rule, float>});
  loops.Set(DType::kFloat64, {BinaryLoop<Rule, double>});
  return loops;
}

template <class Rule>
Loops ForIntegers(Loops loops = {}) {
  for (int number = 1; number <= kLastDType; ++number) {
    const DType dtype = static_cast<DType>(number);
    WithIntegerType(dtype,
                    [&](auto zero) { loops.Set(dtype, {BinaryLoop<Rule, decltype(zero)>}); });
  }
  return loops;
}

// Refuses the integers in `y` for which there is no result.
template <class IsBad>
Kernel Guarded(Kernel kernel, IsBad is_bad, const char* complaint) {
  return [=](Inputs in, Outputs out) {
    WithIntegerType(in[1].dtype(), [&](auto zero) {
      const auto* const y = in[1].data<decltype(zero)>();
      bool found = false;
      for (int64_t i = 0, count = in[1].size(); i < count; ++i) found |= is_bad(y[i]);
      if (found && in[0].size() > 0) FailArgument("`y` ", complaint);
    });
    kernel(in, out);
  };
}

Kernel Dividing(Kernel kernel) {
  const auto is_zero = [](auto y) { return y == 0; };
  return Guarded(std::move(kernel), is_zero, "holds 0: integer division by zero");
}

struct Quotient {
  template <class T>
  static T Apply(T x, T y) {
    return x / y;
  }
};

// Floats round their quotient first, as in TensorFlow, where NumPy works from the remainder.
Kernel FloorDiv(const Attributes& attributes) {
  const Kernel floor = WithShortFloats([](Inputs in, Outputs out) {
    out[0] = MapFloats(in[0], [](const auto* from, auto* to, int64_t count) {
      for (int64_t i = 0; i < count; ++i) to[i] = std::floor(from[i]);
    });
  });
  return [floor, of_floats = BinaryOf<false>(ForFloats<Quotient>()),
          of_integers = Dividing(Binary<false>(attributes))](Inputs in, Outputs out) {
    if (WithIntegerType(in[0].dtype(), [](auto) {})) return of_integers(in, out);
    Tensor quotient;
    const Tensor* const operand = &quotient;
    of_floats(in, {&quotient, 1});
    floor({&operand, 1}, out);
  };
}

// A zero keeps the sign of `x`, as in TensorFlow, where NumPy gives it that of `y`.
struct FloatRemainder {
  template <class T>
  static T Apply(T x, T y) {
    const T rest = std::fmod(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
  }
};

Kernel FloorMod(const Attributes& attributes) {
  return Dividing(BinaryOf<false>(ForFloats<FloatRemainder>(attributes.loops)));
}

// NumPy's own loop would report a negative power through Python.
struct IntegerPower {
  template <class T>
  static T Apply(T x, T y) {
    uint64_t result = 1, base = x;
    for (uint64_t rest = std::make_unsigned_t<T>(y); rest != 0; rest >>= 1, base *= base) {
      if (rest & 1) result *= base;
    }
    return static_cast<T>(result);
  }
};

Kernel Pow(const Attributes& attributes) {
  const auto is_negative = [](auto y) { return std::is_signed_v<decltype(y)> && int64_t(y) < 0; };
  return Guarded(BinaryOf<false>(ForIntegers<IntegerPower>(attributes.loops)), is_negative,
                 "is negative, which integer powers cannot be");
}

struct ProductUnlessZero {
  template <class T>
  static T Apply(T x, T y) {
    return y == 0 ? 0 : x * y;
  }
};

struct QuotientUnlessZero {
  template <class T>
  static T Apply(T x, T y) {
    return y == 0 ? 0 : x / y;
  }
};

template <class Rule>
Kernel OfFloats(const Attributes&) {
  return BinaryOf<false>(ForFloats<Rule>());
}

Tensor JoinStrings(const Tensor& x, const Tensor& y) {
  Walk<2> walk;
  Shape shape = WalkOperands(walk, x, y);
  const int64_t size = ElementCount(shape);
  const auto steps = walk.steps();
  StringsBuilder joined;
  joined.Reserve(size, 0);
  ReleaseHostFor(size);
  walk.ForRows(0, size, [&](int64_t, const auto& at, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      const std::string_view head = x.strings()[at[0] + i * steps[0]];
      const std::string_view tail = y.strings()[at[1] + i * steps[1]];
      char* const room = joined.BeginString(head.size() + tail.size());
      CopyShort(room, head.data(), head.size());
      CopyShort(room + head.size(), tail.data(), tail.size());
      joined.EndString(head.size() + tail.size());
    }
  });
  return joined.Finish(std::move(shape));
}

Kernel Add(const Attributes& attributes) {
  return [of_numbers = Binary<false>(attributes)](Inputs in, Outputs out) {
    if (in[0].dtype() != DType::kString) return of_numbers(in, out);
    out[0] = JoinStrings(in[0], in[1]);
  };
}

const KernelEntry kKernels[] = {
    {"unary", Unary<false>},
    {"unary test", Unary<true>},
    {"binary", Binary<false>},
    {"binary test", Binary<true>},
    {"Add", Add},
    {"FloorDiv", FloorDiv},
    {"FloorMod", FloorMod},
    {"Pow", Pow},
    {"MulNoNan", OfFloats<ProductUnlessZero>},
    {"DivNoNan", OfFloats<QuotientUnlessZero>},
};

}  // namespace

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
