// The distinct elements of a vector, in the order of their first use.
#include "arrays/gather.h"
#include "arrays/grouping.h"
#include "arrays/strided.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

// Keys that a hash index takes, and that are equal where the elements are. No NaN equals another.
Tensor AsKeys(const Tensor& x) {
  const DType dtype = x.dtype();
  if (dtype == DType::kInt32 || dtype == DType::kInt64 || dtype == DType::kString) return x;
  const size_t size = SizeOf(dtype);
  if (size == 0) FailDType("x", x, "numbers or strings");
  StringsBuilder keys;
  keys.Reserve(x.size(), x.size() * size);
  for (int64_t i = 0; i < x.size(); ++i) {
    char* const key = keys.BeginString(size + sizeof i);
    CopyShort(key, x.bytes() + i * size, size);
    Store(key + size, i);
    keys.EndString(MakeCanonical(dtype, key) ? size : size + sizeof i);
  }
  return keys.Finish(x.shape());
}

// Serves Unique and UniqueWithCounts.
Kernel Unique(const Attributes& attributes) {
  return [dtype = attributes.Type("out_idx")](Inputs in, Outputs out) {
    const Tensor& x = in[0];
    if (x.rank() != 1) FailArgument("`x` must be a vector, but is ", Describe(x));
    const Numbering numbering = NumberKeys(AsKeys(x));
    const int64_t* const places = numbering.places.data<int64_t>();
    out[0] = Gather(x, numbering.firsts, 0);
    out[1] = dtype == DType::kInt64 ? numbering.places
                                    : WriteIntegers("out_idx", dtype, x.shape(), places);
    if (out.size() == 2) return;
    Tensor counts = Zeros(DType::kInt64, out[0].shape());
    for (int64_t i = 0; i < x.size(); ++i) ++counts.mutable_data<int64_t>()[places[i]];
    out[2] = WriteIntegers("out_idx", dtype, counts.shape(), counts.data<int64_t>());
  };
}

const KernelEntry kUnique("Unique", Unique);

}  // namespace
}  // namespace tfops
