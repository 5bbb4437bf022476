// The kernels of the hash ops.
#include "hash/buckets.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

Kernel Hashing(const char* argument, BucketRule rule, const Attributes& attributes) {
  Buckets buckets{rule, 0, attributes.Int("num_buckets"), 0, 0};
  if (rule == BucketRule::kSipHash) {
    buckets.key0 = attributes.Ints("key")[0];
    buckets.key1 = attributes.Ints("key")[1];
  }
  return [=](Inputs in, Outputs out) { out[0] = HashToBuckets(argument, in[0], buckets); };
}

Kernel Murmur(const Attributes& attributes) {
  return Hashing("string_tensor", BucketRule::kMurmur, attributes);
}

Kernel Fingerprint(const Attributes& attributes) {
  return Hashing("input", BucketRule::kFingerprint, attributes);
}

Kernel SipHash(const Attributes& attributes) {
  return Hashing("input", BucketRule::kSipHash, attributes);
}

const KernelEntry kKernels[] = {
    {"StringToHashBucket", Murmur},
    {"StringToHashBucketFast", Fingerprint},
    {"StringToHashBucketStrong", SipHash},
};

}  // namespace
}  // namespace tfops
