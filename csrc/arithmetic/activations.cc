// Curves that take a few passes over each block, one of them NumPy's `exp`.
#include <cmath>

#include "arithmetic/elementwise.h"
#include "arithmetic/short_floats.h"

namespace tfops {
namespace {

// `Curve::Apply(loop, from, to, count)` gets the loop of the declaration's ufunc.
template <class Curve>
Kernel Activation(const Attributes& attributes) {
  return WithShortFloats([loops = attributes.loops](Inputs in, Outputs out) {
    const Loop& loop = loops.For(in[0].dtype());
    out[0] = MapFloats(in[0], [&](const auto* from, auto* to, int64_t count) {
      Curve::Apply(loop, from, to, count);
    });
  });
}

struct Sigmoid {
  template <class T>
  static void Apply(const Loop& exp, const T* from, T* to, int64_t count) {
    for (int64_t i = 0; i < count; ++i) to[i] = -from[i];
    RunLoop(exp, to, to, count);
    for (int64_t i = 0; i < count; ++i) to[i] = 1 / (1 + to[i]);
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

const KernelEntry kKernels[] = {
    {"Sigmoid", Activation<Sigmoid>},
    {"Softplus", Activation<Softplus>},
};

}  // namespace
}  // namespace tfops
