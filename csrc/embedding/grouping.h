// Finds the equal keys of a batch, and the shard that each belongs to.
#pragma once

#include <cstdint>
#include <vector>

#include "base/tensor.h"

namespace tfops {

// The listed elements of `keys`, as a vector.
Tensor PickKeys(const Tensor& keys, const int64_t* positions, int64_t count);

struct Groups {
  Tensor keys;    // A vector with each key once.
  Tensor places;  // int64, shaped like the batch: where each of its keys is in `keys`.
};

// The keys come in the order of their first use.
Groups GroupKeys(const Tensor& keys);

struct Partition {
  Groups groups;
  Tensor last_uses;             // For each of groups.keys, its last position in the batch.
  std::vector<int64_t> bounds;  // Shard s has groups.keys[bounds[s]:bounds[s + 1]].
};

// Shard s owns the s-th of `shards` equal ranges of digests. Within a shard the keys come in the
// order of their last use, so that it sees the same recency as one table would.
Partition PartitionKeys(const Tensor& keys, int64_t shards);

}  // namespace tfops
