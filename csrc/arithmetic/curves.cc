// Curves. Those of float32 are routines of our own. For the other dtypes, some take a few passes
// over each block, one of them a loop of NumPy's.
#include <cmath>

#include "arithmetic/elementwise.h"
#include "arithmetic/short_floats.h"

namespace tfops {
namespace {

// The floats that have no routine.
struct Doubles {
  static constexpr char kName[] = "floats";
  template <class Body>
  static bool With(DType dtype, Body body) {
    return dtype == DType::kFloat64 && (body(double{}), true);
  }
};

struct DoublesOrComplex {
  static constexpr char kName[] = "floats or complex numbers";
  template <class Body>
  static bool With(DType dtype, Body body) {
    return Doubles::With(dtype, body) || WithComplexType(dtype, body);
  }
};

// The routine of that name for float32 and short floats, and `otherwise` for the rest.
Kernel WithRoutine(const char* name, Kernel otherwise) {
  return WithShortFloats([&routine = FloatRoutine(name), otherwise](Inputs in, Outputs out) {
    if (in[0].dtype() != DType::kFloat32) return otherwise(in, out);
    out[0] = RunRoutine(routine, in[0], 1, in[0].shape());
  });
}

Kernel ByLoop(const Attributes& attributes) {
  return [loops = attributes.loops](Inputs in, Outputs out) {
    out[0] = RunUnary(loops.For(in[0].dtype()), in[0], in[0].dtype());
  };
}

// `Curve::Apply(loop, from, to, count)` gets the loop of the declaration's ufunc.
template <class Family, class Curve>
Kernel InPasses(const Attributes& attributes) {
  return [loops = attributes.loops](Inputs in, Outputs out) {
    const Loop& loop = loops.For(in[0].dtype());
    out[0] = MapBlocks<Family>(in[0], [&](const auto* from, auto* to, int64_t count) {
      Curve::Apply(loop, from, to, count);
    });
  };
}

template <class Family, class Curve>
Kernel EachElement(Curve curve) {
  return WithShortFloats([curve](Inputs in, Outputs out) {
    out[0] = MapBlocks<Family>(in[0], [curve](const auto* from, auto* to, int64_t count) {
      for (int64_t i = 0; i < count; ++i) to[i] = curve(from[i]);
    });
  });
}

struct Sigmoid {
  template <class T>
  static void Apply(const Loop& exp, const T* from, T* to, int64_t count) {
    for (int64_t i = 0; i < count; ++i) to[i] = -from[i];
    RunLoop(exp, to, to, count);
    for (int64_t i = 0; i < count; ++i) to[i] = T{1} / (T{1} + to[i]);
  }
};

struct Softplus {
  template <class T>
  static void Apply(const Loop& exp, const T* from, T* to, int64_t count) {
    for (int64_t i = 0; i < count; ++i) to[i] = -std::abs(from[i]);
    RunLoop(exp, to, to, count);
    for (int64_t i = 0; i < count; ++i) to[i] = std::log1p(to[i]) + std::max<T>(from[i], 0);
  }
};

struct Rsqrt {
  template <class T>
  static void Apply(const Loop& sqrt, const T* from, T* to, int64_t count) {
    RunLoop(sqrt, from, to, count);
    for (int64_t i = 0; i < count; ++i) to[i] = T{1} / to[i];
  }
};

// Elu, and Selu with the constants that keep a layer's mean at 0 and its variance at 1.
template <bool kIsScaled>
struct Elu {
  template <class T>
  static void Apply(const Loop& exp, const T* from, T* to, int64_t count) {
    constexpr T kAbove = kIsScaled ? 1.0507009873554805 : 1;
    constexpr T kBelow = kIsScaled ? 1.7580993408473768 : 1;
    for (int64_t i = 0; i < count; ++i) to[i] = from[i] < 0 ? from[i] : 0;
    RunLoop(exp, to, to, count);
    for (int64_t i = 0; i < count; ++i) {
      to[i] = kBelow * (to[i] - 1) + kAbove * (from[i] < 0 ? 0 : from[i]);
    }
  }
};

Kernel Relu(const Attributes&) {
  return EachElement<Reals>([](auto x) { return std::max<decltype(x)>(x, 0); });
}

Kernel Relu6(const Attributes&) {
  return EachElement<Reals>([](auto x) { return std::clamp<decltype(x)>(x, 0, 6); });
}

Kernel LeakyRelu(const Attributes& attributes) {
  // TensorFlow's attributes are float32, also for a float64 input.
  const float alpha = attributes.Float("alpha");
  return EachElement<Floats>([alpha](auto x) { return x * (x > 0 ? 1 : decltype(x){alpha}); });
}

Kernel Softsign(const Attributes&) {
  return EachElement<Floats>([](auto x) { return x / (std::abs(x) + 1); });
}

Kernel Erf(const Attributes&) {
  return WithRoutine("Erf", EachElement<Doubles>([](double x) { return std::erf(x); }));
}

Kernel Erfc(const Attributes&) {
  return WithRoutine("Erfc", EachElement<Doubles>([](double x) { return std::erfc(x); }));
}

Kernel Round(const Attributes& attributes) {
  return WithShortFloats([loops = attributes.loops](Inputs in, Outputs out) {
    const DType dtype = in[0].dtype();
    const bool is_whole = WithIntegerType(dtype, [](auto) {});
    out[0] = is_whole ? in[0] : RunUnary(loops.For(dtype), in[0], dtype);
  });
}

const KernelEntry kKernels[] = {
    {"Exp", [](const Attributes& a) { return WithRoutine("Exp", ByLoop(a)); }},
    {"Log", [](const Attributes& a) { return WithRoutine("Log", ByLoop(a)); }},
    {"Log1p", [](const Attributes& a) { return WithRoutine("Log1p", ByLoop(a)); }},
    {"Tanh", [](const Attributes& a) { return WithRoutine("Tanh", ByLoop(a)); }},
    {"Sigmoid",
     [](const Attributes& a) {
       return WithRoutine("Sigmoid", InPasses<DoublesOrComplex, Sigmoid>(a));
     }},
    {"Softplus",
     [](const Attributes& a) { return WithRoutine("Softplus", InPasses<Doubles, Softplus>(a)); }},
    {"Rsqrt",
     [](const Attributes& a) {
       return WithRoutine("Rsqrt", InPasses<DoublesOrComplex, Rsqrt>(a));
     }},
    {"Elu",
     [](const Attributes& a) { return WithRoutine("Elu", InPasses<Doubles, Elu<false>>(a)); }},
    {"Selu",
     [](const Attributes& a) { return WithRoutine("Selu", InPasses<Doubles, Elu<true>>(a)); }},
    {"Relu", Relu},
    {"Relu6", Relu6},
    {"LeakyRelu", LeakyRelu},
    {"Softsign", Softsign},
    {"Erf", Erf},
    {"Erfc", Erfc},
    {"Round", Round},
};

}  // namespace
}  // namespace tfops
