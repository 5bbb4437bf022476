// Fills the empty buckets of a large index at once, without a cache miss for each key.
//
// The buckets are cut into regions that fit in cache. One pass sorts the pairs by region, and parks
// them in that region's own memory, so it needs no more. A second takes each region's pairs out
// again and puts them in their slots.
//
// Threads   Both passes are shared with the pool. The slots do not depend on the thread count.
// Failure   If it throws, or returns nothing, the buckets hold anything.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/tensor.h"
#include "lookup/bucket_array.h"
#include "lookup/key_codec.h"

namespace tfops {

struct BulkFill {
  int64_t added = 0;
  std::vector<uint32_t>
      left;  // The positions of keys that are still to be added, such as long ones.
};

// Whether FillBuckets takes these keys, and is quicker than adding them in order.
bool SuitsBulkFill(const Tensor& keys);

// `values` has a scalar of at most 8 bytes for each key, which becomes its payload. The buckets
// have room for all the keys. Returns nothing if a key repeats with another payload, or with NaN.
template <class Codec, class Keys>
std::optional<BulkFill> FillBuckets(const BucketArray<Codec>& array, Keys keys,
                                    const Tensor& values);

}  // namespace tfops
