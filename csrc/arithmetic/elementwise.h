// Runs an inner loop, NumPy's or our own, over every element.
#pragma once

#include <cstdint>

#include "arrays/walk.h"
#include "base/cpu.h"
#include "chains/routines.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {

// The shape to which `x` and `y` broadcast. Sets up `walk` unless that has no elements.
Shape WalkOperands(Walk<2>& walk, const Tensor& x, const Tensor& y);

// The kernel that runs these loops on two operands, which broadcast.
Kernel BinaryOf(const Loops& loops, bool gives_bool = false);

Tensor RunUnary(const Loop& loop, const Tensor& x, DType result);
Tensor RunBinary(const Loop& loop, const Tensor& x, const Tensor& y, DType result);

// Runs a routine of one float32 operand on rows of `width` elements. `shape` is the result's.
Tensor RunRoutine(const Routine& routine, const Tensor& x, int64_t width, Shape shape);

// Runs a loop of one input on consecutive elements. `from` may be `to`.
template <class T>
void RunLoop(const Loop& loop, const T* from, T* to, int64_t count) {
  char* pointers[] = {reinterpret_cast<char*>(const_cast<T*>(from)), reinterpret_cast<char*>(to)};
  const int64_t steps[] = {sizeof(T), sizeof(T)};
  loop(pointers, &count, steps);
}

// A loop of NumPy's form, from a class whose Apply(x, y) gives one element.
template <class Rule, class T>
void BinaryLoop(char** pointers, const int64_t* counts, const int64_t* steps, void*) {
  const T* const x = reinterpret_cast<T*>(pointers[0]);
  const T* const y = reinterpret_cast<T*>(pointers[1]);
  T* const out = reinterpret_cast<T*>(pointers[2]);
  const int64_t count = counts[0], x_step = steps[0] != 0, y_step = steps[1] != 0;
  if (x_step && y_step) {  // Apart, so that it gets vector instructions.
    for (int64_t i = 0; i < count; ++i) out[i] = Rule::Apply(x[i], y[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) out[i] = Rule::Apply(x[i * x_step], y[i * y_step]);
  }
}

// The families of dtypes that a kernel may take.
struct Floats {
  static constexpr char kName[] = "floats";
  template <class Body>
  static bool With(DType dtype, Body body) {
    return WithFloatType(dtype, body);
  }
};

struct Integers {
  static constexpr char kName[] = "integers";
  template <class Body>
  static bool With(DType dtype, Body body) {
    return WithIntegerType(dtype, body);
  }
};

struct Reals {
  static constexpr char kName[] = "integers or floats";
  template <class Body>
  static bool With(DType dtype, Body body) {
    return WithRealType(dtype, body);
  }
};

struct Inexact {
  static constexpr char kName[] = "floats or complex numbers";
  template <class Body>
  static bool With(DType dtype, Body body) {
    return WithFloatType(dtype, body) || WithComplexType(dtype, body);
  }
};

// Calls block(from, to, count) for parts of a tensor that stay in cache between its passes.
inline constexpr int64_t kBlockElements = 1024;

template <class Family, class Block>
Tensor MapBlocks(const Tensor& x, const Block& block) {
  Tensor result = Tensor::Allocate(x.dtype(), x.shape());
  const bool fits = Family::With(x.dtype(), [&](auto zero) {
    using T = decltype(zero);
    ForPieces(x.size(), 4, [&](int64_t begin, int64_t end) {
      WithBestIsa([&](auto) {
        for (; begin < end; begin += kBlockElements) {
          block(x.data<T>() + begin, result.mutable_data<T>() + begin,
                std::min(kBlockElements, end - begin));
        }
      });
    });
  });
  if (!fits) FailDType("x", x, Family::kName);
  return result;
}

}  // namespace tfops
