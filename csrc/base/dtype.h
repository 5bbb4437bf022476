#pragma once

#include <cstddef>
#include <cstdint>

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

struct DTypeTraits {
  const char* name;
  size_t size;
  uint64_t magnitude_mask = 0;  // Floats only: every bit but the sign.
  uint64_t largest_number = 0;  // Floats only: a greater magnitude is NaN.
  bool minus_zero_is_nan = false;
  size_t lanes = 1;
};

inline constexpr uint64_t kDoubleMagnitude = ~uint64_t{0} >> 1;
inline constexpr uint64_t kDoubleInfinity = uint64_t{0x7ff} << 52;

inline constexpr DTypeTraits kDTypeTraits[kLastDType + 1] = {
    {"invalid", 0},
    {"float32", 4, 0x7fffffff, 0x7f800000},
    {"float64", 8, kDoubleMagnitude, kDoubleInfinity},
    {"int32", 4},
    {"uint8", 1},
    {"int16", 2},
    {"int8", 1},
    {"string", 0},
    {"complex64", 8, 0x7fffffff, 0x7f800000, false, 2},
    {"int64", 8},
    {"bool", 1},
    {"qint8", 1},
    {"quint8", 1},
    {"qint32", 4},
    {"bfloat16", 2, 0x7fff, 0x7f80},
    {"qint16", 2},
    {"quint16", 2},
    {"uint16", 2},
    {"complex128", 16, kDoubleMagnitude, kDoubleInfinity, false, 2},
    {"float16", 2, 0x7fff, 0x7c00},
    {"resource", 0},
    {"variant", 0},
    {"uint32", 4},
    {"uint64", 8},
    {"float8_e5m2", 1, 0x7f, 0x7c},
    {"float8_e4m3fn", 1, 0x7f, 0x7e},
    {"float8_e4m3fnuz", 1, 0x7f, 0x7f, true},
    {"float8_e4m3b11fnuz", 1, 0x7f, 0x7f, true},
    {"float8_e5m2fnuz", 1, 0x7f, 0x7f, true},
    {"int4", 1},
    {"uint4", 1},
    {"int2", 1},
    {"uint2", 1},
    {"float4_e2m1fn", 1, 0x7, 0x7},
};

inline const DTypeTraits& TraitsOf(DType dtype) { return kDTypeTraits[static_cast<int>(dtype)]; }

inline const char* NameOf(DType dtype) { return TraitsOf(dtype).name; }

// Bytes per element, or 0 for string, resource and variant. Types under 8 bits take a byte each.
inline size_t SizeOf(DType dtype) { return TraitsOf(dtype).size; }

// Whether two elements of a fixed-size dtype are equal as numbers: 0.0 equals -0.0, and NaN
// equals nothing.
bool ElementsEqual(DType dtype, const void* left, const void* right);

// Rewrites an element so that it has the same bytes as all that equal it. False for a NaN.
bool MakeCanonical(DType dtype, void* element);

}  // namespace tfops
