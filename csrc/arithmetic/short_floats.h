// Arithmetic on float16 and bfloat16 runs in float32, and its result is rounded once.
#pragma once

#include <limits>
#include <type_traits>

#include "kernel/kernel.h"

namespace tfops {

inline bool IsShortFloat(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16;
}

// The finite number at which the search for a maximum, or a minimum, starts. It fits `given`, the
// dtype that the elements had before they were widened to T.
template <bool kLargest, class T>
T FarthestFromWinning(DType given) {
  if constexpr (std::is_same_v<T, float>) {
    if (given == DType::kFloat16) return kLargest ? -0x1.ffcp15f : 0x1.ffcp15f;
    if (given == DType::kBFloat16) return kLargest ? -0x1.fep127f : 0x1.fep127f;
  }
  return kLargest ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
}

// Widens the inputs that have the dtype of the first, and narrows the float32 outputs to it.
void RunThroughFloat32(const Kernel& kernel, Inputs in, Outputs out);

// A kernel that takes short floats too, from one that takes float32.
template <class Run>
Kernel WithShortFloats(Run run) {
  return [run](Inputs in, Outputs out) {
    if (!IsShortFloat(in[0].dtype())) return run(in, out);
    RunThroughFloat32(std::cref(run), in, out);
  };
}

}  // namespace tfops
