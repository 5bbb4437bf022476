// Vectors for the low-bit kernels, and every intrinsic that they use beside its portable twin.
//
// Arithmetic is written once, on the compiler's vector types, and compiled for each instruction
// set. Vectors travel by reference, because by value their ABI would depend on that set. Join no
// two comparisons of floats: for AVX-512, GCC then makes them lane by lane.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "base/bits.h"
#include "base/cpu.h"
#include "subbyte/format.h"

namespace tfops::subbyte {

// Kernels work on this many values at a time: one AVX2 vector of byte-sized codes.
inline constexpr int kGroup = 32;

// How far to read ahead. The hardware stops at every page, which starves loops this fast.
inline constexpr int kPrefetchBytes = 2048;

template <class Isa>
struct Lanes;

template <>
struct Lanes<Portable> {
  static constexpr int kCount = 4;
  using Ints [[gnu::vector_size(16)]] = int32_t;
  using Words [[gnu::vector_size(16)]] = uint32_t;
  using Floats [[gnu::vector_size(16)]] = float;
};

template <>
struct Lanes<Avx2> {
  static constexpr int kCount = 8;
  using Ints [[gnu::vector_size(32)]] = int32_t;
  using Words [[gnu::vector_size(32)]] = uint32_t;
  using Floats [[gnu::vector_size(32)]] = float;
};

template <>
struct Lanes<Avx512> {
  static constexpr int kCount = 16;
  using Ints [[gnu::vector_size(64)]] = int32_t;
  using Words [[gnu::vector_size(64)]] = uint32_t;
  using Floats [[gnu::vector_size(64)]] = float;
};

#if TFOPS_HAS_AVX2
template <class Body>
TFOPS_AVX512 __attribute__((flatten)) auto RunAvx512(Body& body) {
  return body(Avx512{});
}
#endif

// As WithBestIsa, for the steps of quantising, which arithmetic limits and not memory.
template <class Body>
auto WithWidestIsa(Body body) {
#if TFOPS_HAS_AVX2
  if (UsesAvx512()) return RunAvx512(body);
#endif
  return WithBestIsa(body);
}

// Calls convert(from, to) on each group of `count` values, which take kFromBits and kToBits each.
// The last group is padded with zeros in a copy, so nothing past either end is touched.
template <int kFromBits, int kToBits, class Convert>
void ForEachGroup(const char* from, int64_t count, char* to, const Convert& convert) {
  constexpr int kFromBytes = kGroup * kFromBits / 8;
  constexpr int kToBytes = kGroup * kToBits / 8;
  for (; count >= kGroup; count -= kGroup, from += kFromBytes, to += kToBytes) {
    for (int line = 0; line < kFromBytes; line += 64) Prefetch(from + kPrefetchBytes + line);
    convert(from, to);
  }
  if (count > 0) {
    char padded[kFromBytes] = {};
    char converted[kToBytes];
    std::memcpy(padded, from, (count * kFromBits + 7) / 8);
    convert(padded, converted);
    std::memcpy(to, converted, (count * kToBits + 7) / 8);
  }
}

// Loads one zero-extended code into each lane.
template <class Code>
void LoadCodes(Portable, const char* from, Lanes<Portable>::Ints& lanes) {
  for (int i = 0; i < 4; ++i) lanes[i] = Load<Code>(from + i * sizeof(Code));
}

// Stores a group's lanes, each of which fits a Code.
template <class Code>
void StoreCodes(Portable, const Lanes<Portable>::Ints (&group)[8], char* to) {
  int32_t lanes[kGroup];
  std::memcpy(lanes, group, sizeof lanes);
  for (int i = 0; i < kGroup; ++i) Store(to + i * sizeof(Code), static_cast<Code>(lanes[i]));
}

// Lane i of rows[j] becomes the float `first + j` of from[i], for four rows.
inline void LoadTransposed(Portable, const char* const (&from)[4], int first,
                           Lanes<Portable>::Floats* rows) {
  for (int j = 0; j < 4; ++j) {
    const auto at = [&](int i) { return Load<float>(from[i] + (first + j) * sizeof(float)); };
    rows[j] = Lanes<Portable>::Floats{at(0), at(1), at(2), at(3)};
  }
}

// To nearest even, for magnitudes under 2**22.
inline void RoundToIntegers(Portable, Lanes<Portable>::Floats& lanes) {
  lanes = lanes + float32::kIntegerRounder - float32::kIntegerRounder;
}

// The low kBits of every field of kWidth bits.
template <int kBits, int kWidth>
inline constexpr uint64_t kLowBits =
    ~uint64_t{0} / (~uint64_t{0} >> (64 - kWidth)) * ((uint64_t{1} << kBits) - 1);

// Joins the low kBits of a group's bytes, the first in the lowest bits.
template <int kBits, class Isa>
void PackGroup(Isa, const char* from, char* to) {
  for (int i = 0; i < kGroup / 8; ++i) {
    uint64_t word = Load<uint64_t>(from + 8 * i);
    word = (word & kLowBits<kBits, 16>) | (word >> 8 & kLowBits<kBits, 16>) << kBits;
    word = (word & kLowBits<16, 32>) | (word >> 16 & kLowBits<16, 32>) << 2 * kBits;
    word = (word & kLowBits<32, 64>) | word >> 32 << 4 * kBits;
    std::memcpy(to + kBits * i, &word, kBits);
  }
}

template <int kBits, class Isa>
void UnpackGroup(Isa, const char* from, char* to) {
  for (int i = 0; i < kGroup / 8; ++i) {
    uint64_t word = LoadPartial(from + kBits * i, kBits);
    word = (word & kLowBits<4 * kBits, 64>) | word >> 4 * kBits << 32;
    word = (word & kLowBits<2 * kBits, 32>) | (word >> 2 * kBits & kLowBits<2 * kBits, 32>) << 16;
    word = (word & kLowBits<kBits, 16>) | (word >> kBits & kLowBits<kBits, 16>) << 8;
    Store(to + 8 * i, word);
  }
}

#if TFOPS_HAS_AVX2

template <class Code>
TFOPS_AVX2 void LoadCodes(Avx2, const char* from, Lanes<Avx2>::Ints& lanes) {
  const auto* codes = reinterpret_cast<const __m128i*>(from);
  if constexpr (sizeof(Code) == 1) {
    lanes = Lanes<Avx2>::Ints(_mm256_cvtepu8_epi32(_mm_loadl_epi64(codes)));
  } else {
    lanes = Lanes<Avx2>::Ints(_mm256_cvtepu16_epi32(_mm_loadu_si128(codes)));
  }
}

template <class Code>
TFOPS_AVX2 void StoreCodes(Avx2, const Lanes<Avx2>::Ints (&group)[4], char* to) {
  // Packing works within each half of a vector; the permutes restore the order.
  const __m256i low = _mm256_packus_epi32(__m256i(group[0]), __m256i(group[1]));
  const __m256i high = _mm256_packus_epi32(__m256i(group[2]), __m256i(group[3]));
  auto* codes = reinterpret_cast<__m256i*>(to);
  if constexpr (sizeof(Code) == 1) {
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _mm256_storeu_si256(codes, _mm256_permutevar8x32_epi32(_mm256_packus_epi16(low, high), order));
  } else {
    _mm256_storeu_si256(codes, _mm256_permute4x64_epi64(low, 0b11'01'10'00));
    _mm256_storeu_si256(codes + 1, _mm256_permute4x64_epi64(high, 0b11'01'10'00));
  }
}

TFOPS_AVX2 inline void LoadTransposed(Avx2, const char* const (&from)[8], int first,
                                      Lanes<Avx2>::Floats* rows) {
  if (first % 16 == 0) {
    for (const char* each : from) Prefetch(each + first * sizeof(float) + kPrefetchBytes);
  }
  // The loads fill each half of a vector apart, which leaves squares of four to transpose.
  __m256 in[4];
  for (int i = 0; i < 4; ++i) {
    in[i] = _mm256_loadu2_m128(reinterpret_cast<const float*>(from[i + 4]) + first,
                               reinterpret_cast<const float*>(from[i]) + first);
  }
  const __m256 low[] = {_mm256_unpacklo_ps(in[0], in[1]), _mm256_unpacklo_ps(in[2], in[3])};
  const __m256 high[] = {_mm256_unpackhi_ps(in[0], in[1]), _mm256_unpackhi_ps(in[2], in[3])};
  rows[0] = _mm256_shuffle_ps(low[0], low[1], 0b01'00'01'00);
  rows[1] = _mm256_shuffle_ps(low[0], low[1], 0b11'10'11'10);
  rows[2] = _mm256_shuffle_ps(high[0], high[1], 0b01'00'01'00);
  rows[3] = _mm256_shuffle_ps(high[0], high[1], 0b11'10'11'10);
}

TFOPS_AVX2 inline void RoundToIntegers(Avx2, Lanes<Avx2>::Floats& lanes) {
  lanes = _mm256_round_ps(lanes, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

template <class Code>
TFOPS_AVX512 void StoreCodes(Avx512, const Lanes<Avx512>::Ints (&group)[2], char* to) {
  using Codes [[gnu::vector_size(16 * sizeof(Code))]] = Code;
  for (int i = 0; i < 2; ++i) {
    const Codes codes = __builtin_convertvector(group[i], Codes);
    std::memcpy(to + i * sizeof codes, &codes, sizeof codes);
  }
}

TFOPS_AVX512 inline void LoadTransposed(Avx512, const char* const (&from)[16], int first,
                                        Lanes<Avx512>::Floats* rows) {
  if (first % 16 == 0) {
    for (const char* each : from) Prefetch(each + first * sizeof(float) + 2 * kPrefetchBytes);
  }
  const auto at = [&](int i) { return reinterpret_cast<const float*>(from[i]) + first; };
  // The forms with masks, here and below, since GCC 12 warns of the others' undefined source.
  __m512 in[4] = {};
  for (int i = 0; i < 16; ++i) {
    in[i % 4] = _mm512_mask_broadcast_f32x4(in[i % 4], 15 << i / 4 * 4, _mm_loadu_ps(at(i)));
  }
  __m512 low[2], high[2];
  for (int i = 0; i < 2; ++i) {
    low[i] = _mm512_maskz_unpacklo_ps(0xffff, in[2 * i], in[2 * i + 1]);
    high[i] = _mm512_maskz_unpackhi_ps(0xffff, in[2 * i], in[2 * i + 1]);
  }
  rows[0] = _mm512_shuffle_ps(low[0], low[1], 0b01'00'01'00);
  rows[1] = _mm512_shuffle_ps(low[0], low[1], 0b11'10'11'10);
  rows[2] = _mm512_shuffle_ps(high[0], high[1], 0b01'00'01'00);
  rows[3] = _mm512_shuffle_ps(high[0], high[1], 0b11'10'11'10);
}

TFOPS_AVX512 inline void RoundToIntegers(Avx512, Lanes<Avx512>::Floats& lanes) {
  lanes = _mm512_maskz_roundscale_ps(0xffff, lanes, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

// Turns a float16 code in each lane into float32 bits.
TFOPS_AVX2 inline void LoadFloat16(Avx2, const char* from, Lanes<Avx2>::Ints& lanes) {
  const __m128i codes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  lanes = Lanes<Avx2>::Ints(_mm256_cvtph_ps(codes));
}

// 32 fields of kBits, one in each byte, become 16 fields of twice as many.
template <int kBits>
TFOPS_AVX2 __m128i JoinPairs(__m256i fields) {
  fields = _mm256_and_si256(fields, _mm256_set1_epi8((1 << kBits) - 1));
  const __m256i pairs = _mm256_maddubs_epi16(fields, _mm256_set1_epi16(1 | 256 << kBits));
  return _mm_packus_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
}

template <int kBits>
TFOPS_AVX2 __m256i SplitPairs(__m128i fields) {
  const __m256i pairs = _mm256_cvtepu8_epi16(fields);
  return _mm256_and_si256(_mm256_or_si256(pairs, _mm256_slli_epi16(pairs, 8 - kBits)),
                          _mm256_set1_epi8((1 << kBits) - 1));
}

template <int kBits>
TFOPS_AVX2 std::enable_if_t<kBits <= 4> PackGroup(Avx2, const char* from, char* to) {
  __m128i packed = JoinPairs<kBits>(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
  if constexpr (kBits == 2) packed = JoinPairs<4>(_mm256_zextsi128_si256(packed));
  std::memcpy(to, &packed, kGroup * kBits / 8);
}

template <int kBits>
TFOPS_AVX2 std::enable_if_t<kBits <= 4> UnpackGroup(Avx2, const char* from, char* to) {
  const auto* bytes = reinterpret_cast<const __m128i*>(from);
  const __m128i pairs = kBits == 4 ? _mm_loadu_si128(bytes)
                                   : _mm256_castsi256_si128(SplitPairs<4>(_mm_loadl_epi64(bytes)));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), SplitPairs<kBits>(pairs));
}

#endif

}  // namespace tfops::subbyte
