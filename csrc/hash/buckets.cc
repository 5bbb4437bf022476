#include "hash/buckets.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/host.h"
#include "base/thread_pool.h"
#include "hash/fingerprint.h"
#include "hash/modulus.h"
#include "hash/murmur.h"
#include "hash/siphash.h"
#include "lookup/table.h"

namespace tfops {
namespace {

constexpr int64_t kKeysPerTask = 8192;
constexpr int kBlock = 512;

// Numbers the buckets.
class Placer {
 public:
  explicit Placer(const Buckets& buckets)
      : buckets_(buckets), modulus_(std::max<int64_t>(buckets.count, 1)) {}

  int64_t operator()(const Strings& texts, int64_t i) const { return Place(Hash(texts[i])); }

  void PlaceAll(const Strings& texts, int64_t first, int64_t count, int64_t* __restrict out) const {
    auto* const hashes = reinterpret_cast<uint64_t*>(out);
    if (buckets_.rule == BucketRule::kFingerprint) {
      FingerprintEach(texts, first, count, hashes);
    } else {
      for (int64_t i = 0; i < count; ++i) hashes[i] = Hash(texts[first + i]);
    }
    for (int64_t i = 0; i < count; ++i) out[i] = Place(hashes[i]);
  }

  template <class Integer>
  int64_t operator()(const Integer* keys, int64_t i) const {
    if (buckets_.rule == BucketRule::kRemainder) {
      const int64_t remainder = keys[i] % buckets_.count;
      return buckets_.first + remainder + (remainder < 0 ? buckets_.count : 0);
    }
    char digits[20];
    const char* const end = std::to_chars(digits, digits + sizeof digits, keys[i]).ptr;
    return Place(Hash(std::string_view(digits, end - digits)));
  }

 private:
  uint64_t Hash(std::string_view text) const {
    if (buckets_.rule == BucketRule::kMurmur) return MurmurHash64(text);
    if (buckets_.rule == BucketRule::kSipHash) return SipHash24(text, buckets_.key0, buckets_.key1);
    return Fingerprint64(text);
  }

  int64_t Place(uint64_t hash) const { return buckets_.first + modulus_.Of(hash); }

  const Buckets buckets_;
  const Modulus modulus_;
};

}  // namespace

Tensor HashToBuckets(const char* argument, const Tensor& strings, const Buckets& buckets) {
  const KernelScope scope;
  if (strings.dtype() != DType::kString) {
    FailArgument("`", argument, "` must be string, but is ", NameOf(strings.dtype()));
  }
  ReleaseHostFor(strings.size());
  Tensor result = Tensor::Allocate(DType::kInt64, strings.shape());
  ParallelRanges(strings.size(), kKeysPerTask, [&](int64_t begin, int64_t end) {
    Placer(buckets).PlaceAll(strings.strings(), begin, end - begin,
                             result.mutable_data<int64_t>() + begin);
  });
  return result;
}

void BucketUnknownKeys(const Tensor& keys, const Buckets& buckets, Tensor& ids) {
  const KernelScope scope;
  if (ids.dtype() != DType::kInt64 || ids.size() != keys.size()) {
    FailArgument("a vocabulary must map each key to one int64");
  }
  int64_t last;
  if (__builtin_add_overflow(buckets.first, buckets.count - 1, &last)) {
    FailArgument(buckets.count, " buckets after ", buckets.first, " ids overflow int64");
  }
  ReleaseHostFor(keys.size());
  int64_t* const out = ids.mutable_data<int64_t>();
  const Placer place(buckets);
  const auto fill = [&](const auto& view) {
    ParallelRanges(keys.size(), kKeysPerTask, [&](int64_t begin, int64_t end) {
      // Listing the unknown keys first avoids a branch that no predictor can learn.
      int64_t unknown[kBlock];
      for (int64_t first = begin; first < end; first += kBlock) {
        int count = 0;
        for (int64_t i = first, stop = std::min(end, first + kBlock); i < stop; ++i) {
          unknown[count] = i;
          count += out[i] == -1;
        }
        if (count > 0 && buckets.count == 0) {
          FailArgument("the key ", DescribeKey(keys, unknown[0]),
                       " is unknown, and there is no index for unknown keys");
        }
        for (int k = 0; k < count; ++k) out[unknown[k]] = place(view, unknown[k]);
      }
    });
  };
  keys.dtype() == DType::kString ? fill(keys.strings()) : WithIntegers(keys, fill);
}

}  // namespace tfops
