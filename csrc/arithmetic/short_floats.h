// Arithmetic on float16 and bfloat16 runs in float32, and its result is rounded once.
#pragma once

#include "kernel/kernel.h"

namespace tfops {

inline bool IsShortFloat(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16;
}

inline float LargestShortFloat(DType dtype) {
  return dtype == DType::kFloat16 ? 0x1.ffcp15f : 0x1.fep127f;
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
