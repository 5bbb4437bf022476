#include "lookup/dense_layout.h"

#include <algorithm>

#include "base/gather.h"
#include "hash/murmur.h"

namespace tfops {
namespace {

uint64_t HashKey(const Tensor& keys, int64_t row) {
  const auto hash_element = [&](int64_t i) -> uint64_t {
    if (keys.dtype() == DType::kString) return MurmurHash64(keys.strings()[i]);
    return WithIntegers(keys, [&](auto* data) { return int64_t{data[i]}; });
  };
  const int64_t width = keys.shape()[1];
  if (width == 1) return hash_element(row);
  uint64_t hash = 0;
  for (int64_t column = 0; column < width; ++column) {
    hash ^= hash_element(row * width + column) + 0x9e3779b97f4a7800 + (hash << 10) + (hash >> 4);
  }
  return hash;
}

}  // namespace

Entries LayOutBuckets(const Entries& entries, const Tensor& empty_key, int64_t bucket_count) {
  const Scratch<int64_t> occupants(bucket_count);
  std::fill_n(occupants.data(), bucket_count, -1);
  // Keys with one home follow one path. Resuming it keeps keys such as multiples of 2^32 linear.
  const Pages step_counts(CheckedBytes(bucket_count, sizeof(uint64_t)));
  auto* const steps_taken = reinterpret_cast<uint64_t*>(step_counts.data());
  const uint64_t mask = bucket_count - 1;

  for (int64_t row = 0; row < entries.keys.shape()[0]; ++row) {
    const uint64_t home = HashKey(entries.keys, row) & mask;
    uint64_t& steps = steps_taken[home];
    auto bucket = static_cast<uint64_t>(home + __uint128_t{steps} * (steps + 1) / 2) & mask;
    while (occupants[bucket] >= 0) bucket = (bucket + ++steps) & mask;
    occupants[bucket] = row;
  }
  return {GatherRows(entries.keys, occupants.data(), bucket_count, &empty_key),
          GatherRows(entries.values, occupants.data(), bucket_count, nullptr)};
}

}  // namespace tfops
