// Curves that NumPy lacks. Some take a few passes over each block, one of them a loop of NumPy's.
#include <cmath>

#include "arithmetic/elementwise.h"
#include "arithmetic/short_floats.h"

namespace tfops {
namespace {

// `Curve::Apply(loop, from, to, count)` gets the loop of the declaration's ufunc.
template <class Family, class Curve>
Kernel InPasses(const Attributes& attributes) {
  return WithShortFloats([loops = attributes.loops](Inputs in, Outputs out) {
    const Loop& loop = loops.For(in[0].dtype());
    out[0] = MapBlocks<Family>(in[0], [&](const auto* from, auto* to, int64_t count) {
      Curve::Apply(loop, from, to, count);
    });
  });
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
  return EachElement<Floats>([](auto x) { return std::erf(x); });
}

Kernel Erfc(const Attributes&) {
  return EachElement<Floats>([](auto x) { return std::erfc(x); });
}

Kernel Round(const Attributes& attributes) {
  return WithShortFloats([loops = attributes.loops](Inputs in, Outputs out) {
    const DType dtype = in[0].dtype();
    const bool is_whole = WithIntegerType(dtype, [](auto) {});
    out[0] = is_whole ? in[0] : RunUnary(loops.For(dtype), in[0], dtype);
  });
}

const KernelEntry kKernels[] = {
    {"Sigmoid", InPasses<Inexact, Sigmoid>},
    {"Softplus", InPasses<Floats, Softplus>},
    {"Rsqrt", InPasses<Inexact, Rsqrt>},
    {"Elu", InPasses<Floats, Elu<false>>},
    {"Selu", InPasses<Floats, Elu<true>>},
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
