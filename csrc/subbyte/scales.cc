#include "subbyte/scales.h"

#include <limits>

#include "subbyte/blocks.h"
#include "subbyte/decode.h"
#include "subbyte/encode.h"
#include "subbyte/panel.h"

namespace tfops::subbyte {
namespace {

using namespace float32;

constexpr float kTiniest = std::numeric_limits<float>::denorm_min();
// A few steps short of float32's largest, so that a quotient of it multiplies back to a finite one.
constexpr float kAlmostLargest = 0x1.fffff8p127f;

float ValueOf(const Format& format, int32_t code) {
  float value;
  Decode(format, reinterpret_cast<const char*>(&code), 1, reinterpret_cast<char*>(&value));
  return value;
}

float LargestOf(const Format& format) { return ValueOf(format, format.largest_finite_code()); }

template <class Vector, class Limit>
void AtLeast(Vector& value, const Limit& limit) {
  value = value > limit ? value : limit;
}

template <class Vector, class Limit>
void AtMost(Vector& value, const Limit& limit) {
  value = value < limit ? value : limit;
}

// The magnitudes of a small float.
template <class Isa>
struct Magnitudes {
  using Ints = typename Lanes<Isa>::Ints;
  using Floats = typename Lanes<Isa>::Floats;

  explicit Magnitudes(const Format& format)
      : largest(Floats{} + LargestOf(format)),
        smallest_normal(Ints{} + PowerOfTwo(1 - format.bias)),
        dropped_bits(Ints{} + ((kMantissaBits - format.mantissa_bits) << kMantissaBits)) {}

  void Round(Floats& magnitude) const {
    AtMost(magnitude, largest);
    Ints power = Ints(magnitude) & kInfinity;
    AtLeast(power, smallest_normal);
    // Floats of the rounder's size are one of the format's steps apart.
    const Floats rounder = Floats(power + dropped_bits);
    magnitude = magnitude + rounder - rounder;
  }

  Floats largest;
  Ints smallest_normal;
  Ints dropped_bits;
};

// What is known of each block of a panel.
template <class Isa>
struct Choice {
  using Floats = typename Lanes<Isa>::Floats;

  // The block's range, which always includes zero, and the larger magnitude of its ends.
  Floats lowest = {};
  Floats highest = {};
  Floats extreme = {};

  Floats scale = {};
  Floats zero_point = {};
};

// A candidate for each block: the integers from `low` to `high`, times `scale`.
template <class Isa>
struct IntegerGrid {
  using Floats = typename Lanes<Isa>::Floats;

  // Over a block's values, of their codes and of how far those miss, in steps.
  struct Sums {
    Floats squared_misses = {};
    Floats products = {};
    Floats squared_codes = {};
  };

  void AvoidOverflow() {
    Floats reach = -low;
    AtLeast(reach, high);
    const Floats limit = kAlmostLargest / reach;
    AtMost(scale, limit);
    AtLeast(scale, -limit);
  }

  void Measure(const Floats& value, Sums& sums) const {
    const Floats quotient = value / scale;
    Floats code = quotient;
    AtLeast(code, low);
    AtMost(code, high);
    RoundToIntegers(Isa{}, code);
    const Floats miss = quotient - code;
    sums.squared_misses += miss * miss;
    sums.products += miss * code;
    sums.squared_codes += code * code;
  }

  // Moves the scale to where the measured codes have the least squared error.
  void Correct(const Choice<Isa>& range, const Sums& sums) {
    Floats squared_codes = sums.squared_codes;
    AtLeast(squared_codes, 1.0f);
    Floats change = sums.products / squared_codes;
    // A finer scale clips more, but neither end of the range may be off by more than a step.
    for (const Floats* end : {&range.lowest, &range.highest}) {
      const Floats quotient = *end / scale;
      AtLeast(change, quotient / (quotient < 0 ? low - 1 : high + 1) - 1);
    }
    const Floats growth = 1 + change;
    error = (sums.squared_misses + change * (change * squared_codes - 2 * sums.products)) /
            (growth * growth);
    scale *= growth;
    AvoidOverflow();
  }

  Floats low;
  Floats high;
  Floats scale;
  Floats error = {};  // The sum of squares, in steps.
};

template <class Isa, int kCount>
void FitGrids(Panel<Isa>& panel, const Choice<Isa>& range, IntegerGrid<Isa> (&grids)[kCount]) {
  using Sums = typename IntegerGrid<Isa>::Sums;
  for (auto& grid : grids) grid.AvoidOverflow();
  Sums totals[kCount];
  panel.ForEachPiece([&](const auto* rows, int count) {
    Sums sums[kCount];  // Summing by piece keeps the precision in a long block.
    for (int row = 0; row < count; ++row) {
      for (int i = 0; i < kCount; ++i) grids[i].Measure(rows[row], sums[i]);
    }
    for (int i = 0; i < kCount; ++i) {
      totals[i].squared_misses += sums[i].squared_misses;
      totals[i].products += sums[i].products;
      totals[i].squared_codes += sums[i].squared_codes;
    }
  });
  for (int i = 0; i < kCount; ++i) grids[i].Correct(range, totals[i]);
}

// The step that covers a span in `steps`. A subnormal one is rounded up, or it would cover less.
template <class Floats>
void DivideSpan(const Floats& low, const Floats& high, float steps, Floats& step) {
  const Floats span = high - low;
  step = span < kAlmostLargest ? span / steps : high / steps - low / steps;
  using Limits = std::numeric_limits<float>;
  const Floats covered = step < Limits::min() ? step * steps : Limits::infinity();
  step = covered <= span ? step + kTiniest : step;
}

// There is one more negative code than positive ones, so the extreme gets the lowest code, and the
// scale is negative if the extreme is positive.
template <class Isa>
void ChooseSigned(const Format& format, Panel<Isa>& panel, Choice<Isa>& choice) {
  using Floats = typename Lanes<Isa>::Floats;
  const float steps = format.sign_bit();
  Floats step;
  DivideSpan(Floats{}, choice.extreme, steps, step);
  IntegerGrid<Isa> grids[] = {
      {Floats{} - steps, Floats{} + (steps - 1), choice.highest > -choice.lowest ? -step : step}};
  FitGrids(panel, choice, grids);
  choice.scale = grids[0].scale;
}

// The codes span the block's range, or most of a step less, which clips its ends for finer steps.
template <class Isa>
void ChooseUnsigned(const Format& format, Panel<Isa>& panel, Choice<Isa>& choice) {
  using Floats = typename Lanes<Isa>::Floats;
  constexpr float kClippedSteps[] = {0, 0.75f};
  const float steps = (1 << format.bits) - 1;
  Floats step;
  DivideSpan(choice.lowest, choice.highest, steps, step);
  IntegerGrid<Isa> grids[2];
  for (int i = 0; i < 2; ++i) {
    IntegerGrid<Isa>& grid = grids[i];
    grid.scale = step * (steps / (steps + kClippedSteps[i]));
    grid.low = choice.lowest / grid.scale + kClippedSteps[i] / 2;
    AtLeast(grid.low, -steps);
    AtMost(grid.low, 0.0f);
    RoundToIntegers(Isa{}, grid.low);
    grid.high = grid.low + steps;
  }
  FitGrids(panel, choice, grids);
  const Floats ratio = grids[1].scale / grids[0].scale;
  const auto clips = grids[1].error * ratio * ratio < grids[0].error;
  choice.scale = clips ? grids[1].scale : grids[0].scale;
  choice.zero_point = -(clips ? grids[1].low : grids[0].low);
}

// Keeps the better of two scales for elements that are small floats.
template <class Isa, class Floats>
void CompareScales(const Magnitudes<Isa>& elements, float tensor_scale, const Floats (&scales)[2],
                   Panel<Isa>& panel, Choice<Isa>& choice) {
  using Ints = typename Lanes<Isa>::Ints;
  const Floats divisors[] = {scales[0] * tensor_scale, scales[1] * tensor_scale};
  Floats errors[2] = {};
  panel.ForEachPiece([&](const Floats* rows, int count) {
    Floats piece_errors[2] = {};
    for (int row = 0; row < count; ++row) {
      for (int i = 0; i < 2; ++i) {
        const Floats quotient = Floats(Ints(rows[row]) & kMagnitude) / divisors[i];
        Floats rounded = quotient;
        elements.Round(rounded);
        piece_errors[i] += (quotient - rounded) * (quotient - rounded);
      }
    }
    for (int i = 0; i < 2; ++i) errors[i] += piece_errors[i];
  });
  const Floats ratio = divisors[1] / divisors[0];
  choice.scale = errors[1] * ratio * ratio < errors[0] ? scales[1] : scales[0];
}

// The scale of the MX specification gives the extreme the elements' highest exponent, and may clip
// it. Twice that scale clips nothing, but is coarser.
template <class Isa>
void ChoosePowerOfTwo(const Format& format, const Magnitudes<Isa>& elements, Panel<Isa>& panel,
                      Choice<Isa>& choice) {
  using Ints = typename Lanes<Isa>::Ints;
  using Floats = typename Lanes<Isa>::Floats;
  const Floats highest_power = Floats(Ints(elements.largest) & kInfinity);
  Floats scales[2];
  scales[0] = Floats(Ints(choice.extreme) & kInfinity) / highest_power;
  AtLeast(scales[0], 0x1p-127f);
  scales[1] = 2 * scales[0];
  AtMost(scales[1], 0x1p127f / highest_power);
  if (format.bits < 8) return CompareScales(elements, 1, scales, panel, choice);
  // A float8 has exponents to spare, so the coarser scale costs next to nothing, and wins whenever
  // the extreme is nearer to a value past the largest.
  const Floats half_step = highest_power / float(2 << format.mantissa_bits);
  choice.scale = choice.extreme / scales[0] > elements.largest + half_step ? scales[1] : scales[0];
}

// The extreme gets the largest element, or the power of two below it, under which steps are finer.
template <class Isa>
void ChooseSmallFloat(const Magnitudes<Isa>& elements, const Magnitudes<Isa>& allowed_scales,
                      float smallest_scale, float tensor_scale, Panel<Isa>& panel,
                      Choice<Isa>& choice) {
  using Ints = typename Lanes<Isa>::Ints;
  using Floats = typename Lanes<Isa>::Floats;
  const Floats extreme = choice.extreme / tensor_scale;
  Floats scales[] = {extreme / elements.largest,
                     extreme / Floats(Ints(elements.largest) & kInfinity)};
  for (Floats& scale : scales) {
    allowed_scales.Round(scale);
    AtLeast(scale, smallest_scale);
  }
  CompareScales(elements, tensor_scale, scales, panel, choice);
}

// Writes float32 scales and zero points, a whole vector at a time.
template <class Isa>
bool ChooseTile(const Scheme& scheme, Panel<Isa>& panel, int count, float* scales,
                float* zero_points) {
  using Floats = typename Lanes<Isa>::Floats;
  using Ints = typename Lanes<Isa>::Ints;
  constexpr int kLanes = Lanes<Isa>::kCount;
  const Format& format = *scheme.elements;
  const bool has_small_scales = scheme.scales->kind == Kind::kSmallFloat;
  const Magnitudes<Isa> elements(format),
      allowed_scales(has_small_scales ? *scheme.scales : format);
  const float smallest_scale = ValueOf(*scheme.scales, 1);

  Ints poison = {};  // Zero times a value is NaN unless the value is finite.
  for (int done = 0; done < count; done += kLanes) {
    panel.Take(std::min(kLanes, count - done));
    Choice<Isa> choice;
    panel.ForEachPiece([&](const Floats* rows, int row_count) {
      for (int row = 0; row < row_count; ++row) {
        AtMost(choice.lowest, rows[row]);
        AtLeast(choice.highest, rows[row]);
        poison |= Ints(rows[row] * 0);
      }
    });
    choice.extreme = -choice.lowest;
    AtLeast(choice.extreme, choice.highest);
    if (format.kind == Kind::kSigned) {
      ChooseSigned(format, panel, choice);
    } else if (format.kind == Kind::kUnsigned) {
      ChooseUnsigned(format, panel, choice);
    } else if (has_small_scales) {
      ChooseSmallFloat(elements, allowed_scales, smallest_scale, scheme.tensor_scale, panel,
                       choice);
    } else {
      ChoosePowerOfTwo(format, elements, panel, choice);
    }
    choice.scale = choice.extreme == 0 ? 1.0f : choice.scale;
    std::memcpy(scales + done, &choice.scale, sizeof(Floats));
    std::memcpy(zero_points + done, &choice.zero_point, sizeof(Floats));
  }
  bool finite = true;
  for (int lane = 0; lane < kLanes; ++lane) finite &= (poison[lane] & kMagnitude) == 0;
  return finite;
}

}  // namespace

float ChooseTensorScale(const Scheme& scheme, float largest_magnitude) {
  if (largest_magnitude == 0) return 1;
  const float reach = LargestOf(*scheme.elements) * LargestOf(*scheme.scales);
  // Its product with the smallest scale must not be zero.
  return std::clamp(largest_magnitude / reach, kTiniest / ValueOf(*scheme.scales, 1),
                    kAlmostLargest / reach);
}

bool ChooseScales(const Scheme& scheme, const Bands& bands, const char* floats, int64_t skipped,
                  int64_t begin, int64_t end, char* scales, char* zero_points) {
  const Bands joined = bands.Joined();
  alignas(64) float scale_tile[kTile], zero_point_tile[kTile];
  for (int64_t first = begin; first < end; first += kTile) {
    const int count = std::min(kTile, end - first);
    const bool finite = WithWidestIsa([&](auto isa) {
      Panel<decltype(isa)> panel(joined, floats, skipped, first);
      return ChooseTile(scheme, panel, count, scale_tile, zero_point_tile);
    });
    if (!finite) return false;
    Encode(*scheme.scales, {}, reinterpret_cast<const char*>(scale_tile), count,
           scales + first * scheme.scales->bytes());
    if (zero_points != nullptr) {
      Encode(*scheme.elements, {}, reinterpret_cast<const char*>(zero_point_tile), count,
             zero_points + first);
    }
  }
  return true;
}

}  // namespace tfops::subbyte
