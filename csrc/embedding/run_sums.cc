#include "embedding/run_sums.h"

#include <algorithm>

#include "base/bits.h"
#include "base/cpu.h"
#include "embedding/rows.h"

namespace tfops {
namespace {

constexpr int BitsOf(Form form) {
  return form == Form::kFloat32 ? 32 : form == Form::kInt8 ? 8 : form == Form::kInt4 ? 4 : 16;
}

constexpr int64_t HeadBytes(Form form) { return BitsOf(form) <= 8 ? kScaleAndBiasBytes : 0; }

// How many rows ahead to prefetch. Narrow rows take less time each.
constexpr int64_t RowsAhead(Form form) { return form == Form::kFloat32 ? 16 : 32; }

float FromBits(uint32_t bits) { return Load<float>(&bits); }

float FromFloat16(uint32_t code) {
  const uint32_t sign = code >> 15 << 31, magnitude = (code & 0x7fff) << 13;
  if (magnitude >= 0x7c00 << 13) return FromBits(sign | 0x7f800000 | magnitude);
  return FromBits(sign | magnitude) * 0x1p112f;  // The exponents' biases differ by 112.
}

template <Form kForm>
float Decode(Portable, const char* codes, int64_t column) {
  if constexpr (kForm == Form::kFloat32) return Load<float>(codes + 4 * column);
  if constexpr (kForm == Form::kFloat16) return FromFloat16(Load<uint16_t>(codes + 2 * column));
  if constexpr (kForm == Form::kBFloat16) {
    return FromBits(uint32_t{Load<uint16_t>(codes + 2 * column)} << 16);
  }
  if constexpr (kForm == Form::kInt8) return Load<int8_t>(codes + column);
  return ((Load<uint8_t>(codes + column / 2) >> column % 2 * 4 & 15) ^ 8) - 8;
}

bool IsSkipped(const Runs& runs, int64_t i) {
  return runs.tags != nullptr && Load<uint64_t>(runs.rows[i] - sizeof(uint64_t)) != runs.tags[i];
}

// What the codes of row i are multiplied by. Its share of the bias is added to `bias`.
template <Form kForm>
float FactorOf(const Runs& runs, int64_t i, float& bias) {
  const float weight = runs.weights == nullptr ? 1 : runs.weights[i];
  if constexpr (HeadBytes(kForm) == 0) return weight;
  bias += weight * Load<float>(runs.rows[i] + sizeof(float));
  return weight * Load<float>(runs.rows[i]);
}

// Prefetches the start of a row, and `bytes` of its codes from `first`.
template <Form kForm>
void PrefetchCodes(const Runs& runs, int64_t i, int64_t first, int64_t bytes) {
  const char* const codes = runs.rows[i] + HeadBytes(kForm) + first;
  Prefetch(runs.rows[i] - (runs.tags == nullptr ? 0 : sizeof(uint64_t)));
  for (int64_t at = 0; at < bytes; at += 64) Prefetch(codes + at);
  Prefetch(codes + bytes - 1);
}

struct Run {
  int64_t begin;
  int64_t end;
  int64_t last;  // Of all the runs' rows.
};

template <Form kForm>
void SumRun(Portable isa, const Runs& runs, Run run, int64_t dim, float* __restrict out,
            int64_t first_column = 0) {
  if (!runs.continues) std::fill(out + first_column, out + dim, 0.0f);
  const int64_t reach = std::min<int64_t>(256, dim * BitsOf(kForm) / 8);
  float bias = 0;
  for (int64_t i = run.begin; i < run.end; ++i) {
    PrefetchCodes<kForm>(runs, std::min(i + RowsAhead(kForm), run.last), 0, reach);
    if (IsSkipped(runs, i)) continue;
    const float factor = FactorOf<kForm>(runs, i, bias);
    const char* const codes = runs.rows[i] + HeadBytes(kForm);
    for (int64_t j = first_column; j < dim; ++j) out[j] += factor * Decode<kForm>(isa, codes, j);
  }
  if constexpr (HeadBytes(kForm) > 0) {
    for (int64_t j = first_column; j < dim; ++j) out[j] += bias;
  }
}

#if TFOPS_HAS_AVX2

constexpr int64_t kLanes = 8;

template <Form kForm>
TFOPS_AVX2 inline __m256 Decode(Avx2, const char* codes) {
  const auto* const half = reinterpret_cast<const __m128i*>(codes);
  if constexpr (kForm == Form::kFloat32) {
    return _mm256_loadu_ps(reinterpret_cast<const float*>(codes));
  } else if constexpr (kForm == Form::kFloat16) {
    return _mm256_cvtph_ps(_mm_loadu_si128(half));
  } else if constexpr (kForm == Form::kBFloat16) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(half)), 16));
  } else if constexpr (kForm == Form::kInt8) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(half)));
  } else {
    const __m256i to_top = _mm256_setr_epi32(28, 24, 20, 16, 12, 8, 4, 0);
    const __m256i tops = _mm256_sllv_epi32(_mm256_set1_epi32(Load<int32_t>(codes)), to_top);
    return _mm256_cvtepi32_ps(_mm256_srai_epi32(tops, 28));
  }
}

// Sums kVectors * kLanes columns in registers. They start from `out + column`, and go to `to`.
template <Form kForm, int kVectors>
TFOPS_AVX2 inline void SumColumns(const Runs& runs, Run run, int64_t column, const float* out,
                                  float* to) {
  constexpr int64_t kVectorBytes = kLanes * BitsOf(kForm) / 8;
  const int64_t first = column * BitsOf(kForm) / 8;
  __m256 sums[kVectors];
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) {
    sums[v] = runs.continues ? _mm256_loadu_ps(out + column + v * kLanes) : _mm256_setzero_ps();
  }
  float bias = 0;
  for (int64_t i = run.begin; i < run.end; ++i) {
    PrefetchCodes<kForm>(runs, std::min(i + RowsAhead(kForm), run.last), first,
                         kVectors * kVectorBytes);
    if (IsSkipped(runs, i)) continue;
    const __m256 factor = _mm256_set1_ps(FactorOf<kForm>(runs, i, bias));
    const char* const codes = runs.rows[i] + HeadBytes(kForm) + first;
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      sums[v] += factor * Decode<kForm>(Avx2{}, codes + v * kVectorBytes);
    }
  }
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) {
    if constexpr (HeadBytes(kForm) > 0) sums[v] += _mm256_set1_ps(bias);
    _mm256_storeu_ps(to + v * kLanes, sums[v]);
  }
}

template <Form kForm>
TFOPS_AVX2 inline void SumRun(Avx2, const Runs& runs, Run run, int64_t dim, float* out) {
  // A vector must start on a byte, so an odd last int4 is left to the portable loop.
  const int64_t width = dim < kLanes ? 0 : dim - (kForm == Form::kInt4 ? dim % 2 : 0);
  if (width < dim) SumRun<kForm>(Portable{}, runs, run, dim, out, width);

  // The last vector overlaps the one before, so it is stored only once that has been read.
  float tail[kLanes];
  if (width % kLanes != 0) SumColumns<kForm, 1>(runs, run, width - kLanes, out, tail);
  int64_t column = 0;
  for (; column + 8 * kLanes <= width; column += 8 * kLanes) {
    SumColumns<kForm, 8>(runs, run, column, out, out + column);
  }
  if (width & 4 * kLanes) {
    SumColumns<kForm, 4>(runs, run, column, out, out + column);
    column += 4 * kLanes;
  }
  if (width & 2 * kLanes) {
    SumColumns<kForm, 2>(runs, run, column, out, out + column);
    column += 2 * kLanes;
  }
  if (width & kLanes) SumColumns<kForm, 1>(runs, run, column, out, out + column);
  if (width % kLanes != 0) std::copy_n(tail, kLanes, out + width - kLanes);
}

#endif

template <Form kForm>
void SumRunsOf(int64_t dim, const Runs& given, float* out) {
  WithBestIsa([&given, dim, out](auto isa) {
    const Runs runs = given;  // A copy, which the stores cannot alias.
    const int64_t start = runs.splits[0], total = runs.splits[runs.count] - start;
    const int64_t reach = std::min<int64_t>(512, dim * BitsOf(kForm) / 8);
    for (int64_t i = 0; i < std::min(total, RowsAhead(kForm)); ++i) {
      PrefetchCodes<kForm>(runs, i, 0, reach);
    }
    for (int64_t r = 0; r < runs.count; ++r) {
      const Run run = {runs.splits[r] - start, runs.splits[r + 1] - start, total - 1};
      SumRun<kForm>(isa, runs, run, dim, out + r * dim);
    }
  });
}

}  // namespace

int64_t RowBytes(Form form, int64_t dim) { return HeadBytes(form) + (dim * BitsOf(form) + 7) / 8; }

void SumRuns(Form form, int64_t dim, const Runs& runs, float* out) noexcept {
  constexpr void (*kByForm[])(int64_t, const Runs&, float*) = {
      SumRunsOf<Form::kFloat32>, SumRunsOf<Form::kFloat16>, SumRunsOf<Form::kBFloat16>,
      SumRunsOf<Form::kInt8>, SumRunsOf<Form::kInt4>};
  kByForm[static_cast<int>(form)](dim, runs, out);
}

}  // namespace tfops
