#include "arrays/grouping.h"

#include <optional>

#include "arrays/gather.h"
#include "base/error.h"
#include "base/host.h"
#include "lookup/hash_index.h"

namespace tfops {
namespace {

constexpr int kWidestKeptCount = 17;  // Bits.
constexpr int64_t kChunk = 1 << 14;

// Numbers the distinct keys from 0, a chunk at a time.
template <class Codec>
class Numberer {
 public:
  Numberer(int64_t* places, int64_t* firsts) : places_(places), firsts_(firsts) {}

  // Returns how many keys are distinct. `keys_from(first)` gives the keys from there on.
  template <class KeysFrom>
  int64_t Number(int64_t count, KeysFrom keys_from) {
    if (BitWidth(count) <= kWidestKeptCount) {
      Add(KeptIndex(count), keys_from(0), 0, count);
      return distinct_;
    }
    HashIndex<Codec> index;
    int64_t recently_new = 0;
    for (int64_t first = 0; first < count; first += kChunk) {
      const int64_t left = count - first, chunk = std::min(kChunk, left), before = distinct_;
      if (index.capacity() < distinct_ + chunk) {
        // The index follows the distinct keys, unless nearly all of them seem to be.
        const int64_t room = 10 * recently_new > 9 * kChunk ? left : 3 * distinct_ + chunk;
        index.Resize(distinct_ + std::min(room, left) + count / 8 * (room >= left),
                     Codec::kMaxLoad);
      }
      Add(index, keys_from(first), first, chunk);
      recently_new = distinct_ - before;
    }
    return distinct_;
  }

 private:
  // A new index for each batch would cost more in page faults than in probes. One is kept for
  // each power of two, so that a small batch does not pay for clearing a large one.
  static HashIndex<Codec>& KeptIndex(int64_t count) {
    static thread_local std::optional<HashIndex<Codec>> kept[kWidestKeptCount + 1];
    auto& index = kept[BitWidth(count)];
    if (index && index->capacity() >= count) {
      index->Clear();
    } else {
      index.emplace().Resize(int64_t{1} << BitWidth(count), Codec::kMaxLoad);
    }
    return *index;
  }

  template <class Keys>
  void Add(HashIndex<Codec>& index, const Keys& keys, int64_t first, int64_t count) {
    int64_t distinct = distinct_;
    int64_t *const places = places_ + first, *const firsts = firsts_;
    index.ReserveLongKeys(keys, count);
    index.Upsert(keys, count, count, [&](int64_t i, uint64_t& place, bool is_new) {
      firsts[distinct] = first + i;
      places[i] = place = Select(is_new, distinct, place);
      distinct += is_new;
    });
    distinct_ = distinct;
  }

  int64_t* const places_;
  int64_t* const firsts_;
  int64_t distinct_ = 0;
};

int64_t CountDistinct(const Tensor& keys, int64_t* places, int64_t* firsts) {
  if (keys.dtype() == DType::kString) {
    return Numberer<StringCodec>(places, firsts).Number(keys.size(), [&](int64_t first) {
      return keys.View({keys.size() - first}, first).strings();
    });
  }
  return WithIntegers(keys, [&](auto* data) {
    return Numberer<IntegerCodec>(places, firsts).Number(keys.size(), [&](int64_t first) {
      return data + first;
    });
  });
}

}  // namespace

void CheckKeyDType(const Tensor& keys) {
  const DType dtype = keys.dtype();
  if (dtype != DType::kInt32 && dtype != DType::kInt64 && dtype != DType::kString) {
    FailArgument("`keys` must be int32, int64 or string, but is ", NameOf(dtype));
  }
}

Tensor PickKeys(const Tensor& keys, const int64_t* positions, int64_t count) {
  return Gather(keys.View({keys.size()}), Tensor::Borrow(DType::kInt64, {count}, positions), 0);
}

Numbering NumberKeys(const Tensor& keys) {
  const KernelScope scope;
  CheckKeyDType(keys);
  ReleaseHostFor(keys.size());
  Tensor places = Tensor::Allocate(DType::kInt64, keys.shape());
  Tensor firsts = Tensor::Allocate(DType::kInt64, {keys.size()});
  const int64_t distinct =
      CountDistinct(keys, places.mutable_data<int64_t>(), firsts.mutable_data<int64_t>());
  return {firsts.View({distinct}), std::move(places)};
}

Groups GroupKeys(const Tensor& keys) {
  const KernelScope scope;
  auto [firsts, places] = NumberKeys(keys);
  return {PickKeys(keys, firsts.data<int64_t>(), firsts.size()), std::move(places)};
}

}  // namespace tfops
