#include "arithmetic/short_floats.h"

#include "arithmetic/cast.h"
#include "kernel/stack_array.h"

namespace tfops {

void RunThroughFloat32(const Kernel& kernel, Inputs in, Outputs out) {
  const DType dtype = in[0].dtype();
  StackArray<Tensor, 3> wide(in.size());
  StackArray<const Tensor*, 3> inputs(in.size());
  for (size_t i = 0; i < in.size(); ++i) {
    inputs[i] = in[i].dtype() == dtype ? &(wide[i] = Cast(in[i], DType::kFloat32)) : &in[i];
  }
  kernel({inputs.data(), in.size()}, out);
  for (size_t i = 0; i < out.size(); ++i) {
    if (out[i].dtype() == DType::kFloat32) out[i] = Cast(out[i], dtype);
  }
}

}  // namespace tfops
