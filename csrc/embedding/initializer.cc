#include "embedding/initializer.h"

#include <algorithm>
#include <cmath>

#include "embedding/key_digest.h"

namespace tfops {
namespace {

// One of 2^24 evenly spaced numbers in (-1, 1), never 0.
float Centred(uint32_t bits) { return (static_cast<int32_t>(bits) >> 7 | 1) * 0x1p-24f; }

// The C library's logarithm differs between platforms in the last bit.
double Logarithm(double x) {
  int exponent;
  const double fraction = std::frexp(x, &exponent) * M_SQRT2;
  const double z = (fraction - 1) / (fraction + 1);
  double series = 0;
  for (int power = 15; power > 0; power -= 2) series = series * (z * z) + 2.0 / power;
  return z * series + (exponent - 0.5) * M_LN2;
}

}  // namespace

void Initializer::Fill(uint64_t key_digest, float* row, int64_t dim) const {
  if (distribution == Distribution::kConstant) {
    std::fill_n(row, dim, scale);
    return;
  }
  uint64_t counter = Scramble(key_digest ^ Scramble(seed));
  for (int64_t column = 0; column < dim;) {
    const uint64_t bits = Scramble(counter += kGoldenGamma);
    const float first = Centred(bits), second = Centred(bits >> 32);
    float factor = scale;
    if (distribution == Distribution::kNormal) {  // Marsaglia's polar method.
      const double square = double{first} * first + double{second} * second;
      if (square >= 1) continue;
      factor = scale * std::sqrt(std::max(0.0, -2 * Logarithm(square) / square));
    }
    row[column++] = first * factor;
    if (column < dim) row[column++] = second * factor;
  }
}

}  // namespace tfops
