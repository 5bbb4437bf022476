// Keys to bucket numbers, for the hash ops and for the keys that a vocabulary lacks.
#pragma once

#include <cstdint>

#include "base/tensor.h"

namespace tfops {

// The hashes take an integer as its decimal text. kRemainder is for integers only, and floors.
enum class BucketRule : int { kFingerprint, kMurmur, kSipHash, kRemainder };

// `count` buckets, numbered from `first`. The key is SipHash's.
struct Buckets {
  BucketRule rule;
  int64_t first;
  int64_t count;
  uint64_t key0;
  uint64_t key1;
};

// `strings` is the op's argument of that name.
Tensor HashToBuckets(const char* argument, const Tensor& strings, const Buckets& buckets);

// Replaces each -1 in `ids` with its key's bucket. With no buckets, a -1 is InvalidArgument.
void BucketUnknownKeys(const Tensor& keys, const Buckets& buckets, Tensor& ids);

}  // namespace tfops
