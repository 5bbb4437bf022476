#include "arithmetic/short_floats.h"

#include <string_view>

#include "arrays/walk.h"
#include "kernel/stack_array.h"
#include "subbyte/decode.h"
#include "subbyte/encode.h"

namespace tfops {
namespace {

const subbyte::Format& FormatOf(DType dtype) {
  const subbyte::Format* format = subbyte::kFormats;
  while (std::string_view(format->name) != NameOf(dtype)) ++format;
  return *format;
}

Tensor Widen(const Tensor& x) {
  Tensor wide = Tensor::Allocate(DType::kFloat32, x.shape());
  ForPieces(x.size(), 1, [&, &format = FormatOf(x.dtype())](int64_t begin, int64_t end) {
    subbyte::Decode(format, x.bytes() + 2 * begin, end - begin, wide.mutable_bytes() + 4 * begin);
  });
  return wide;
}

Tensor Narrow(const Tensor& x, DType dtype) {
  Tensor narrow = Tensor::Allocate(dtype, x.shape());
  ForPieces(x.size(), 1, [&, &format = FormatOf(dtype)](int64_t begin, int64_t end) {
    subbyte::Encode(format, {}, x.bytes() + 4 * begin, end - begin,
                    narrow.mutable_bytes() + 2 * begin);
  });
  return narrow;
}

}  // namespace

void RunThroughFloat32(const Kernel& kernel, Inputs in, Outputs out) {
  const DType dtype = in[0].dtype();
  StackArray<Tensor, 3> wide(in.size());
  StackArray<const Tensor*, 3> inputs(in.size());
  for (size_t i = 0; i < in.size(); ++i) {
    inputs[i] = in[i].dtype() == dtype ? &(wide[i] = Widen(in[i])) : &in[i];
  }
  kernel({inputs.data(), in.size()}, out);
  for (size_t i = 0; i < out.size(); ++i) {
    if (out[i].dtype() == DType::kFloat32) out[i] = Narrow(out[i], dtype);
  }
}

}  // namespace tfops
