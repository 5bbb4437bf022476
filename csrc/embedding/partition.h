// Splits a batch of keys between shards.
#pragma once

#include <cstdint>
#include <vector>

#include "arrays/grouping.h"
#include "base/tensor.h"

namespace tfops {

struct Partition {
  Groups groups;
  Tensor last_uses;             // For each of groups.keys, its last position in the batch.
  std::vector<int64_t> bounds;  // Shard s has groups.keys[bounds[s]:bounds[s + 1]].
};

// Shard s owns the s-th of `shards` equal ranges of digests. Within a shard the keys come in the
// order of their last use, so that it sees the same recency as one table would.
//
// Unless `exactly_once`, a repeated key may also be listed for its earlier uses. That does
// not change what a lookup finds or leaves, and takes a fraction of the time.
Partition PartitionKeys(const Tensor& keys, int64_t shards, bool exactly_once);

}  // namespace tfops
