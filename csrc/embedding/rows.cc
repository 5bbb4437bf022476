#include "embedding/rows.h"

#include "base/error.h"
#include "base/host.h"

namespace tfops {
namespace {

int64_t CheckedPlace(const int64_t* places, int64_t i, int64_t count) {
  const int64_t place = places[i];
  if (TFOPS_UNLIKELY(place < 0 || place >= count)) {
    FailArgument("element ", i, " belongs to row ", place, ", which is not in [0, ", count, ")");
  }
  return place;
}

void CheckMatrix(const Tensor& rows, const Tensor& places) {
  if (rows.dtype() != DType::kFloat32 || rows.rank() != 2 || places.dtype() != DType::kInt64) {
    FailArgument("expected a float32 matrix and int64 places, but got ", NameOf(rows.dtype()),
                 Describe(rows.shape()), " and ", NameOf(places.dtype()));
  }
}

}  // namespace

Tensor StitchRows(const std::vector<const Tensor*>& parts, const Tensor& places, int64_t width) {
  const KernelScope scope;
  int64_t count = 0;
  for (const Tensor* part : parts) {
    CheckMatrix(*part, places);
    if (part->shape()[1] != width) FailArgument("a part has shape ", Describe(part->shape()));
    count += part->shape()[0];
  }
  Shape shape = places.shape();
  shape.push_back(width);
  Tensor result = Tensor::Allocate(DType::kFloat32, std::move(shape));
  ReleaseHostFor(result.size() / 16);
  const Scratch<const float*> rows(count);
  const float** next = rows.data();
  for (const Tensor* part : parts) {
    for (int64_t i = 0; i < part->shape()[0]; ++i) *next++ = part->data<float>() + i * width;
  }
  const Scratch<const float*> sources(places.size());
  ForRowRanges(places.size(), width, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      sources[i] = rows[CheckedPlace(places.data<int64_t>(), i, count)];
    }
    CopyRowRange(result.mutable_data<float>(), begin, end, width,
                 [from = sources.data()](int64_t i) { return from[i]; });
  });
  return result;
}

}  // namespace tfops
