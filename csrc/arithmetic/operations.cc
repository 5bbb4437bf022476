// The operations on several operands that are more than one of NumPy's loops.
#include <cmath>
#include <type_traits>

#include "arithmetic/elementwise.h"
#include "arithmetic/short_floats.h"

namespace tfops {
namespace {

// Sets the loops of a rule for a family of dtypes, and returns them all.
template <class Family, class Rule>
Loops LoopsOf(Loops loops = {}) {
  for (int number = 1; number <= kLastDType; ++number) {
    const DType dtype = static_cast<DType>(number);
    Family::With(dtype, [&](auto zero) { loops.Set(dtype, {BinaryLoop<Rule, decltype(zero)>}); });
  }
  return loops;
}

template <class Family, class Rule>
Kernel ByRule(const Attributes&) {
  return BinaryOf(LoopsOf<Family, Rule>());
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
    out[0] = MapBlocks<Floats>(in[0], [](const auto* from, auto* to, int64_t count) {
      for (int64_t i = 0; i < count; ++i) to[i] = std::floor(from[i]);
    });
  });
  return [floor, of_floats = BinaryOf(LoopsOf<Floats, Quotient>()),
          of_integers = Dividing(BinaryOf(attributes.loops))](Inputs in, Outputs out) {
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
  return Dividing(BinaryOf(LoopsOf<Floats, FloatRemainder>(attributes.loops)));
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
  const Kernel any_power = Guarded(BinaryOf(LoopsOf<Integers, IntegerPower>(attributes.loops)),
                                   is_negative, "is negative, which integer powers cannot be");
  // The usual approximation of GELU has a cube.
  return [any_power, &cube = FloatRoutine("Cube")](Inputs in, Outputs out) {
    const Tensor &x = in[0], &y = in[1];
    const bool are_floats = x.dtype() == DType::kFloat32 && y.dtype() == DType::kFloat32;
    if (!are_floats || y.rank() > 0 || *y.data<float>() != 3) return any_power(in, out);
    out[0] = RunRoutine(cube, x, 1, x.shape());
  };
}

struct ProductUnlessZero {
  template <class T>
  static T Apply(T x, T y) {
    return y == T{} ? T{} : x * y;
  }
};

struct QuotientUnlessZero {
  template <class T>
  static T Apply(T x, T y) {
    return y == T{} ? T{} : x / y;
  }
};

struct TruncatedQuotient {
  template <class T>
  static T Apply(T x, T y) {
    if constexpr (std::is_signed_v<T>) {
      if (y == -1) return static_cast<T>(0 - uint64_t(x));  // The lowest integer would trap.
    }
    return y == 0 ? 0 : x / y;  // Another thread may have written the 0.
  }
};

Kernel Div(const Attributes& attributes) {
  return Dividing(BinaryOf(LoopsOf<Integers, TruncatedQuotient>(attributes.loops)));
}

struct SquaredDistance {
  template <class T>
  static T Apply(T x, T y) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>((uint64_t(x) - uint64_t(y)) * (uint64_t(x) - uint64_t(y)));
    } else {
      return std::norm(x - y);
    }
  }
};

Kernel SquaredDifference(const Attributes&) {
  return BinaryOf(LoopsOf<Integers, SquaredDistance>(LoopsOf<Inexact, SquaredDistance>()));
}

// The distance is clamped to the width of the dtype, as in TensorFlow.
template <bool kToLeft>
struct Shift {
  template <class T>
  static T Apply(T x, T y) {
    const T distance = std::clamp<T>(y, 0, 8 * sizeof(T) - 1);
    return static_cast<T>(kToLeft ? T(uint64_t(x) << distance) : x >> distance);
  }
};

// A NaN stays, and a bound that is NaN changes nothing.
template <bool kIsUpper>
struct Bound {
  template <class T>
  static T Apply(T x, T bound) {
    return (kIsUpper ? bound < x : x < bound) ? bound : x;
  }

  template <class T>
  static std::complex<T> Apply(std::complex<T> x, std::complex<T> bound) {
    return {Apply(x.real(), bound.real()), Apply(x.imag(), bound.imag())};
  }

  static Loops AllLoops() { return LoopsOf<Integers, Bound>(LoopsOf<Inexact, Bound>()); }
};

Kernel ClipByValue(const Attributes&) {
  return WithShortFloats([at_most = Bound<true>::AllLoops(), at_least = Bound<false>::AllLoops()](
                             Inputs in, Outputs out) {
    for (const int position : {1, 2}) {
      if (in[position].rank() == 0 || in[position].shape() == in[0].shape()) continue;
      FailArgument(position == 1 ? "`clip_value_min`" : "`clip_value_max`",
                   " must be a scalar or have the shape of `t`, ", Describe(in[0].shape()),
                   ", but is ", Describe(in[position]));
    }
    const DType dtype = in[0].dtype();
    const Tensor capped = RunBinary(at_most.For(dtype), in[0], in[2], dtype);
    out[0] = RunBinary(at_least.For(dtype), capped, in[1], dtype);
  });
}

Kernel AddN(const Attributes& attributes) {
  return WithShortFloats([loops = attributes.loops](Inputs in, Outputs out) {
    const Loop& add = loops.For(in[0].dtype());
    out[0] = in[0];
    for (size_t i = 1; i < in.size(); ++i) {
      if (in[i].shape() != in[0].shape()) {
        FailArgument("the shapes of `inputs` do not match: item 0 is ", Describe(in[0]),
                     " and item ", i, " is ", Describe(in[i]));
      }
      out[0] = RunBinary(add, out[0], in[i], in[0].dtype());
    }
  });
}

Kernel BiasAdd(const Attributes& attributes) {
  const bool is_last = attributes.Bytes("data_format") == "NHWC";
  return WithShortFloats([is_last, loops = attributes.loops](Inputs in, Outputs out) {
    const Tensor &value = in[0], &bias = in[1];
    const int64_t axis = is_last ? value.rank() - 1 : 1;
    if (value.rank() < 2 || bias.shape() != Shape{value.shape()[axis]}) {
      FailArgument(
          "`value` needs rank 2 or more, and `bias` an element for each of its channels, "
          "but they are ",
          Describe(value), " and ", Describe(bias));
    }
    const Tensor column = bias.View(Shape(value.rank() - axis - 1, 1).With(0, bias.size()));
    out[0] = RunBinary(loops.For(value.dtype()), value, column, value.dtype());
  });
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
  return [of_numbers = BinaryOf(attributes.loops)](Inputs in, Outputs out) {
    if (in[0].dtype() != DType::kString) return of_numbers(in, out);
    out[0] = JoinStrings(in[0], in[1]);
  };
}

const KernelEntry kKernels[] = {
    {"Add", Add},
    {"FloorDiv", FloorDiv},
    {"FloorMod", FloorMod},
    {"Pow", Pow},
    {"MulNoNan", ByRule<Inexact, ProductUnlessZero>},
    {"DivNoNan", ByRule<Inexact, QuotientUnlessZero>},
    {"Div", Div},
    {"SquaredDifference", SquaredDifference},
    {"LeftShift", ByRule<Integers, Shift<true>>},
    {"RightShift", ByRule<Integers, Shift<false>>},
    {"ClipByValue", ClipByValue},
    {"AddN", AddN},
    {"BiasAdd", BiasAdd},
};

}  // namespace
}  // namespace tfops
