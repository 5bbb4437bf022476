// Evenly spaced numbers: one run of them, or one in each row.
#include <algorithm>
#include <cmath>
#include <type_traits>

#include "arrays/walk.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "ragged/splits.h"

namespace tfops {
namespace {

constexpr const char* kArguments[] = {"starts", "limits", "deltas"};

// A scalar stands for a vector of any length.
int64_t CountRows(Inputs in) {
  int64_t count = -1;
  for (int i = 0; i < 3; ++i) {
    CheckDType(kArguments[i], in[i], in[0].dtype());
    if (in[i].rank() > 1) {
      FailArgument("`", kArguments[i], "` must be a scalar or a vector, but is ", Describe(in[i]));
    }
    if (in[i].rank() == 0) continue;
    if (count >= 0 && in[i].size() != count) {
      FailArgument("`", kArguments[i], "` has ", in[i].size(), " elements for ", count, " rows");
    }
    count = in[i].size();
  }
  return count < 0 ? 1 : count;
}

// Anything over `most` stands for a length that is too large, or is no number.
template <class T>
uint64_t LengthOf(T start, T limit, T delta, uint64_t most) {
  if (delta > 0 ? limit <= start : limit >= start) return 0;
  if constexpr (std::is_integral_v<T>) {
    const uint64_t span = delta > 0 ? uint64_t(limit) - start : uint64_t(start) - limit;
    const uint64_t step = delta > 0 ? delta : -uint64_t(delta);
    return step == 1 ? span : (span - 1) / step + 1;
  } else {
    const T length = std::ceil(std::abs((limit - start) / delta));
    return length <= T(most) ? uint64_t(length) : most + 1;
  }
}

template <class T>
void WriteRanges(Inputs in, Outputs out, DType splits_dtype) {
  const auto read = [&](int i, int64_t row) { return in[i].data<T>()[row * in[i].rank()]; };
  const int64_t row_count = CountRows(in);
  const uint64_t most = splits_dtype == DType::kInt32 ? INT32_MAX : INT64_MAX;
  Tensor result = Tensor::Allocate(DType::kInt64, {row_count + 1});
  ReleaseHostFor(row_count);
  int64_t* const splits = result.mutable_data<int64_t>();
  splits[0] = 0;
  for (int64_t row = 0; row < row_count; ++row) {
    const T delta = read(2, row);
    if (delta == 0) FailArgument("`deltas` must not be 0, but is for row ", row);
    const uint64_t length = LengthOf(read(0, row), read(1, row), delta, most);
    if (length > most - splits[row]) {
      FailArgument("the length of the rows up to ", row, " does not fit `Tsplits` ",
                   NameOf(splits_dtype));
    }
    splits[row + 1] = splits[row] + length;
  }
  out[0] = WriteSplits(result, splits_dtype);
  out[1] = Tensor::Allocate(in[0].dtype(), {splits[row_count]});
  if (out[1].size() == 0) return;
  T* const values = out[1].mutable_data<T>();
  ForPieces(row_count, out[1].size() / row_count + 1, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      // Floats add up their rounding errors, as TensorFlow's do. Unsigned integers may wrap.
      std::conditional_t<std::is_integral_v<T>, uint64_t, T> value = read(0, row);
      const T delta = read(2, row);
      for (int64_t i = splits[row], limit = splits[row + 1]; i < limit; ++i, value += delta) {
        values[i] = static_cast<T>(value);
      }
    }
  });
}

Kernel RaggedRange(const Attributes& attributes) {
  return [dtype = attributes.Type("Tsplits")](Inputs in, Outputs out) {
    if (in[0].dtype() == DType::kInt32) return WriteRanges<int32_t>(in, out, dtype);
    if (in[0].dtype() == DType::kInt64) return WriteRanges<int64_t>(in, out, dtype);
    const auto write = [&](auto zero) { WriteRanges<decltype(zero)>(in, out, dtype); };
    if (!WithFloatType(in[0].dtype(), write)) {
      FailDType("starts", in[0], "int32, int64, float32 or float64");
    }
  };
}

template <class T>
Tensor CountUp(DType dtype, T start, T limit, T delta) {
  if (delta == 0 || (delta > 0 ? limit < start : limit > start)) {
    FailArgument("`delta` ", delta, " does not lead from ", start, " to ", limit);
  }
  const uint64_t length = LengthOf(start, limit, delta, INT64_MAX);
  if (length > INT64_MAX) {
    FailArgument("there are too many steps of ", delta, " from ", start, " to ", limit);
  }
  Tensor numbers = Tensor::Allocate(dtype, {static_cast<int64_t>(length)});
  ForPieces(length, 1, [=, to = numbers.mutable_data<T>()](int64_t begin, int64_t end) {
    using Wrapping = std::make_unsigned_t<T>;
    Wrapping value = start + Wrapping(begin) * delta;
    for (int64_t i = begin; i < end; ++i, value += delta) to[i] = value;
  });
  return numbers;
}

Tensor Range(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  const DType dtype = start.dtype();
  if (start.rank() + limit.rank() + delta.rank() > 0 || limit.dtype() != dtype ||
      delta.dtype() != dtype) {
    FailArgument("`start`, `limit` and `delta` must be scalars of one dtype");
  }
  if (dtype != DType::kInt32) CheckDType("start", start, DType::kInt64);
  return WithIntegers(start, [&](auto* first) {
    using T = std::decay_t<decltype(*first)>;
    return CountUp(dtype, *first, *limit.data<T>(), *delta.data<T>());
  });
}

const KernelEntry kKernels[] = {{"RaggedRange", RaggedRange}, {"Range", Plain<Range>}};

}  // namespace
}  // namespace tfops
