#include "subbyte/decode.h"

#include "subbyte/lanes.h"

namespace tfops::subbyte {
namespace {

using namespace float32;

// load(from, lanes) fills the lanes with the float32 bits of as many codes.
template <class Code, class Isa, class LoadLanes>
void DecodeGroups(Isa, const char* codes, int64_t count, char* floats, const LoadLanes& load) {
  ForEachGroup<8 * sizeof(Code), 32>(codes, count, floats, [&](const char* from, char* to) {
#pragma GCC unroll 8
    for (int i = 0; i < kGroup; i += Lanes<Isa>::kCount) {
      typename Lanes<Isa>::Ints lanes;
      load(from + i * sizeof(Code), lanes);
      std::memcpy(to + i * sizeof(float), &lanes, sizeof lanes);
    }
  });
}

// expand(lanes) replaces codes with float32 bits.
template <class Code, class Isa, class Expand>
void DecodeWith(Isa isa, const char* codes, int64_t count, char* floats, const Expand& expand) {
  DecodeGroups<Code>(isa, codes, count, floats, [&](const char* from, auto& lanes) {
    LoadCodes<Code>(isa, from, lanes);
    expand(lanes);
  });
}

template <class Code, Specials kSpecials, class Isa>
void DecodeSmallFloats(Isa isa, const Format& format, const char* codes, int64_t count,
                       char* floats) {
  using Ints = typename Lanes<Isa>::Ints;
  using Words = typename Lanes<Isa>::Words;
  using Floats = typename Lanes<Isa>::Floats;
  const int added_bits = kMantissaBits - format.mantissa_bits;
  const int sign_shift = 32 - format.bits;
  const int32_t sign_bit = format.sign_bit();
  const int32_t bias_change = PowerOfTwo(-format.bias);
  const int32_t smallest_normal = 1 << format.mantissa_bits;
  const Ints subnormal_step = Ints{} + PowerOfTwo(1 - format.bias - format.mantissa_bits);
  const int32_t largest = format.largest_finite_code();

  DecodeWith<Code>(isa, codes, count, floats, [=](Ints& lanes) {
    const Ints magnitude = lanes & (sign_bit - 1);
    const Floats subnormal = __builtin_convertvector(magnitude, Floats) * Floats(subnormal_step);
    Ints bits = (magnitude << added_bits) + bias_change;
    bits = magnitude < smallest_normal ? Ints(subnormal) : bits;
    if constexpr (kSpecials == Specials::kIeee) {
      bits |= (magnitude > largest) & kInfinity;
      // A float16 NaN keeps its payload, as it does in hardware.
      const Ints nan = (sizeof(Code) == 2 ? bits : Ints{}) | kQuietNan;
      bits = magnitude > largest + 1 ? nan : bits;
    } else if constexpr (kSpecials == Specials::kAllOnes) {
      bits = magnitude > largest ? kQuietNan : bits;
    } else if constexpr (kSpecials == Specials::kNegativeZero) {
      bits |= (lanes == sign_bit) & kQuietNan;
    }
    lanes = bits | Ints(Words(lanes & sign_bit) << sign_shift);
  });
}

template <class Isa>
void DecodeSixteenBitFloats(Isa isa, const Format& format, const char* codes, int64_t count,
                            char* floats) {
  using Ints = typename Lanes<Isa>::Ints;
  using Words = typename Lanes<Isa>::Words;
  if (format.bias == kBias) {
    DecodeWith<uint16_t>(isa, codes, count, floats,
                         [](Ints& lanes) { lanes = Ints(Words(lanes) << 16); });
  } else if constexpr (std::is_same_v<Isa, Avx2>) {
    DecodeGroups<uint16_t>(isa, codes, count, floats,
                           [=](const char* from, Ints& lanes) { LoadFloat16(isa, from, lanes); });
  } else {
    DecodeSmallFloats<uint16_t, Specials::kIeee>(isa, format, codes, count, floats);
  }
}

template <class Isa>
void DecodeByteFloats(Isa isa, const Format& format, const char* codes, int64_t count,
                      char* floats) {
  switch (format.specials) {
    case Specials::kNone:
      return DecodeSmallFloats<uint8_t, Specials::kNone>(isa, format, codes, count, floats);
    case Specials::kIeee:
      return DecodeSmallFloats<uint8_t, Specials::kIeee>(isa, format, codes, count, floats);
    case Specials::kAllOnes:
      return DecodeSmallFloats<uint8_t, Specials::kAllOnes>(isa, format, codes, count, floats);
    case Specials::kNegativeZero:
      return DecodeSmallFloats<uint8_t, Specials::kNegativeZero>(isa, format, codes, count, floats);
  }
}

template <class Isa>
void DecodePowersOfTwo(Isa isa, const char* codes, int64_t count, char* floats) {
  DecodeWith<uint8_t>(isa, codes, count, floats, [](typename Lanes<Isa>::Ints& lanes) {
    // The top mantissa bit makes 2**-127 of the lowest code, and NaN of the highest.
    const auto at_either_end = (lanes == 0) | (lanes == 255);
    lanes = lanes << kMantissaBits | (at_either_end & 1 << (kMantissaBits - 1));
  });
}

template <class Code, class Isa>
void DecodeIntegers(Isa isa, const Format& format, const char* codes, int64_t count, char* floats) {
  using Ints = typename Lanes<Isa>::Ints;
  using Floats = typename Lanes<Isa>::Floats;
  const int32_t mask = (1 << format.bits) - 1;
  const int32_t sign_bit = format.kind == Kind::kSigned ? format.sign_bit() : 0;
  DecodeWith<Code>(isa, codes, count, floats, [=](Ints& lanes) {
    lanes = Ints(__builtin_convertvector(((lanes & mask) ^ sign_bit) - sign_bit, Floats));
  });
}

// Clears the bits of `dropped`, and sets the next one if any of them was set.
uint64_t RoundToOdd(uint64_t bits, uint64_t dropped) {
  return (bits | ((bits & dropped) + dropped)) & ~dropped;
}

template <class Wide>
double ToDouble(Wide value) {
  if constexpr (std::is_integral_v<Wide> && sizeof(Wide) == 8) {
    constexpr uint64_t kShift = std::is_signed_v<Wide> ? uint64_t{1} << 53 : 0;
    const bool exact = value + kShift <= kShift + (uint64_t{1} << 53);
    if (TFOPS_UNLIKELY(!exact)) value = static_cast<Wide>(RoundToOdd(value, 0x7ff));
  }
  return static_cast<double>(value);
}

template <class Wide>
void NarrowToFloats(const char* __restrict codes, const float* __restrict divisors, int64_t count,
                    uint64_t dropped, char* __restrict floats) {
  const auto value = [&](int64_t i) { return ToDouble(Load<Wide>(codes + i * sizeof(Wide))); };
  const auto store = [&](int64_t i, double exact) {
    const uint64_t odd = RoundToOdd(Load<uint64_t>(&exact), dropped);
    Store(floats + i * sizeof(float), static_cast<float>(Load<double>(&odd)));
  };
  if (divisors == nullptr) {
    for (int64_t i = 0; i < count; ++i) store(i, value(i));
  } else {
    for (int64_t i = 0; i < count; ++i) store(i, value(i) / divisors[i]);
  }
}

}  // namespace

void Decode(const Format& format, const char* codes, int64_t count, char* floats) {
  WithBestIsa([&](auto isa) {
    if (format.kind == Kind::kFloat32) {
      std::memcpy(floats, codes, count * sizeof(float));
    } else if (format.kind == Kind::kPowerOfTwo) {
      DecodePowersOfTwo(isa, codes, count, floats);
    } else if (format.is_integer()) {
      format.bits == 16 ? DecodeIntegers<uint16_t>(isa, format, codes, count, floats)
                        : DecodeIntegers<uint8_t>(isa, format, codes, count, floats);
    } else {
      format.bits == 16 ? DecodeSixteenBitFloats(isa, format, codes, count, floats)
                        : DecodeByteFloats(isa, format, codes, count, floats);
    }
  });
}

void DecodeWide(const Format& format, const char* codes, const float* divisors, int64_t count,
                const Format& target, char* floats) {
  // Two bits beyond the target's are enough. Keeping no more matters for bfloat16's subnormals,
  // where float32 has fewer bits than elsewhere.
  const int kept_bits = target.kind == Kind::kFloat32 ? 52
                        : target.is_integer()         ? kMantissaBits
                                                      : target.mantissa_bits + 2;
  const uint64_t dropped = (uint64_t{1} << (52 - kept_bits)) - 1;
  WithBestIsa([&](auto) {
    const auto narrow = [&](auto wide) {
      NarrowToFloats<decltype(wide)>(codes, divisors, count, dropped, floats);
    };
    if (format.kind == Kind::kFloat64) {
      narrow(double{});
    } else if (format.kind == Kind::kSigned) {
      format.bits == 32 ? narrow(int32_t{}) : narrow(int64_t{});
    } else {
      format.bits == 32 ? narrow(uint32_t{}) : narrow(uint64_t{});
    }
  });
}

}  // namespace tfops::subbyte
