// The float32 curves of models, each for one element.
//
// They have no branch, so a loop over one gets vector instructions, and they use only operations
// that IEEE 754 rounds exactly, so every CPU gives the same bits. The polynomials are minimax fits.
// An error in ulps is the largest found among 100M evenly spread floats, rounded up. An ulp is one
// unit in the last place of the result.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "base/bits.h"

namespace tfops::curves {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

inline uint32_t BitsOf(float x) { return Load<uint32_t>(&x); }
inline float FromBits(uint32_t bits) { return Load<float>(&bits); }

// `condition ? yes : no`, on the bits, since GCC leaves a choice between computed floats scalar.
inline float Choose(bool condition, float yes, float no) {
  const uint32_t mask = 0 - uint32_t{condition};
  return FromBits((BitsOf(yes) & mask) | (BitsOf(no) & ~mask));
}

// A NaN passes through these two.
inline float AtMost(float x, float bound) { return Choose(x > bound, bound, x); }
inline float AtLeast(float x, float bound) { return Choose(x < bound, bound, x); }

// The coefficients start with the constant one.
template <class... Floats>
float Polynomial(float x, float constant, Floats... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return constant;
  } else {
    return std::fma(Polynomial(x, higher...), x, constant);
  }
}

// exp(x) as 2^n (1 + excess), with a whole n and a small excess.
class Exponential {
 public:
  explicit Exponential(float x) {
    constexpr float kRounder = 0x1.8p23f + 127;  // Adding it leaves n + 127 in the low bits.
    const float shifted = std::fma(x, 1.44269504f, kRounder), n = shifted - kRounder;
    const float r = std::fma(n, 1.90465430e-9f, std::fma(n, -0.693147182f, x)), square = r * r;
    const float low = Polynomial(r, 0.49999997f, 0.166665465f);
    const float high = Polynomial(r, 0.0416674353f, 0.00836625881f, 0.00138706458f);
    excess_ = std::fma(std::fma(high, square, low), square, r);
    exponent_ = BitsOf(shifted);
  }

  // These two need a normal 2^n, and so an x from -87 to 88.
  float Value() const { return std::fma(excess_, Power(0), Power(0)); }
  float MinusOne() const { return std::fma(excess_, Power(0), Power(0) - 1); }

  float Significand() const { return 1 + excess_; }
  float Power(int shift) const { return FromBits((exponent_ + shift) << 23); }  // 2^(n + shift)

 private:
  float excess_;
  uint32_t exponent_;
};

// Within 1.1 ulps. It scales in two steps, so that results overflow or become subnormal as they
// should.
inline float Exp(float x) {
  const Exponential e(AtMost(AtLeast(x, -105), 89));
  const int shift = x < 0 ? 32 : -32;
  return e.Significand() * e.Power(shift) * FromBits(uint32_t(127 - shift) << 23);
}

// For x <= 0. A result below the normal floats is 0, as in TensorFlow's Softmax.
inline float ExpOfNegative(float x) { return Choose(x < -87.33f, 0, Exponential(x).Value()); }

// Within 2.5 ulps. Below -88.4, where the result would be subnormal, 2^n is infinite and it is 0.
inline float Sigmoid(float x) {
  const Exponential e(AtMost(AtLeast(-x, -80), 89));
  return 1 / std::fma(e.Significand(), e.Power(0), 1.0f);
}

// Within 2.6 ulps, and never beyond 1.
inline float Tanh(float x) {
  const float grown = Exponential(2 * AtMost(std::abs(x), 10)).MinusOne();
  return std::copysign(grown / (grown + 2), x);
}

// exp(x) - 1, for x <= 0.
inline float Expm1OfNegative(float x) { return Exponential(AtLeast(x, -80)).MinusOne(); }

// log(x 2^shift) + small, for a positive and normal x.
inline float LogOfNormal(float x, int shift, float small) {
  constexpr uint32_t kRootOfHalf = 0x3f3504f3;
  const int32_t exponent = static_cast<int32_t>(BitsOf(x) - kRootOfHalf) >> 23;
  const float f = FromBits(BitsOf(x) - (uint32_t(exponent) << 23)) - 1, n = exponent + shift;
  // log(1 + f) is 2 atanh(s), and its first term 2s is f - sf.
  const float s = f / (2 + f), square = s * s;
  const float rest =
      std::fma(Polynomial(square, 0.666667759f, 0.399775684f, 0.298715115f), square, -f);
  return std::fma(n, 0.693147182f, f + std::fma(s, rest, std::fma(n, -1.90465430e-9f, small)));
}

// `usual`, unless x is outside the positive and finite numbers.
inline float WithEndsOfLog(float x, float usual) {
  const float below = Choose(x == 0, -kInfinity, std::numeric_limits<float>::quiet_NaN());
  return Choose(x > 0, Choose(x == kInfinity, x, usual), below);
}

// Within 1 ulp.
inline float Log(float x) {
  const bool is_tiny = x < 0x1p-126f;
  return WithEndsOfLog(x, LogOfNormal(x * Choose(is_tiny, 0x1p24f, 1), is_tiny ? -24 : 0, 0));
}

// For a finite x above -1. It adds back what the sum with 1 rounds away.
inline float Log1pOfUsual(float x) {
  const float sum = 1 + x;
  return LogOfNormal(sum, 0, (x - (sum - 1)) / sum);
}

// Within 1 ulp.
inline float Log1p(float x) { return WithEndsOfLog(1 + x, std::copysign(Log1pOfUsual(x), x)); }

// Within 2 ulps.
inline float Softplus(float x) { return Log1pOfUsual(Exp(-std::abs(x))) + AtLeast(x, 0); }

// Within 2.5 ulps. The polynomial fits -log(erfc(a)) / a - 1.
inline float Erf(float x) {
  const float a = AtMost(std::abs(x), 4.2f);
  const float slope = Polynomial(a, 0.128379211f, 0.636616349f, 0.102815688f, -0.0193260293f,
                                 0.000212623549f, 0.00124616781f, -0.000378815865f, 4.03797276e-5f);
  return std::copysign(Exponential(-std::fma(slope, a, a)).MinusOne(), x);
}

// Within 6 ulps. The quotient fits erfc(a) exp(a^2).
inline float Erfc(float x) {
  const float a = AtMost(std::abs(x), 10.1f), square = a * a;
  const float quotient =
      Polynomial(a, 1, 1.23645759f, 0.72945565f, 0.228152335f, 0.0325548425f) /
      Polynomial(a, 1, 2.36483717f, 2.39788079f, 1.32133925f, 0.404416323f, 0.0577012487f);
  const Exponential e(-square);
  const float rounded_away = std::fma(-a, a, square);
  const float factor = std::fma(quotient, rounded_away, quotient) * e.Significand();
  const float tail = factor * e.Power(32) * 0x1p-32f;
  return Choose(x < 0, 2 - tail, tail);
}

}  // namespace tfops::curves
