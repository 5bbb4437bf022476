// Owns the buckets of an index, and moves the keys when their number changes.
//
// Growth    Homes keep the order of the hashes, so more buckets only ever move a key up. A large
//           array therefore grows in place, from the top down, and a few keys at a time:
//
//             | keys at their old homes |      empty      | keys at their new homes |
//             0                      unmoved                                      count
//
//           Between any two steps this is one valid array, in which the hash says which of the two
//           homes a key has (bucket_array.h). So no call has to wait for the whole move.
// Threads   As hash_index.h. A step is shared with the pool, and leaves every key in the same slot
//           whatever the thread count.
// Failure   If Resize throws, every key can still be found.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/memory.h"
#include "lookup/bucket_array.h"
#include "lookup/key_codec.h"

namespace tfops {

template <class Codec>
class BucketStore {
 public:
  using Line = Bucket<Codec::kWords>;

  // Has no buckets until Resize.
  explicit BucketStore(const Codec& codec) : array_{codec} {}

  // Reads the image() of another store in place.
  BucketStore(const Codec& codec, std::string_view image);

  const BucketArray<Codec>& array() const { return array_; }

  // Only for a store that has never grown with keys in it.
  std::string_view image() const { return {pages_.data(), pages_.size()}; }

  // Gives the store, which holds `entries` keys, `count` buckets.
  void Resize(size_t count, int64_t entries);

  // Comes before `keys` are added, and moves a few dozen of the old ones for each.
  void KeepGrowing(int64_t keys) noexcept {
    if (unmoved_ > 0) MoveShareOf(keys);
  }

  void Clear() {
    std::memset(pages_.data(), 0, pages_.size());
    SetUnmoved(0);
  }

 private:
  void Rebuild(size_t count, int64_t entries);
  void StartGrowing(size_t count);
  void MoveShareOf(int64_t keys) noexcept;
  void MoveDownTo(size_t goal);
  void MoveStep(size_t goal);
  void SetUnmoved(size_t buckets);

  Pages pages_;
  BucketArray<Codec> array_;
  size_t unmoved_ = 0;  // Keys whose old home is below this bucket have not moved yet.
};

extern template class BucketStore<IntegerCodec>;
extern template class BucketStore<StringCodec>;

}  // namespace tfops
