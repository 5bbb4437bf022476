// Number formats, described by their parameters. A value's bit pattern in a format is its code.
#pragma once

#include <cstdint>

namespace tfops::subbyte {

enum class Kind {
  kSmallFloat,  // Sign, exponent and mantissa in at most 16 bits, with subnormals.
  kPowerOfTwo,  // float32's exponent field alone.
  kSigned,
  kUnsigned,
  kFloat32,
  kFloat64,
};

// Which codes of a small float are not finite numbers.
enum class Specials {
  kNone,
  kIeee,          // The highest exponent holds infinity and the NaNs.
  kAllOnes,       // The highest magnitude is NaN ("fn").
  kNegativeZero,  // The code of -0 is NaN ("fnuz").
};

struct Format {
  const char* name;  // NumPy's or ml_dtypes' name.
  Kind kind;
  int bits;

  // For small floats only.
  int mantissa_bits = 0;
  int bias = 0;
  Specials specials = Specials::kNone;
  int nan_code = 0;  // For a positive NaN. Except in bfloat16, a negative one takes its sign.

  // Unless they are packed, codes under 8 bits take a byte each and sit in its low bits.
  constexpr int bytes() const { return (bits + 7) / 8; }
  constexpr bool is_integer() const { return kind == Kind::kSigned || kind == Kind::kUnsigned; }
  // Whether some of its values do not fit a float32.
  constexpr bool is_wide() const { return bits >= 32 && kind != Kind::kFloat32; }
  constexpr int sign_bit() const { return 1 << (bits - 1); }

  constexpr int largest_finite_code() const {
    const int specials_above = specials == Specials::kIeee      ? 1 << mantissa_bits
                               : specials == Specials::kAllOnes ? 1
                                                                : 0;
    return sign_bit() - 1 - specials_above;
  }
};

// The NaN codes are onnx 1.17's. Formats without a NaN give a zero, as ml_dtypes does.
inline constexpr Format kFormats[] = {
    {"float64", Kind::kFloat64, 64},
    {"float32", Kind::kFloat32, 32},
    {"float16", Kind::kSmallFloat, 16, 10, 15, Specials::kIeee, 0x7e00},
    {"bfloat16", Kind::kSmallFloat, 16, 7, 127, Specials::kIeee, 0x7fc0},
    {"float8_e4m3fn", Kind::kSmallFloat, 8, 3, 7, Specials::kAllOnes, 0x7f},
    {"float8_e4m3fnuz", Kind::kSmallFloat, 8, 3, 8, Specials::kNegativeZero, 0x80},
    {"float8_e4m3b11fnuz", Kind::kSmallFloat, 8, 3, 11, Specials::kNegativeZero, 0x80},
    {"float8_e5m2", Kind::kSmallFloat, 8, 2, 15, Specials::kIeee, 0x7f},
    {"float8_e5m2fnuz", Kind::kSmallFloat, 8, 2, 16, Specials::kNegativeZero, 0x80},
    {"float8_e8m0fnu", Kind::kPowerOfTwo, 8},
    {"float6_e2m3fn", Kind::kSmallFloat, 6, 3, 1, Specials::kNone, 0x20},
    {"float6_e3m2fn", Kind::kSmallFloat, 6, 2, 3, Specials::kNone, 0x20},
    {"float4_e2m1fn", Kind::kSmallFloat, 4, 1, 1, Specials::kNone, 0x8},
    {"int2", Kind::kSigned, 2},
    {"uint2", Kind::kUnsigned, 2},
    {"int4", Kind::kSigned, 4},
    {"uint4", Kind::kUnsigned, 4},
    {"int8", Kind::kSigned, 8},
    {"uint8", Kind::kUnsigned, 8},
    {"int16", Kind::kSigned, 16},
    {"uint16", Kind::kUnsigned, 16},
    {"int32", Kind::kSigned, 32},
    {"uint32", Kind::kUnsigned, 32},
    {"int64", Kind::kSigned, 64},
    {"uint64", Kind::kUnsigned, 64},
};

inline constexpr int kFormatCount = sizeof kFormats / sizeof kFormats[0];
inline constexpr const Format& kFloat32Format = kFormats[1];

// The layout of float32, which every conversion passes through.
namespace float32 {
inline constexpr int kMantissaBits = 23;
inline constexpr int kBias = 127;
inline constexpr int32_t kMagnitude = 0x7fffffff;
inline constexpr int32_t kInfinity = 0x7f800000;
inline constexpr int32_t kQuietNan = 0x7fc00000;
// Adding this to a float under 2**22 rounds it to an integer, which the low bits then hold.
inline constexpr float kIntegerRounder = 0x1.8p23f;

constexpr int32_t PowerOfTwo(int exponent) { return (exponent + kBias) << kMantissaBits; }
}  // namespace float32

}  // namespace tfops::subbyte
