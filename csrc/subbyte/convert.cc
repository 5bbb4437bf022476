#include "subbyte/convert.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <optional>
#include <vector>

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

// Drops the GIL for a large source.
class ConversionScope {
 public:
  explicit ConversionScope(const Source& source) { ReleaseHostFor(source.count / 16); }

 private:
  const KernelScope scope_;
};

// Calls make_converter(first) for each range of the source's elements from `skipped` on, and its
// result as (from, count, to) on the range's tiles in order. It sees unpacked, contiguous codes on
// both sides. The data of both sides start after the skipped elements, but for a strided source.
template <class MakeConverter>
void ForEachTile(const Source& source, const Target& target, int64_t skipped,
                 const MakeConverter& make_converter) {
  if (source.count == 0) return;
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
    auto convert = make_converter(skipped + begin);
    Buffer gathered;
    if (strided) gathered.Resize(std::min(kBatch, end - begin) * source.format->bytes());
    alignas(64) char unpacked[kTile];
    alignas(64) char encoded[kTile];

    for (int64_t first = begin; first < end; first += kTile) {
      const int64_t count = std::min(kTile, end - first);
      const char* from;
      if (strided) {
        if (first % kBatch == 0) {
          strided->Gather(skipped + first, std::min(kBatch, end - first), gathered.data());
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
  WithWidestIsa([=](auto isa) {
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
      : scales(scaling.blocks, *scaling.scale_format, scaling.scales, first, scaling.tensor_scale) {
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

void ConvertPart(const Source& source, const Target& target, int64_t skipped) {
  const Format& from_format = *source.format;
  const Format& to_format = *target.format;
  ForEachTile(source, target, skipped, [&](int64_t) {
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

void QuantizePart(const Source& source, const Scaling& scaling, const Target& target,
                  int64_t skipped) {
  const Format& format = *source.format;
  // ONNX divides two float16 or two bfloat16 in that precision.
  const bool short_quotients =
      &format == scaling.scale_format && format.kind == Kind::kSmallFloat && format.bits == 16;
  const bool in_one_step = target.format->is_integer() && target.format->bits <= 8 &&
                           !format.is_wide() && !short_quotients;
  ForEachTile(source, target, skipped, [&](int64_t first) {
    return [&, cursors = Cursors(scaling, first)](const char* from, int64_t count,
                                                  char* to) mutable {
      FloatTile quotients;
      const float* scales = cursors.scales.Next(count);
      const float* zero_points = cursors.zero_points ? cursors.zero_points->Next(count) : nullptr;
      if (in_one_step) {
        return EncodeQuotients(*target.format, AsFloats(format, from, count, quotients), scales,
                               zero_points, count, to);
      }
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
      if (zero_points != nullptr) {
        Apply(quotients.bytes, zero_points, count, quotients.bytes, kAddZeroPoint);
      }
      Encode(*target.format, target.rounding, quotients.bytes, count, to);
    };
  });
}

// The elements [begin, end) of a source that is not packed, as contiguous float32. They are in
// `buffer` unless they are that already.
Source ReadFloats(const Source& source, int64_t begin, int64_t end, Buffer& buffer) {
  Source part = source;
  part.count = end - begin;
  if (!source.strided) part.data += begin * source.format->bytes();
  if (!source.strided && source.format == &kFloat32Format) return part;
  buffer.Resize(CheckedBytes(part.count, sizeof(float)));
  ConvertPart(part, {&kFloat32Format, buffer.data(), false, {}}, begin);
  return {&kFloat32Format, buffer.data(), part.count};
}

// How many elements get their scales before they are quantised. They fit the second-level cache,
// but more are gathered at a time, since a transposed source shares its cache lines among rows.
int64_t TaskSize(const Source& source) { return source.strided ? kBatch : kBatch / 4; }

// The bits of a float32, which are those of an infinity or more if a value is not finite.
int32_t FindLargestMagnitude(const Source& source) {
  std::atomic<int32_t> overall{0};
  ParallelRanges(source.count, TaskSize(source), [&](int64_t begin, int64_t end) {
    Buffer buffer;
    const Source part = ReadFloats(source, begin, end, buffer);
    const int32_t found = WithBestIsa([&](auto) {
      int32_t largest = 0;
      for (int64_t i = 0; i < part.count; ++i) {
        largest =
            std::max(largest, Load<int32_t>(part.data + i * sizeof(float)) & float32::kMagnitude);
      }
      return largest;
    });
    for (int32_t seen = overall; seen < found && !overall.compare_exchange_weak(seen, found);) {
    }
  });
  return overall;
}

// The first band of each task, and then the count of bands. Tasks share no byte of the target.
std::vector<int64_t> SplitBands(const Source& source, const Bands& bands, int bits) {
  const int64_t count = bands.count();
  const int64_t step = std::max<int64_t>(1, TaskSize(source) / (source.count / count));
  std::vector<int64_t> starts;
  for (int64_t band = 0; band < count; band += step) {
    while (band < count && bits < 8 && bands.first_element(band) % 2 != 0) ++band;
    if (band < count) starts.push_back(band);
  }
  starts.push_back(count);
  return starts;
}

}  // namespace

void Convert(const Source& source, const Target& target) {
  if (source.format != target.format && source.format->is_wide() && target.format->is_wide()) {
    FailArgument("no low-bit conversion from ", source.format->name, " to ", target.format->name);
  }
  const ConversionScope scope(source);
  ConvertPart(source, target, 0);
}

void Quantize(const Source& source, const Scaling& scaling, const Target& target) {
  const ConversionScope scope(source);
  QuantizePart(source, scaling, target, 0);
}

bool QuantizeBlocks(const Source& source, const Bands& bands, Scheme& scheme, char* scales,
                    char* zero_points, const Target& target) {
  if (source.count == 0) return true;
  const ConversionScope scope(source);
  if (scheme.scales->kind == Kind::kSmallFloat) {
    const int32_t largest = FindLargestMagnitude(source);
    if (largest >= float32::kInfinity) return false;
    const DefaultFloatMode mode;
    scheme.tensor_scale = ChooseTensorScale(scheme, Load<float>(&largest));
  }
  const Blocks blocks = Blocks::Along(bands.outer, bands.length, bands.inner, bands.block_size);
  const int bits = StoredBits(target);
  const std::vector<int64_t> starts = SplitBands(source, bands, bits);
  std::atomic<bool> finite{true};

  // Each step of a task goes through the pool again, which splits it if the task is the only one.
  ParallelFor(starts.size() - 1, [&](int64_t task) {
    const int64_t first = bands.first_element(starts[task]);
    const int64_t first_block = starts[task] * bands.inner;
    const int64_t end_block = starts[task + 1] * bands.inner;
    Buffer buffer;
    const Source floats = ReadFloats(source, first, bands.first_element(starts[task + 1]), buffer);
    const int64_t grain = RoundUp(kBatch / bands.block_size + 1, kGroup);
    ParallelRanges(end_block - first_block, grain, [&](int64_t begin, int64_t end) {
      const DefaultFloatMode mode;
      if (!ChooseScales(scheme, bands, floats.data, first, first_block + begin, first_block + end,
                        scales, zero_points)) {
        finite = false;
      }
    });
    if (!finite) return;
    Scaling scaling{blocks,          scheme.scales, scales,
                    scheme.elements, zero_points,   scheme.tensor_scale};
    scaling.blocks.parameter_count = end_block;  // Cursors read ahead, where others still write.
    Target codes = target;
    codes.data += first / (8 / bits);
    QuantizePart(floats, scaling, codes, first);
  });
  return finite;
}

void Dequantize(const Source& source, const Scaling& scaling, const Target& target) {
  const ConversionScope scope(source);
  ForEachTile(source, target, 0, [&](int64_t first) {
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
