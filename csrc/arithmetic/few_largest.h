// Finds the few largest floats of a row without sorting, and with hardly a branch on the elements.
//
// Element i belongs to lane i % lanes. The k-th largest of the lanes' maxima is a bar that at least
// k elements reach, and usually few more. Each of those is ranked by counting the ones that beat
// it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "arithmetic/row_folds.h"
#include "base/cpu.h"

namespace tfops {

// Writes the places of the `k` largest, in order. Returns false if it cannot, as when `k` is large
// or many elements are equal.
inline bool FindFewLargest(Portable, const float*, int64_t, int64_t, int64_t*) { return false; }

#if TFOPS_HAS_AVX2
// ranks[i] is how many keys are larger than key i, or are equal and earlier. Both arrays have room
// for `count` rounded up to 16.
TFOPS_AVX2 inline void RankKeys(const float* keys, int count, int32_t* ranks) {
  for (int first = 0; first < count; first += 16) {
    const __m256 ours[] = {_mm256_loadu_ps(keys + first), _mm256_loadu_ps(keys + first + 8)};
    __m256i sums[2] = {};
    __m256i ahead =
        _mm256_add_epi32(_mm256_set1_epi32(first), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    for (int other = 0; other < count; ++other) {
      const __m256 key = _mm256_set1_ps(keys[other]);
      for (int half = 0; half < 2; ++half) {
        const __m256 is_earlier =
            _mm256_castsi256_ps(_mm256_cmpgt_epi32(ahead, _mm256_set1_epi32(-8 * half)));
        const __m256 wins_tie =
            _mm256_and_ps(_mm256_cmp_ps(key, ours[half], _CMP_EQ_OQ), is_earlier);
        const __m256 beats = _mm256_or_ps(_mm256_cmp_ps(key, ours[half], _CMP_GT_OQ), wins_tie);
        sums[half] = _mm256_sub_epi32(sums[half], _mm256_castps_si256(beats));
      }
      ahead = _mm256_sub_epi32(ahead, _mm256_set1_epi32(1));
    }
    for (int half = 0; half < 2; ++half) {
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(ranks + first + 8 * half), sums[half]);
    }
  }
}

// The k-th largest of `count` numbers, a multiple of 32: the least that under k others exceed.
TFOPS_AVX2 inline float KthLargest(const float* numbers, int count, int k) {
  __m256 least = _mm256_set1_ps(Highest<float>());
  for (int first = 0; first < count; first += 32) {
    __m256i above[4] = {};
    for (int other = 0; other < count; ++other) {
      for (int v = 0; v < 4; ++v) {
        const __m256 ours = _mm256_loadu_ps(numbers + first + 8 * v);
        const __m256 is_above = _mm256_cmp_ps(_mm256_set1_ps(numbers[other]), ours, _CMP_GT_OQ);
        above[v] = _mm256_sub_epi32(above[v], _mm256_castps_si256(is_above));
      }
    }
    for (int v = 0; v < 4; ++v) {
      const __m256 is_top = _mm256_castsi256_ps(_mm256_cmpgt_epi32(_mm256_set1_epi32(k), above[v]));
      const __m256 lower = _mm256_min_ps(least, _mm256_loadu_ps(numbers + first + 8 * v));
      least = _mm256_blendv_ps(least, lower, is_top);
    }
  }
  float bar = least[0];
  for (int lane = 1; lane < 8; ++lane) bar = std::min(bar, least[lane]);
  return bar;
}

// One bit for each of 32 elements.
TFOPS_AVX2 inline uint32_t Reaching(const float* x, float bar) {
  uint32_t bits = 0;
  for (int v = 0; v < 4; ++v) {
    const __m256 reach = _mm256_cmp_ps(_mm256_loadu_ps(x + 8 * v), _mm256_set1_ps(bar), _CMP_GE_OQ);
    bits |= static_cast<uint32_t>(_mm256_movemask_ps(reach)) << 8 * v;
  }
  return bits;
}

TFOPS_AVX2 inline bool FindFewLargest(Avx2, const float* row, int64_t length, int64_t k,
                                      int64_t* places) {
  constexpr int kGroup = 32, kMostLanes = 256;
  const int64_t lanes = (2 * k + kGroup - 1) / kGroup * kGroup;
  if (lanes > std::min<int64_t>(length, kMostLanes)) return false;

  float keys[kMostLanes + 16];
  std::fill_n(keys, lanes, Lowest<float>());
  // A stretch of the row stays in the first cache while each group of lanes goes through it.
  const int64_t whole = length / lanes * lanes, stretch = 16 * lanes;
  for (int64_t begin = 0; begin < whole; begin += stretch) {
    for (int64_t lane = 0; lane < lanes; lane += kGroup) {
      __m256 maxima[4];
      for (int v = 0; v < 4; ++v) maxima[v] = _mm256_loadu_ps(keys + lane + 8 * v);
      for (int64_t i = begin + lane; i < std::min(whole, begin + stretch); i += lanes) {
        // If the first is NaN, the instruction gives the second.
        for (int v = 0; v < 4; ++v)
          maxima[v] = _mm256_max_ps(_mm256_loadu_ps(row + i + 8 * v), maxima[v]);
      }
      for (int v = 0; v < 4; ++v) _mm256_storeu_ps(keys + lane + 8 * v, maxima[v]);
    }
  }
  const float bar = KthLargest(keys, lanes, k);

  // The groups in which some elements reach the bar. The last group may overlap its neighbour.
  uint32_t starts[kMostLanes + 1], masks[kMostLanes + 1];
  int groups = 0, count = 0;
  for (int64_t next = 0; next < length; next += kGroup) {
    const int64_t start = std::min(next, length - kGroup);
    const uint32_t mask = Reaching(row + start, bar) >> (next - start);
    starts[groups] = next;
    masks[groups] = mask;
    groups += mask != 0;
    count += __builtin_popcount(mask);
    if (count > kMostLanes) return false;
  }
  if (count < k) return false;

  uint32_t found[kMostLanes];
  for (int i = 0, group = 0; i < count; ++i) {
    const uint32_t mask = masks[group];
    found[i] = starts[group] + __builtin_ctz(mask);
    keys[i] = row[found[i]];
    group += (masks[group] = mask & (mask - 1)) == 0;
  }
  std::fill_n(keys + count, 16, 0);
  int32_t ranks[kMostLanes];
  RankKeys(keys, count, ranks);
  // Ranks can repeat if another thread writes NaN to the row, so every place is set first.
  std::fill_n(places, k, 0);
  int64_t beaten;
  for (int i = 0; i < count; ++i) *(ranks[i] < k ? places + ranks[i] : &beaten) = found[i];
  return true;
}
#endif

}  // namespace tfops
