#include "hash/buckets.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/host.h"
#include "base/thread_pool.h"
#include "hash/fingerprint.h"
#include "hash/murmur.h"
#include "hash/siphash.h"

namespace tfops {
namespace {

constexpr int64_t kKeysPerTask = 8192;
constexpr int kBlock = 512;

int64_t BucketOf(std::string_view text, const Buckets& buckets) {
  if (TFOPS_UNLIKELY(buckets.count == 0)) {
    FailArgument("the key ", Quote(text), " is unknown, and there is no index for unknown keys");
  }
  const uint64_t hash = buckets.rule == BucketRule::kMurmur ? MurmurHash64(text)
                        : buckets.rule == BucketRule::kSipHash
                            ? SipHash24(text, buckets.key0, buckets.key1)
                            : Fingerprint64(text);
  return buckets.first + hash % buckets.count;
}

int64_t BucketOf(int64_t key, const Buckets& buckets) {
  if (buckets.rule == BucketRule::kRemainder && buckets.count > 0) {
    const int64_t remainder = key % buckets.count;
    return buckets.first + remainder + (remainder < 0 ? buckets.count : 0);
  }
  char digits[20];
  const char* const end = std::to_chars(digits, digits + sizeof digits, key).ptr;
  return BucketOf(std::string_view(digits, end - digits), buckets);
}

}  // namespace

Tensor HashToBuckets(const char* argument, const Tensor& strings, const Buckets& buckets) {
  const KernelScope scope;
  if (strings.dtype() != DType::kString) {
    FailArgument("`", argument, "` must be string, but is ", NameOf(strings.dtype()));
  }
  ReleaseHostFor(strings.size());
  Tensor result = Tensor::Allocate(DType::kInt64, strings.shape());
  ParallelRanges(strings.size(), kKeysPerTask,
                 [texts = strings.strings(), buckets, out = result.mutable_data<int64_t>()](
                     int64_t begin, int64_t end) {
                   for (int64_t i = begin; i < end; ++i) out[i] = BucketOf(texts[i], buckets);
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
        for (int k = 0; k < count; ++k) out[unknown[k]] = BucketOf(view[unknown[k]], buckets);
      }
    });
  };
  keys.dtype() == DType::kString ? fill(keys.strings()) : WithIntegers(keys, fill);
}

}  // namespace tfops
