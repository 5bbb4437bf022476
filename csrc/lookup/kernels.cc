// The kernels of the ops on a table that exists.
#include "base/error.h"
#include "hash/buckets.h"
#include "kernel/kernel.h"
#include "lookup/table.h"

namespace tfops {
namespace {

Table& TableOf(const Tensor& handle) {
  Table* const table = handle.resource() == nullptr ? nullptr : handle.resource()->AsTable();
  if (table == nullptr) {
    FailArgument("`table_handle` must be the handle of a table, but is ", Describe(handle));
  }
  return *table;
}

// Serves the op that also gives a mask.
void Find(Inputs in, Outputs out) {
  out[0] = TableOf(in[0]).Find(in[1], in[2], out.size() > 1 ? &out[1] : nullptr);
}

Kernel FindOrBucket(const Attributes& attributes) {
  static constexpr int64_t kUnknownId = -1;
  const Buckets buckets{static_cast<BucketRule>(attributes.Int("rule")),
                        attributes.Int("first_bucket"), attributes.Int("num_buckets"),
                        static_cast<uint64_t>(attributes.Int("key0")),
                        static_cast<uint64_t>(attributes.Int("key1"))};
  return [buckets](Inputs in, Outputs out) {
    out[0] = TableOf(in[0]).Find(in[1], Tensor::Borrow(DType::kInt64, {}, &kUnknownId), nullptr);
    BucketUnknownKeys(in[1], buckets, out[0]);
  };
}

void Insert(Inputs in, Outputs) { TableOf(in[0]).Insert(in[1], in[2]); }
void Accumulate(Inputs in, Outputs) { TableOf(in[0]).Accumulate(in[1], in[2]); }
void Remove(Inputs in, Outputs) { TableOf(in[0]).Remove(in[1]); }
void Import(Inputs in, Outputs) { TableOf(in[0]).Import(in[1], in[2]); }
Tensor Size(const Tensor& handle) { return Tensor::Scalar(DType::kInt64, TableOf(handle).Size()); }

const KernelEntry kKernels[] = {
    {"LookupTableFindV2", Direct<Find>},     {"_LookupTableFindOrBucket", FindOrBucket},
    {"LookupTableInsertV2", Direct<Insert>}, {"_LookupTableAccumulate", Direct<Accumulate>},
    {"LookupTableRemoveV2", Direct<Remove>}, {"LookupTableImportV2", Direct<Import>},
    {"LookupTableSizeV2", Plain<Size>},
};

}  // namespace
}  // namespace tfops
