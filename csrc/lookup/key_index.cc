#include "lookup/key_index.h"

namespace tfops {

void KeyIndex::FindBlock(const Tensor& keys, int64_t first, int count, uint64_t* payloads,
                         bool* found) const {
  Open(index_, keys, [&](const auto& index, const auto& view) {
    index.Find(view, first, count, payloads, found);
  });
}

}  // namespace tfops
