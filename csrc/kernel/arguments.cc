#include "kernel/arguments.h"

#include <limits>
#include <type_traits>

namespace tfops {
namespace {

// Calls take(integer) for each element.
template <class Take>
void ForEachInteger(const char* argument, const Tensor& tensor, Take take) {
  const bool is_integer = WithIntegerType(tensor.dtype(), [&](auto zero) {
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const auto integer = tensor.data<decltype(zero)>()[i];
      if constexpr (std::is_same_v<decltype(zero), uint64_t>) {
        if (integer > INT64_MAX) {
          FailArgument("`", argument, "` must fit in int64, but holds ", integer);
        }
      }
      take(static_cast<int64_t>(integer));
    }
  });
  if (!is_integer) FailDType(argument, tensor, "integers");
}

}  // namespace

void FailDType(const char* argument, const Tensor& tensor, const char* expected) {
  FailArgument("`", argument, "` must be ", expected, ", but is ", NameOf(tensor.dtype()));
}

void CheckDType(const char* argument, const Tensor& tensor, DType expected) {
  if (tensor.dtype() != expected) FailDType(argument, tensor, NameOf(expected));
}

Shape ReadAllIntegers(const char* argument, const Tensor& tensor) {
  Shape integers;
  ForEachInteger(argument, tensor, [&](int64_t integer) { integers.push_back(integer); });
  return integers;
}

Shape ReadIntegers(const char* argument, const Tensor& tensor) {
  if (tensor.rank() > 1) {
    FailArgument("`", argument, "` must be a vector, but has shape ", Describe(tensor.shape()));
  }
  return ReadAllIntegers(argument, tensor);
}

Shape ReadLengths(const char* argument, const Tensor& tensor) {
  Shape lengths = ReadIntegers(argument, tensor);
  for (const int64_t length : lengths) {
    if (length < 0) FailArgument("`", argument, "` must not be negative, but holds ", length);
  }
  return lengths;
}

int64_t ReadInteger(const char* argument, const Tensor& tensor) {
  if (tensor.size() != 1 || tensor.rank() > 1) {
    FailArgument("`", argument, "` must be one integer, but is ", Describe(tensor));
  }
  int64_t only = 0;
  ForEachInteger(argument, tensor, [&](int64_t integer) { only = integer; });
  return only;
}

int64_t ReadScalar(const char* argument, const Tensor& tensor) {
  if (tensor.rank() != 0)
    FailArgument("`", argument, "` must be a scalar, but is ", Describe(tensor));
  return ReadInteger(argument, tensor);
}

Tensor AsIndices(const char* argument, const Tensor& tensor) {
  if (tensor.dtype() == DType::kInt32 || tensor.dtype() == DType::kInt64) return tensor;
  Tensor wide = Tensor::Allocate(DType::kInt64, tensor.shape());
  int64_t* next = wide.mutable_data<int64_t>();
  ForEachInteger(argument, tensor, [&](int64_t integer) { *next++ = integer; });
  return wide;
}

Tensor WriteIntegers(const char* argument, DType dtype, Shape shape, const int64_t* integers) {
  if (dtype != DType::kInt32 && dtype != DType::kInt64) {
    FailArgument("`", argument, "` must be int32 or int64, but is ", NameOf(dtype));
  }
  Tensor result = Tensor::Allocate(dtype, std::move(shape));
  const int64_t count = result.size();
  if (dtype == DType::kInt64) {
    std::copy_n(integers, count, result.mutable_data<int64_t>());
    return result;
  }
  int64_t largest = 0;
  int32_t* const narrow = result.mutable_data<int32_t>();
  for (int64_t i = 0; i < count; ++i) {
    largest = std::max(largest, integers[i]);
    narrow[i] = static_cast<int32_t>(integers[i]);
  }
  if (largest > INT32_MAX) FailArgument(largest, " does not fit `", argument, "` int32");
  return result;
}

void CheckPositionType(const char* argument, DType dtype, int64_t limit) {
  const bool is_integer = WithIntegerType(dtype, [&](auto zero) {
    if (limit > 0 && uint64_t(limit - 1) > uint64_t(std::numeric_limits<decltype(zero)>::max())) {
      FailArgument("`", argument, "` is ", NameOf(dtype), ", which cannot hold ", limit - 1);
    }
  });
  if (!is_integer)
    FailArgument("`", argument, "` must be an integer dtype, but is ", NameOf(dtype));
}

uint64_t ReadAxes(const char* argument, const Tensor& axes, int64_t rank) {
  uint64_t bits = 0;
  ForEachInteger(argument, axes, [&](int64_t axis) {
    const uint64_t bit = uint64_t{1} << CheckedAxis(argument, axis, rank);
    if (bits & bit) FailArgument("`", argument, "` names the axis ", axis, " twice");
    bits |= bit;
  });
  return bits;
}

void FailIndex(const char* argument, int64_t position, int64_t index, int64_t limit) {
  FailArgument("element ", position, " of `", argument, "` is ", index, ", which is not in [0, ",
               limit, ")");
}

}  // namespace tfops
