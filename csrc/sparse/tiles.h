// Adds rows in registers. The order is TensorFlow's, so that floats get the same bits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "base/bits.h"

namespace tfops {

inline constexpr int64_t kGroup = 8;            // Rows that are added in registers.
inline constexpr int64_t kRowsEarly = 16;       // How early a row is prefetched.
inline constexpr size_t kCacheBytes = 1 << 19;  // A smaller table needs no prefetching.

inline void PrefetchRow(const void* row, int64_t bytes) {
  bytes = std::min<int64_t>(bytes, 512);  // The CPU notices longer runs itself.
  const char* const first = static_cast<const char*>(row);
  for (int64_t offset = 0; offset < bytes; offset += 64) Prefetch(first + offset);
  Prefetch(first + bytes - 1);
}

// Consecutive elements of a row, held in `kCount` registers of `kBytes`.
template <class T, int kBytes, int kCount>
struct Tile {
  typedef T Vector __attribute__((vector_size(kBytes)));
  static constexpr int kLanes = kBytes / sizeof(T);
  static constexpr int64_t kWidth = kLanes * kCount;

  void Read(const T* from) {
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) std::memcpy(&vectors[i], from + i * kLanes, kBytes);
  }

  void Add(const T* from, T weight = 1) {
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) {
      Vector next;
      std::memcpy(&next, from + i * kLanes, kBytes);
      vectors[i] += next * weight;
    }
  }

  void Write(T* to) const {
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) std::memcpy(to + i * kLanes, &vectors[i], kBytes);
  }

  Vector vectors[kCount];
};

// Covers a row with calls of body(column, tile), each with the widest tile that still fits.
template <class T, class Body>
void ForTiles(int64_t width, const Body& body) {
  int64_t column = 0;
  const auto cover = [&](auto&& tile) {
    for (; column + tile.kWidth <= width; column += tile.kWidth) body(column, tile);
  };
  cover(Tile<T, 32, 8>{});
  if constexpr (std::is_same_v<T, float>) cover(Tile<T, 32, 4>{});  // Embeddings get more sizes.
  cover(Tile<T, 32, 2>{});
  cover(Tile<T, 16, 1>{});
  if constexpr (std::is_same_v<T, float>) cover(Tile<T, 8, 1>{});
  cover(Tile<T, sizeof(T), 1>{});
}

enum class SegmentCombiner { kSum, kMean, kSqrtN };

template <class T>
void Normalize(SegmentCombiner combiner, int64_t count, int64_t width, T* total) {
  const T divisor = combiner == SegmentCombiner::kMean ? count : std::sqrt(count);
  if (count <= kGroup + 1) {  // TensorFlow multiplies here, which rounds differently.
    for (int64_t j = 0; j < width; ++j) total[j] *= 1 / divisor;
  } else {
    for (int64_t j = 0; j < width; ++j) total[j] /= divisor;
  }
}

// Writes the combined rows [begin, end), of which there is at least one, to `total`.
// `fetch(first, count)` gives pointers to some of them. The first group has 2 to 9 rows, so that
// all others have 8.
template <class T, class Fetch>
void CombineRun(const Fetch& fetch, int64_t begin, int64_t end, int64_t width,
                SegmentCombiner combiner, T* total) {
  int64_t size = end - begin == 1 ? 1 : (end - begin - 2) % kGroup + 2;
  for (int64_t first = begin; first < end; first += size, size = kGroup) {
    const T* const* const rows = fetch(first, size);
    ForTiles<T>(width, [&](int64_t column, auto& sum) {
      sum.Read(rows[0] + column);
      for (int64_t i = 1; i < size; ++i) sum.Add(rows[i] + column);
      if (first > begin) sum.Add(total + column);
      sum.Write(total + column);
    });
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (combiner != SegmentCombiner::kSum) Normalize(combiner, end - begin, width, total);
  }
}

// Adds those rows to `total` one after another, each times `weight(i)`.
template <class T, class Fetch, class Weight>
void AddRun(const Fetch& fetch, int64_t begin, int64_t end, int64_t width, const Weight& weight,
            T* total) {
  for (int64_t first = begin; first < end; first += kGroup) {
    const int64_t size = std::min(kGroup, end - first);
    const T* const* const rows = fetch(first, size);
    ForTiles<T>(width, [&](int64_t column, auto& sum) {
      sum.Read(total + column);
      for (int64_t i = 0; i < size; ++i) sum.Add(rows[i] + column, weight(first + i));
      sum.Write(total + column);
    });
  }
}

}  // namespace tfops
