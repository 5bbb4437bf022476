#include "base/dtype.h"

#include <cstdint>
#include <cstring>

namespace tfops {
namespace {

struct Traits {
  const char* name;
  size_t size;
  uint64_t magnitude_mask = 0;  // Floats only: every bit but the sign.
  uint64_t largest_number = 0;  // Floats only: a greater magnitude is NaN.
  bool minus_zero_is_nan = false;
  size_t lanes = 1;
};

constexpr uint64_t kDoubleMagnitude = ~uint64_t{0} >> 1;
constexpr uint64_t kDoubleInfinity = uint64_t{0x7ff} << 52;

constexpr Traits kTraits[kLastDType + 1] = {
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

bool IsNan(const Traits& traits, uint64_t bits) {
  const uint64_t magnitude = bits & traits.magnitude_mask;
  return magnitude > traits.largest_number ||
         (traits.minus_zero_is_nan && magnitude == 0 && bits != 0);
}

}  // namespace

const char* NameOf(DType dtype) { return kTraits[static_cast<int>(dtype)].name; }

size_t SizeOf(DType dtype) { return kTraits[static_cast<int>(dtype)].size; }

bool ElementsEqual(DType dtype, const void* left, const void* right) {
  const Traits& traits = kTraits[static_cast<int>(dtype)];
  if (traits.magnitude_mask == 0) return std::memcmp(left, right, traits.size) == 0;
  const size_t lane_size = traits.size / traits.lanes;
  for (size_t offset = 0; offset < traits.size; offset += lane_size) {
    uint64_t a = 0;
    uint64_t b = 0;
    std::memcpy(&a, static_cast<const char*>(left) + offset, lane_size);
    std::memcpy(&b, static_cast<const char*>(right) + offset, lane_size);
    if (IsNan(traits, a) || IsNan(traits, b)) return false;
    if (a != b && ((a | b) & traits.magnitude_mask) != 0) return false;
  }
  return true;
}

}  // namespace tfops
