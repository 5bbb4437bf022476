#include "embedding/grouping.h"

#include <optional>

#include "base/error.h"
#include "base/gather.h"
#include "base/host.h"
#include "lookup/hash_index.h"

namespace tfops {
namespace {

constexpr int kWidestKeptCount = 17;  // Bits.

// Numbers the distinct keys from 0, and returns how many there are.
template <class Codec, class Keys>
int64_t NumberKeys(const Keys& keys, int64_t count, int64_t* places, int64_t* firsts) {
  // A new index for each batch would cost more in page faults than in probes. One is kept for
  // each power of two, so that a small batch does not pay for clearing a large one.
  static thread_local std::optional<HashIndex<Codec>> kept[kWidestKeptCount + 1];
  std::optional<HashIndex<Codec>> own;
  const int width = BitWidth(count);
  const bool is_kept = width <= kWidestKeptCount;
  auto& index = is_kept ? kept[width] : own;
  if (index && index->capacity() >= count) {
    index->Clear();
  } else {
    index.emplace().Resize(is_kept ? int64_t{1} << width : count + count / 8, Codec::kMaxLoad);
  }
  index->ReserveLongKeys(keys, count);
  int64_t distinct = 0;
  index->Upsert(keys, count, count, [&](int64_t i, uint64_t& place, bool is_new) {
    firsts[distinct] = i;
    places[i] = place = Select(is_new, distinct, place);
    distinct += is_new;
  });
  return distinct;
}

int64_t NumberKeys(const Tensor& keys, int64_t* places, int64_t* firsts) {
  if (keys.dtype() == DType::kString) {
    return NumberKeys<StringCodec>(keys.strings(), keys.size(), places, firsts);
  }
  return WithIntegers(keys, [&](auto* data) {
    return NumberKeys<IntegerCodec>(data, keys.size(), places, firsts);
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
  if (keys.dtype() == DType::kString) {
    return GatherRows(keys.View({keys.size()}), positions, count, nullptr);
  }
  Tensor picked = Tensor::Allocate(keys.dtype(), {count});
  WithIntegers(keys, [&](auto* data) {
    auto* const out = picked.mutable_data<std::decay_t<decltype(*data)>>();
    for (int64_t i = 0; i < count; ++i) out[i] = data[positions[i]];
  });
  return picked;
}

Groups GroupKeys(const Tensor& keys) {
  const KernelScope scope;
  CheckKeyDType(keys);
  ReleaseHostFor(keys.size());
  Tensor places = Tensor::Allocate(DType::kInt64, keys.shape());
  const Scratch<int64_t> firsts(keys.size());
  const int64_t distinct = NumberKeys(keys, places.mutable_data<int64_t>(), firsts.data());
  return {PickKeys(keys, firsts.data(), distinct), std::move(places)};
}

}  // namespace tfops
