#include "subbyte/convert.h"

#include <algorithm>
#include <cfenv>
#include <optional>

#include "base/bits.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/host.h"
#include "base/memory.h"
#include "base/thread_pool.h"
#include "subbyte/decode.h"
#include "subbyte/lanes.h"
#include "subbyte/packing.h"
#include "subbyte/strided.h"

namespace tfops::subbyte {
namespace {

// The least work for which another thread is worth waking, and what a strided source gathers at
// a time.
constexpr int64_t kBatch = 1 << 17;

// Other libraries make a thread flush subnormals to zero. Our results must not depend on that.
class DefaultFloatMode {
#ifdef __x86_64__
 public:
  DefaultFloatMode() { _mm_setcsr(_MM_MASK_MASK); }
  ~DefaultFloatMode() { _mm_setcsr(saved_); }

 private:
  const unsigned saved_ = _mm_getcsr();
#else
 public:
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
#endif
};

// The bits that a code takes in memory.
template <class Side>
int StoredBits(const Side& side) {
  return side.packed ? side.format->bits : 8 * side.format->bytes();
}

// Calls make_converter(first) for each range of elements, and its result as (from, count, to) on
// the range's tiles in order. It sees unpacked, contiguous codes on both sides.
template <class MakeConverter>
void ForEachTile(const Source& source, const Target& target, const MakeConverter& make_converter) {
  if (source.count == 0) return;
  const KernelScope scope;
  ReleaseHostFor(source.count / 16);
  const int from_bits = StoredBits(source);
  const int to_bits = StoredBits(target);
  std::optional<StridedArray> strided;
  if (source.strided) {
    strided.emplace(source.data, source.format->bytes(), source.swapped, source.rank, source.shape,
                    source.strides);
  }

  // Threads that first touch the same huge page both wait while it is cleared, so a large output
  // is handed out in long ranges.
  const int64_t grain = kBatch * std::clamp<int64_t>(source.count / (8 * kBatch), 1, 32);
  ParallelRanges(source.count, grain, [&](int64_t begin, int64_t end) {
    const DefaultFloatMode mode;
    auto convert = make_converter(begin);
    Buffer gathered;
    if (strided) gathered.Resize(std::min(kBatch, end - begin) * source.format->bytes());
    alignas(64) char unpacked[kTile];
    alignas(64) char encoded[kTile];

    for (int64_t first = begin; first < end; first += kTile) {
      const int64_t count = std::min(kTile, end - first);
      const char* from;
      if (strided) {
        if (first % kBatch == 0) {
          strided->Gather(first, std::min(kBatch, end - first), gathered.data());
        }
        from = gathered.data() + first % kBatch / 8 * from_bits;
      } else {
        from = source.data + first / 8 * from_bits;
      }
      if (from_bits < 8) {
        Unpack(from_bits, from, count, unpacked);
        from = unpacked;
      }
      char* const to = target.data + first / 8 * to_bits;
      convert(from, count, to_bits < 8 ? encoded : to);
      if (to_bits < 8) Pack(to_bits, encoded, count, to);
    }
  });
}

struct alignas(64) FloatTile {
  char bytes[kTile * sizeof(float)];
};

// The codes as float32, in `tile` unless they are that already.
const char* AsFloats(const Format& format, const char* codes, int64_t count, FloatTile& tile) {
  if (format.kind == Kind::kFloat32) return codes;
  Decode(format, codes, count, tile.bytes);
  return tile.bytes;
}

// Writes what combine(value, parameter) leaves in each vector of values. It may write in place.
template <class Combine>
void Apply(const char* values, const float* parameters, int64_t count, char* results,
           Combine combine) {
  WithBestIsa([=](auto isa) {
    // A cursor's parameters can be read to the end of the last group.
    const float* next = parameters;
    ForEachGroup<32, 32>(values, count, results, [&](const char* from, char* to) {
      typename Lanes<decltype(isa)>::Floats value, parameter;
#pragma GCC unroll 8
      for (size_t done = 0; done < kGroup * sizeof(float); done += sizeof value) {
        std::memcpy(&value, from + done, sizeof value);
        std::memcpy(&parameter, next + done / sizeof(float), sizeof value);
        combine(value, parameter);
        std::memcpy(to + done, &value, sizeof value);
      }
      next += kGroup;
    });
  });
}

// A tile's scales and zero points.
struct Cursors {
  Cursors(const Scaling& scaling, int64_t first)
      : scales(scaling.blocks, *scaling.scale_format, scaling.scales, first) {
    if (scaling.zero_points != nullptr) {
      zero_points.emplace(scaling.blocks, *scaling.zero_point_format, scaling.zero_points, first);
    }
  }

  ParameterCursor scales;
  std::optional<ParameterCursor> zero_points;
};

// Rounding comes first, since an odd zero point would send ties the other way. NaN counts as 0.
constexpr auto kAddZeroPoint = [](auto& quotient, const auto& zero_point) {
  quotient = quotient == quotient ? quotient : 0.0f;
  quotient = quotient + float32::kIntegerRounder - float32::kIntegerRounder + zero_point;
};

}  // namespace

void Convert(const Source& source, const Target& target) {
  const Format& from_format = *source.format;
  const Format& to_format = *target.format;
  if (&from_format != &to_format && from_format.is_wide() && to_format.is_wide()) {
    FailArgument("no low-bit conversion from ", from_format.name, " to ", to_format.name);
  }
  ForEachTile(source, target, [&](int64_t) {
    return [&](const char* from, int64_t count, char* to) {
      if (&from_format == &to_format) return void(std::memcpy(to, from, count * to_format.bytes()));
      if (from_format.kind == Kind::kFloat32) {
        return Encode(to_format, target.rounding, from, count, to);
      }
      FloatTile tile;
      char* const floats = to_format.kind == Kind::kFloat32 ? to : tile.bytes;
      if (from_format.is_wide()) {
        DecodeWide(from_format, from, nullptr, count, to_format, floats);
      } else {
        Decode(from_format, from, count, floats);
      }
      if (floats != to) Encode(to_format, target.rounding, floats, count, to);
    };
  });
}

void Quantize(const Source& source, const Scaling& scaling, const Target& target) {
  const Format& format = *source.format;
  // ONNX divides two float16 or two bfloat16 in that precision.
  const bool short_quotients =
      &format == scaling.scale_format && format.kind == Kind::kSmallFloat && format.bits == 16;
  ForEachTile(source, target, [&](int64_t first) {
    return
        [&, cursors = Cursors(scaling, first)](const char* from, int64_t count, char* to) mutable {
          FloatTile quotients;
          const float* scales = cursors.scales.Next(count);
          if (format.is_wide()) {
            DecodeWide(format, from, scales, count, *target.format, quotients.bytes);
          } else {
            Apply(AsFloats(format, from, count, quotients), scales, count, quotients.bytes,
                  [](auto& value, const auto& scale) { value /= scale; });
          }
          if (short_quotients) {
            FloatTile codes;
            Encode(format, {}, quotients.bytes, count, codes.bytes);
            Decode(format, codes.bytes, count, quotients.bytes);
          }
          if (cursors.zero_points) {
            Apply(quotients.bytes, cursors.zero_points->Next(count), count, quotients.bytes,
                  kAddZeroPoint);
          }
          Encode(*target.format, target.rounding, quotients.bytes, count, to);
        };
  });
}

void Dequantize(const Source& source, const Scaling& scaling, const Target& target) {
  ForEachTile(source, target, [&](int64_t first) {
    return
        [&, cursors = Cursors(scaling, first)](const char* from, int64_t count, char* to) mutable {
          FloatTile values;
          Decode(*source.format, from, count, values.bytes);
          if (cursors.zero_points) {
            Apply(values.bytes, cursors.zero_points->Next(count), count, values.bytes,
                  [](auto& value, const auto& zero_point) { value -= zero_point; });
          }
          char* const products = target.format->kind == Kind::kFloat32 ? to : values.bytes;
          Apply(values.bytes, cursors.scales.Next(count), count, products,
                [](auto& value, const auto& scale) { value *= scale; });
          if (products != to) Encode(*target.format, target.rounding, products, count, to);
        };
  });
}

int EncodeOne(const Format& format, Rounding rounding, float value) {
  const DefaultFloatMode mode;
  uint16_t code = 0;
  Encode(format, rounding, reinterpret_cast<const char*>(&value), 1,
         reinterpret_cast<char*>(&code));
  return code;
}

}  // namespace tfops::subbyte
