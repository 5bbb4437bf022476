#pragma once

#include <cstddef>

namespace tfops {

// The numbers are TensorFlow's DataType enum.
enum class DType : int {
  kFloat32 = 1,
  kFloat64 = 2,
  kInt32 = 3,
  kUInt8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kQInt8 = 11,
  kQUInt8 = 12,
  kQInt32 = 13,
  kBFloat16 = 14,
  kQInt16 = 15,
  kQUInt16 = 16,
  kUInt16 = 17,
  kComplex128 = 18,
  kFloat16 = 19,
  kResource = 20,
  kVariant = 21,
  kUInt32 = 22,
  kUInt64 = 23,
  kFloat8E5M2 = 24,
  kFloat8E4M3FN = 25,
  kFloat8E4M3FNUZ = 26,
  kFloat8E4M3B11FNUZ = 27,
  kFloat8E5M2FNUZ = 28,
  kInt4 = 29,
  kUInt4 = 30,
  kInt2 = 31,
  kUInt2 = 32,
  kFloat4E2M1FN = 33,
};

inline constexpr int kLastDType = 33;

const char* NameOf(DType dtype);

// Bytes per element, or 0 for string, resource and variant. Types under 8 bits take a byte each.
size_t SizeOf(DType dtype);

// Whether two elements of a fixed-size dtype are equal as numbers: 0.0 equals -0.0, and NaN
// equals nothing.
bool ElementsEqual(DType dtype, const void* left, const void* right);

}  // namespace tfops
