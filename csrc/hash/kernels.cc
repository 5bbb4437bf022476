// The kernels of the hash ops.
#include "hash/buckets.h"
#include "kernel/arguments.h"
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

// Takes the keys, and perhaps their ids and the number of the first bucket.
Kernel ToBuckets(const Attributes& attributes) {
  const Shape& key = attributes.Ints("key");
  const Buckets from_zero{static_cast<BucketRule>(attributes.Int("rule")), 0,
                          attributes.Int("num_buckets"), static_cast<uint64_t>(key[0]),
                          static_cast<uint64_t>(key[1])};
  return [from_zero](Inputs in, Outputs out) {
    const Tensor& keys = in[0];
    Buckets buckets = from_zero;
    if (in.size() == 1) {
      out[0] = Tensor::Allocate(DType::kInt64, keys.shape());
      std::fill_n(out[0].mutable_data<int64_t>(), keys.size(), -1);
    } else {
      if (in[1].shape() != keys.shape()) FailArgument("there must be an id for each key");
      buckets.first = ReadScalar("first", in[2]);
      out[0] = in[1].Copy();
    }
    BucketUnknownKeys(keys, buckets, out[0]);
  };
}

const KernelEntry kKernels[] = {
    {"_ToBuckets", ToBuckets},
    {"StringToHashBucket", Murmur},
    {"StringToHashBucketFast", Fingerprint},
    {"StringToHashBucketStrong", SipHash},
};

}  // namespace
}  // namespace tfops
