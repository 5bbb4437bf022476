#include "subbyte/encode.h"

#include <cmath>
#include <limits>

#include "subbyte/lanes.h"

namespace tfops::subbyte {
namespace {

using namespace float32;

// round(lanes) replaces float32 bits with codes.
template <class Code, class Isa, class Round>
void EncodeWith(Isa isa, const char* floats, int64_t count, char* codes, const Round& round) {
  ForEachGroup<32, 8 * sizeof(Code)>(floats, count, codes, [&](const char* from, char* to) {
    typename Lanes<Isa>::Ints group[kGroup / Lanes<Isa>::kCount];
#pragma GCC unroll 8
    for (auto& lanes : group) {
      std::memcpy(&lanes, from, sizeof lanes);
      from += sizeof lanes;
      round(lanes);
    }
    StoreCodes<Code>(isa, group, to);
  });
}

// With float32's exponents, the sign, the subnormals and overflow take care of themselves.
template <class Isa>
void EncodeBfloat16(Isa isa, const Format& format, const char* floats, int64_t count, char* codes) {
  using Ints = typename Lanes<Isa>::Ints;
  using Words = typename Lanes<Isa>::Words;
  using Floats = typename Lanes<Isa>::Floats;
  const Ints nan = Ints{} + format.nan_code;
  EncodeWith<uint16_t>(isa, floats, count, codes, [=](Ints& lanes) {
    // Just under half a step is added. The last bit kept makes up the half, so ties go to even.
    const Words bits = Words(lanes), rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    lanes = Floats(lanes) == Floats(lanes) ? Ints(rounded) : nan;
  });
}

template <class Code, bool kSignedZero, class Isa>
void EncodeSmallFloats(Isa isa, const Format& format, bool saturate, const char* floats,
                       int64_t count, char* codes) {
  using Ints = typename Lanes<Isa>::Ints;
  using Floats = typename Lanes<Isa>::Floats;
  const int dropped_bits = kMantissaBits - format.mantissa_bits;
  const Ints smallest_normal = Ints{} + PowerOfTwo(1 - format.bias);
  const int32_t offset = (dropped_bits << kMantissaBits) - (smallest_normal[0] >> dropped_bits);
  // Infinity, or else NaN, is always the code after the largest finite one.
  const bool overflows = format.specials != Specials::kNone && (format.bits > 8 || !saturate);
  const int32_t highest_code = format.largest_finite_code() + overflows;
  const Ints ceiling = Ints{} + ((highest_code << dropped_bits) + PowerOfTwo(-format.bias));
  const Ints nan = Ints{} + format.nan_code;
  const int32_t sign_bit = format.sign_bit();

  EncodeWith<Code>(isa, floats, count, codes, [=](Ints& lanes) {
    Ints magnitude = lanes & kMagnitude;
    magnitude = magnitude < ceiling ? magnitude : ceiling;
    Ints power = magnitude & kInfinity;
    power = power > smallest_normal ? power : smallest_normal;
    // Floats of the counter's size are one of the format's steps apart, so adding it rounds the
    // magnitude and counts its steps. Its low bits start at the codes below that power.
    const Ints counter = power + (power >> dropped_bits) + offset;
    Ints code = Ints(Floats(magnitude) + Floats(counter)) & 0xffff;
    code = Floats(lanes) == Floats(lanes) ? code : nan;
    const Ints sign = lanes >> 31 & sign_bit;
    lanes = kSignedZero ? code ^ sign : code | (sign & (code > 0));
  });
}

template <class Isa>
void EncodePowersOfTwo(Isa isa, Rounding rounding, const char* floats, int64_t count, char* codes) {
  using Ints = typename Lanes<Isa>::Ints;
  using Words = typename Lanes<Isa>::Words;
  constexpr int32_t kOne = 1 << kMantissaBits;
  const uint32_t offset = rounding.direction == Direction::kUp        ? kOne - 1
                          : rounding.direction == Direction::kNearest ? kOne / 2
                                                                      : 0;
  const Ints nan = Ints{} + 255;
  const Ints overflow = rounding.saturate ? nan - 1 : nan;
  const Ints underflow = rounding.saturate ? Ints{} : nan;

  EncodeWith<uint8_t>(isa, floats, count, codes, [=](Ints& lanes) {
    const Ints magnitude = lanes & kMagnitude;
    // The lowest power is a subnormal float32, so numbers next to it are doubled first.
    const Ints tiny = magnitude < kOne;
    Ints code = Ints((Words(magnitude) + Words(magnitude & tiny) + offset) >> kMantissaBits) + tiny;
    // As ONNX's Cast has it, the range is checked before rounding.
    code = magnitude > PowerOfTwo(kBias) ? overflow : code;
    code = magnitude < kOne / 2 ? underflow : code;
    lanes = magnitude > kInfinity ? nan : code;
  });
}

// prepare(values) may change each vector of floats first, in order, and must leave no NaN.
template <class Code, class Isa, class Prepare>
void EncodeIntegers(Isa isa, const Format& format, const char* floats, int64_t count, char* codes,
                    const Prepare& prepare) {
  using Ints = typename Lanes<Isa>::Ints;
  using Floats = typename Lanes<Isa>::Floats;
  const int32_t mask = (1 << format.bits) - 1;
  const Floats lowest = Floats{} - float(format.kind == Kind::kSigned ? format.sign_bit() : 0);
  const Floats highest = lowest + float(mask);

  EncodeWith<Code>(isa, floats, count, codes, [=](Ints& lanes) {
    Floats value = Floats(lanes);
    prepare(value);
    value = value > lowest ? value : lowest;
    value = value < highest ? value : highest;
    lanes = Ints(value + kIntegerRounder) & mask;
  });
}

constexpr auto kZeroForNan = [](auto& values) { values = values == values ? values : 0.0f; };

template <class Wide>
void EncodeWide(const char* floats, int64_t count, char* codes) {
  using Limits = std::numeric_limits<Wide>;
  const auto convert = [](float value) -> Wide {
    if constexpr (Limits::is_integer) {
      if (std::isnan(value)) return 0;
      if (value <= static_cast<float>(Limits::min())) return Limits::min();
      if (value >= static_cast<float>(Limits::max())) return Limits::max();
      return static_cast<Wide>(std::rint(value));
    } else {
      return value;
    }
  };
  for (int64_t i = 0; i < count; ++i) {
    Store(codes + i * sizeof(Wide), convert(Load<float>(floats + i * sizeof(float))));
  }
}

}  // namespace

void Encode(const Format& format, Rounding rounding, const char* floats, int64_t count,
            char* codes) {
  WithWidestIsa([&](auto isa) {
    const bool saturate = rounding.saturate;
    const bool is_signed = format.kind == Kind::kSigned;
    switch (format.kind) {
      case Kind::kSmallFloat:
        if (format.bias == kBias) return EncodeBfloat16(isa, format, floats, count, codes);
        if (format.bits == 16) {
          return EncodeSmallFloats<uint16_t, true>(isa, format, saturate, floats, count, codes);
        }
        if (format.specials == Specials::kNegativeZero) {
          return EncodeSmallFloats<uint8_t, false>(isa, format, saturate, floats, count, codes);
        }
        return EncodeSmallFloats<uint8_t, true>(isa, format, saturate, floats, count, codes);
      case Kind::kPowerOfTwo:
        return EncodePowersOfTwo(isa, rounding, floats, count, codes);
      case Kind::kSigned:
      case Kind::kUnsigned:
        if (format.bits <= 8) {
          return EncodeIntegers<uint8_t>(isa, format, floats, count, codes, kZeroForNan);
        }
        if (format.bits == 16) {
          return EncodeIntegers<uint16_t>(isa, format, floats, count, codes, kZeroForNan);
        }
        if (format.bits == 32) {
          return is_signed ? EncodeWide<int32_t>(floats, count, codes)
                           : EncodeWide<uint32_t>(floats, count, codes);
        }
        return is_signed ? EncodeWide<int64_t>(floats, count, codes)
                         : EncodeWide<uint64_t>(floats, count, codes);
      case Kind::kFloat32:
        return void(std::memcpy(codes, floats, count * sizeof(float)));
      case Kind::kFloat64:
        return EncodeWide<double>(floats, count, codes);
    }
  });
}

void EncodeQuotients(const Format& format, const char* floats, const float* divisors,
                     const float* zero_points, int64_t count, char* codes) {
  WithWidestIsa([=, &format](auto isa) {
    using Floats = typename Lanes<decltype(isa)>::Floats;
    int64_t done = 0;
    EncodeIntegers<uint8_t>(isa, format, floats, count, codes, [&](Floats& values) {
      Floats parameters;
      std::memcpy(&parameters, divisors + done, sizeof parameters);
      values /= parameters;
      kZeroForNan(values);
      if (zero_points != nullptr) {
        // Rounding comes first, since an odd zero point would send ties the other way.
        RoundToIntegers(isa, values);
        std::memcpy(&parameters, zero_points + done, sizeof parameters);
        values += parameters;
      }
      done += Lanes<decltype(isa)>::kCount;
    });
  });
}

}  // namespace tfops::subbyte
