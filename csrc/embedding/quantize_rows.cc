#include "embedding/quantize_rows.h"

#include <algorithm>
#include <cmath>

#include "arrays/grouping.h"
#include "base/error.h"
#include "base/host.h"
#include "embedding/rows.h"
#include "lookup/table.h"

namespace tfops {
namespace {

// Integers in the order of the floats, with NaN beyond the infinities. Compilers vectorise the
// minimum of these, and not of floats. The mapping is its own inverse.
int32_t Ordered(int32_t bits) { return bits ^ (bits >> 31 & 0x7fffffff); }

std::pair<double, double> RangeOf(const float* row, int64_t dim) {
  int32_t low = INT32_MAX, high = INT32_MIN;
  for (int64_t j = 0; j < dim; ++j) {
    const int32_t value = Ordered(Load<int32_t>(row + j));
    low = std::min(low, value);
    high = std::max(high, value);
  }
  low = Ordered(low), high = Ordered(high);
  return {Load<float>(&low), Load<float>(&high)};
}

// Returns false if the row, or what it would be decoded to, is not finite.
bool Quantize(const float* row, int64_t dim, Form form, char* __restrict out) {
  const int highest = form == Form::kInt8 ? 127 : 7, lowest = -highest - 1;
  const auto [low, high] = RangeOf(row, dim);
  const double step = (high - low) / (highest - lowest);
  float scale = step;
  // A subnormal scale is so coarse that, rounded down, its codes would not span the range.
  if (!std::isnormal(scale) && scale < step) scale = std::nextafter(scale, 1.0f);
  const float bias = low - lowest * double{scale};
  if (!std::isfinite(lowest * scale + bias) || !std::isfinite(highest * scale + bias)) return false;
  Store(out, scale);
  Store(out + sizeof(float), bias);

  const double per_step = scale == 0 ? 0 : 1 / double{scale};
  const auto code = [&](int64_t j) {
    // Adding 1.5 * 2^52 leaves the nearest integer in the low bits.
    const double shifted = (double{row[j]} - bias) * per_step + 0x1.8p52;
    return std::clamp(static_cast<int32_t>(Load<int64_t>(&shifted)), lowest, highest);
  };
  char* const codes = out + kScaleAndBiasBytes;
  if (form == Form::kInt8) {
    for (int64_t j = 0; j < dim; ++j) codes[j] = code(j);
    return true;
  }
  for (int64_t j = 0; j < dim / 2; ++j) codes[j] = (code(2 * j) & 15) | code(2 * j + 1) * 16;
  if (dim % 2 == 1) codes[dim / 2] = code(dim - 1) & 15;
  return true;
}

}  // namespace

Tensor QuantizeRows(const Tensor& keys, const Tensor& values, Form form) {
  const KernelScope scope;
  CheckKeyDType(keys);
  const int64_t count = keys.size();
  if (values.dtype() != DType::kFloat32 || values.rank() != 2 || values.shape()[0] != count) {
    FailArgument("expected a row of floats for each of ", count, " keys, but got ",
                 Describe(values));
  }
  const int64_t dim = values.shape()[1], row_bytes = RowBytes(form, dim);
  ReleaseHostFor(values.size() / 4);
  Tensor rows = Tensor::Allocate(DType::kUInt8, {count, row_bytes});
  ForRowRanges(count, dim, [&](int64_t begin, int64_t end) {
    const int64_t refused = WithBestIsa([&](auto) {
      int64_t i = begin;
      char* const out = rows.mutable_bytes();
      while (i < end && Quantize(values.data<float>() + i * dim, dim, form, out + i * row_bytes)) {
        ++i;
      }
      return i;
    });
    if (refused < end) {
      FailArgument("the row of the key ", DescribeKey(keys, refused),
                   " is not finite, or spans nearly all of float32, so it cannot be quantised");
    }
  });
  return rows;
}

}  // namespace tfops
