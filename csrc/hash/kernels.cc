// The kernels of the hash ops and of AsString.
#include "base/error.h"
#include "hash/as_string.h"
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

Kernel AsString(const Attributes& attributes) {
  const int64_t precision = attributes.Int("precision"), width = attributes.Int("width");
  const bool scientific = attributes.Bool("scientific"), shortest = attributes.Bool("shortest");
  return [=, fill = attributes.Bytes("fill")](Inputs in, Outputs out) {
    out[0] = IntegersAsStrings(in[0], width, fill);
    if (precision >= 0 || scientific || shortest) {
      FailArgument("`precision`, `scientific` and `shortest` do not apply to ",
                   NameOf(in[0].dtype()), ", but are ", precision, ", ",
                   scientific ? "True" : "False", " and ", shortest ? "True" : "False");
    }
  };
}

const KernelEntry kKernels[] = {
    {"StringToHashBucket", Murmur},
    {"StringToHashBucketFast", Fingerprint},
    {"StringToHashBucketStrong", SipHash},
    {"AsString", AsString},
};

}  // namespace
}  // namespace tfops
