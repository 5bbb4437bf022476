// The HashIndex that suits a key dtype, fed with tensors of that dtype.
//
// Threads   As hash_index.h.
#pragma once

#include <algorithm>
#include <cstdint>
#include <variant>

#include "base/tensor.h"
#include "lookup/hash_index.h"

namespace tfops {

class KeyIndex {
 public:
  // The other arguments are those of a HashIndex constructor.
  template <class... Arguments>
  explicit KeyIndex(DType dtype, const Arguments&... arguments)
      : index_(dtype == DType::kString ? Variant(std::in_place_index<1>, arguments...)
                                       : Variant(std::in_place_index<0>, arguments...)) {}

  int64_t size() const {
    return std::visit([](const auto& index) { return index.size(); }, index_);
  }

  IndexImage image() const {
    return std::visit([](const auto& index) { return index.image(); }, index_);
  }

  // Calls visit(key, payload) for every entry; the key is an int64_t or a string_view.
  template <class Visit>
  void ForEach(Visit visit) const {
    std::visit([&](const auto& index) { index.ForEach(visit); }, index_);
  }

  // Calls use(first, count, payloads, found) for each block of keys in [begin, end).
  template <class Use>
  void FindBlocks(const Tensor& keys, int64_t begin, int64_t end, Use use) const {
    uint64_t payloads[kFindBlock];
    bool found[kFindBlock];
    for (int64_t first = begin; first < end; first += kFindBlock) {
      const int count = static_cast<int>(std::min<int64_t>(kFindBlock, end - first));
      FindBlock(keys, first, count, payloads, found);
      use(first, count, payloads, found);
    }
  }

  // Calls body(index, view) with the HashIndex, and the keys as it takes them.
  template <class Body>
  void Change(const Tensor& keys, Body body) {
    Open(index_, keys, body);
  }

 private:
  using Variant = std::variant<HashIndex<IntegerCodec>, HashIndex<StringCodec>>;

  template <class Index, class Body>
  static void Open(Index& index, const Tensor& keys, Body body) {
    if (auto* strings = std::get_if<1>(&index)) return body(*strings, keys.strings());
    WithIntegers(keys, [&](auto* data) { body(std::get<0>(index), data); });
  }

  void FindBlock(const Tensor& keys, int64_t first, int count, uint64_t* payloads,
                 bool* found) const;

  Variant index_;
};

}  // namespace tfops
