// Reads the small inputs of kernels, such as axes and shapes. `argument` names one in errors.
#pragma once

#include <complex>
#include <cstdint>

#include "base/error.h"
#include "base/tensor.h"

namespace tfops {

// Calls body with a zero of the dtype's C++ type, and returns false if it is not an integer type.
template <class Body>
bool WithIntegerType(DType dtype, Body body) {
  switch (dtype) {
    case DType::kInt32:
      return body(int32_t{}), true;
    case DType::kInt64:
      return body(int64_t{}), true;
    case DType::kInt8:
      return body(int8_t{}), true;
    case DType::kInt16:
      return body(int16_t{}), true;
    case DType::kUInt8:
      return body(uint8_t{}), true;
    case DType::kUInt16:
      return body(uint16_t{}), true;
    case DType::kUInt32:
      return body(uint32_t{}), true;
    case DType::kUInt64:
      return body(uint64_t{}), true;
    default:
      return false;
  }
}

template <class Body>
bool WithFloatType(DType dtype, Body body) {
  if (dtype == DType::kFloat32) return body(float{}), true;
  if (dtype == DType::kFloat64) return body(double{}), true;
  return false;
}

template <class Body>
bool WithRealType(DType dtype, Body body) {
  return WithFloatType(dtype, body) || WithIntegerType(dtype, body);
}

template <class Body>
bool WithComplexType(DType dtype, Body body) {
  if (dtype == DType::kComplex64) return body(std::complex<float>{}), true;
  if (dtype == DType::kComplex128) return body(std::complex<double>{}), true;
  return false;
}

// The dtype of the two parts of a complex number, and any other dtype as it is.
inline DType PartOf(DType dtype) {
  if (dtype == DType::kComplex64) return DType::kFloat32;
  return dtype == DType::kComplex128 ? DType::kFloat64 : dtype;
}

[[noreturn]] void FailDType(const char* argument, const Tensor& tensor, const char* expected);
void CheckDType(const char* argument, const Tensor& tensor, DType expected);

// The elements of a tensor of any integer dtype and any rank.
Shape ReadAllIntegers(const char* argument, const Tensor& tensor);
// Those of a vector, or of a scalar.
Shape ReadIntegers(const char* argument, const Tensor& tensor);
// The same, none negative.
Shape ReadLengths(const char* argument, const Tensor& tensor);
// The element of a scalar, or of a vector of one.
int64_t ReadInteger(const char* argument, const Tensor& tensor);

// That of a scalar alone.
int64_t ReadScalar(const char* argument, const Tensor& tensor);

// The tensor itself if it is int32 or int64, and otherwise as int64.
Tensor AsIndices(const char* argument, const Tensor& tensor);

// An int32 or int64 tensor of these integers. `argument` names the dtype.
Tensor WriteIntegers(const char* argument, DType dtype, Shape shape, const int64_t* integers);

// Refuses a dtype that cannot hold every position below `limit`.
void CheckPositionType(const char* argument, DType dtype, int64_t limit);

// Counts `axis` from the front.
inline int64_t CheckedAxis(const char* argument, int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) {
    FailArgument("`", argument, "` is ", axis, ", which is out of range for rank ", rank);
  }
  return axis < 0 ? axis + rank : axis;
}

// One bit for each of the listed axes, of which none may repeat.
uint64_t ReadAxes(const char* argument, const Tensor& axes, int64_t rank);

[[noreturn]] void FailIndex(const char* argument, int64_t position, int64_t index, int64_t limit);

}  // namespace tfops
