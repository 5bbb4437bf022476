// The kernels of the count ops.
#include "count/count.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

template <Counts (*count)(Inputs, const CountOptions&)>
Kernel Counting(const Attributes& attributes) {
  const CountOptions options{attributes.Bool("binary_output"), attributes.Int("minlength"),
                             attributes.Int("maxlength")};
  return [options](Inputs in, Outputs out) {
    Counts counts = count(in, options);
    out[0] = std::move(counts.indices);
    out[1] = std::move(counts.values);
    out[2] = std::move(counts.dense_shape);
  };
}

Counts Dense(Inputs in, const CountOptions& options) { return CountDense(in[0], in[1], options); }

Counts Ragged(Inputs in, const CountOptions& options) {
  return CountRagged(in[0], in[1], in[2], options);
}

Counts Sparse(Inputs in, const CountOptions& options) {
  return CountSparse(in[0], in[1], in[2], in[3], options);
}

const KernelEntry kKernels[] = {
    {"DenseCountSparseOutput", Counting<Dense>},
    {"RaggedCountSparseOutput", Counting<Ragged>},
    {"SparseCountSparseOutput", Counting<Sparse>},
};

}  // namespace
}  // namespace tfops
