// The kernels that the gradient of a pooled lookup is written with.
#include <algorithm>

#include "base/host.h"
#include "embedding/bags.h"
#include "embedding/rows.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

// The inputs are the keys, then the offsets and the padding key, each if there is one.
Kernel ListBags(const Attributes& attributes) {
  const bool has_offsets = attributes.Bool("has_offsets");
  const bool have_end = attributes.Bool("offsets_have_end");
  return [has_offsets, have_end](Inputs in, Outputs out) {
    BagOptions options;
    options.offsets_have_end = have_end;
    if (has_offsets && in.size() > 1) options.offsets = &in[1];
    if (in.size() > 1u + has_offsets) options.padding_key = &in.back();
    const Bags bags(in[0], options);
    out[0] = bags.keys();
    out[1] = Tensor::Allocate(DType::kInt64, bags.keys().shape());
    out[2] = Tensor::Allocate(DType::kInt64, bags.keys().shape());
    for (int64_t bag = 0; bag < bags.count(); ++bag) {
      for (int64_t i = bags.splits()[bag]; i < bags.splits()[bag + 1]; ++i) {
        out[1].mutable_data<int64_t>()[i] = bag;
        out[2].mutable_data<int64_t>()[i] = bags.position(i);
      }
    }
  };
}

const float* PickedRow(const char* argument, const Tensor& matrix, const Tensor& rows, int64_t i) {
  const int64_t row = rows.data<int64_t>()[i], height = matrix.shape()[0];
  if (row < 0 || row >= height) FailIndex(argument, i, row, height);
  return matrix.data<float>() + row * matrix.shape()[1];
}

// The order of the additions is the same for any width of vector.
float Dot(const float* a, const float* b, int64_t dim) {
  constexpr int kLanes = 8;
  float sums[kLanes] = {};
  int64_t j = 0;
  for (; j + kLanes <= dim; j += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) sums[lane] += a[j + lane] * b[j + lane];
  }
  float total = 0;
  for (; j < dim; ++j) total += a[j] * b[j];
  for (const float sum : sums) total += sum;
  return total;
}

Tensor RowProducts(const Tensor& a, const Tensor& a_rows, const Tensor& b, const Tensor& b_rows) {
  CheckDType("a", a, DType::kFloat32);
  CheckDType("b", b, DType::kFloat32);
  CheckDType("a_rows", a_rows, DType::kInt64);
  CheckDType("b_rows", b_rows, DType::kInt64);
  if (a.rank() != 2 || b.rank() != 2 || a.shape()[1] != b.shape()[1] ||
      a_rows.shape() != b_rows.shape()) {
    FailArgument("expected as many rows of two matrices of one width, but got ", Describe(a_rows),
                 " of ", Describe(a), " and ", Describe(b_rows), " of ", Describe(b));
  }
  const int64_t dim = a.shape()[1];
  Tensor products = Tensor::Allocate(DType::kFloat32, a_rows.shape());
  ReleaseHostFor(products.size());
  ForRowRanges(products.size(), dim, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      products.mutable_data<float>()[i] =
          Dot(PickedRow("a_rows", a, a_rows, i), PickedRow("b_rows", b, b_rows, i), dim);
    }
  });
  return products;
}

const KernelEntry kKernels[] = {{"_ListBags", ListBags},
                                {"_PairedRowProducts", Plain<RowProducts>}};

}  // namespace
}  // namespace tfops
