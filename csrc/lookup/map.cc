#include "lookup/map.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>

#include "base/host.h"
#include "base/thread_pool.h"
#include "lookup/add_rows.h"
#include "lookup/distinct_keys.h"
#include "lookup/key_writer.h"

namespace tfops {
namespace {

constexpr int64_t kKeysPerTask = 16 * kFindBlock;
constexpr double kFrozenLoad = 0.55;

// Growing by half, not doubling, keeps an int64 table under 30 bytes an entry at every large size.
constexpr double kGrowth = 1.5;

template <class Codec>
void GrowFor(HashIndex<Codec>& index, int64_t entries) {
  index.Resize(std::max(entries, static_cast<int64_t>(index.size() * kGrowth)), Codec::kMaxLoad);
}

// Room was made as if a batch's new keys were all different. Give it back if most were repeats.
template <class Codec>
void TrimAfterRepeats(HashIndex<Codec>& index, int64_t expected_size) noexcept {
  if (expected_size <= index.size() * kGrowth) return;
  try {
    index.Resize(index.size(), Codec::kMaxLoad / kGrowth);
  } catch (const std::exception&) {
    // The batch is in, and the larger index is as good.
  }
}

// Moving an entry costs more than removing one, so only a large map that is nearly empty moves.
bool IsWorthShrinking(int64_t size, int64_t peak_size, size_t value_bytes) {
  constexpr size_t kIndexBytesPerKey = 32, kLeastBytes = size_t{16} << 20;
  return size <= peak_size / 8 && peak_size * kIndexBytesPerKey + value_bytes >= kLeastBytes;
}

}  // namespace

Map::Map(DType key_dtype, DType value_dtype, const Shape& value_shape)
    : key_dtype_(key_dtype),
      value_shape_(value_shape),
      index_(key_dtype),
      values_(value_dtype, ElementCount(value_shape)) {}

Map::Map(DType key_dtype, DType value_dtype, const MapImage& image, int64_t size)
    : key_dtype_(key_dtype),
      index_(key_dtype, image.index, size),
      values_(value_dtype, 1, RecordHeap(image.values)) {}

Tensor Map::Find(const Tensor& keys, const Defaults& defaults, Shape result_shape,
                 bool* mask) const {
  const int64_t cost_per_key = 1 + values_.row_bytes() / 64;
  ReleaseHostFor(keys.size() * cost_per_key);
  if (values_.dtype() == DType::kString) {
    StringsBuilder result;
    const int64_t count = ElementCount(result_shape);
    result.Reserve(count, 8 * count);
    index_.FindBlocks(keys, 0, keys.size(),
                      [&](int64_t first, int count, auto* payloads, auto* found) {
                        values_.AppendRows(payloads, found, first, count, defaults, result);
                        if (mask != nullptr) std::copy_n(found, count, mask + first);
                      });
    return result.Finish(std::move(result_shape));
  }

  Tensor result = Tensor::Allocate(values_.dtype(), std::move(result_shape));
  char* const out = result.mutable_bytes();
  const int64_t grain = std::max<int64_t>(kKeysPerTask / cost_per_key, 64);
  ParallelRanges(keys.size(), grain, [&](int64_t begin, int64_t end) {
    index_.FindBlocks(keys, begin, end, [&](int64_t first, int count, auto* payloads, auto* found) {
      values_.CopyRows(payloads, found, first, count, defaults, out);
      if (mask != nullptr) std::copy_n(found, count, mask + first);
    });
  });
  return result;
}

int64_t Map::CountAbsent(const Tensor& keys) const {
  std::atomic<int64_t> absent{0};
  ParallelRanges(keys.size(), kKeysPerTask, [&](int64_t begin, int64_t end) {
    index_.FindBlocks(keys, begin, end, [&](int64_t, int count, auto*, const bool* found) {
      absent += std::count(found, found + count, false);
    });
  });
  return absent;
}

int64_t Map::BoundAbsent(const Tensor& keys) const {
  const int64_t sample = std::min<int64_t>(keys.size(), kFindBlock);
  const int64_t absent = CountAbsent(keys.View({sample}));
  if (sample == keys.size()) return absent;
  return 2 * absent > sample ? keys.size() : CountAbsent(keys);
}

int64_t Map::BoundNewKeys(const Tensor& keys, int64_t spare) const {
  if (keys.size() <= spare) return keys.size();
  const int64_t absent = BoundAbsent(keys);
  return absent <= spare ? absent : std::min(absent, BoundDistinctKeys(keys));
}

template <class Visit>
void Map::Upsert(const Tensor& keys, const Tensor& values, Visit visit) {
  const int64_t count = keys.size();
  ReleaseHostFor(count + values.size() / 16);
  index_.Change(keys, [&](auto& index, const auto& view) {
    const int64_t room = BoundNewKeys(keys, index.capacity() - index.size());
    const int64_t expected_size = index.size() + room;
    const bool grows = expected_size > index.capacity();
    values_.Reserve(values, count, room);
    index.ReserveLongKeys(view, count);
    if (grows) GrowFor(index, expected_size);

    if (values_.is_inline()) {
      index.UpsertInParallel(view, count, room, visit);
    } else {
      index.Upsert(view, count, room, visit);  // The heap serves one thread.
    }
    if (grows) TrimAfterRepeats(index, expected_size);
  });
}

void Map::Insert(const Tensor& keys, const Tensor& values) {
  Upsert(keys, values, [&](int64_t i, uint64_t& payload, bool is_new) {
    values_.Put(values, i, payload, is_new);
  });
}

void Map::Accumulate(const Tensor& keys, const Tensor& deltas) {
  const AddRow add = AdderFor(values_.dtype());
  const size_t bytes = values_.row_bytes();
  Upsert(keys, deltas, [&](int64_t i, uint64_t& payload, bool is_new) {
    if (is_new) return values_.Put(deltas, i, payload, true);
    add(values_.RowAt(payload), deltas.bytes() + i * bytes, bytes);
  });
}

std::optional<int64_t> Map::FillOnce(const Tensor& keys, const Tensor& values) {
  const int64_t count = keys.size();
  ReleaseHostFor(count);
  std::optional<int64_t> conflict;
  const auto put_once = [&](int64_t i, uint64_t& payload, bool is_new) {
    if (is_new) {
      values_.Put(values, i, payload, true);
    } else if (!conflict && !values_.Equals(payload, values, i)) {
      conflict = i;
    }
  };
  index_.Change(keys, [&](auto& index, const auto& view) {
    const int64_t room = BoundDistinctKeys(keys);
    values_.Reserve(values, count, room);
    index.ReserveLongKeys(view, count);
    index.Resize(room, kFrozenLoad);
    const bool in_bulk = room == count && values_.is_inline() && SuitsBulkFill(keys);
    if (!in_bulk) {
      index.Upsert(view, count, room, put_once);
    } else if (!index.FillInBulk(view, values, put_once) || conflict) {
      // Only a pass in order can tell which conflict is the first.
      conflict.reset();
      index.Clear();
      index.ReserveLongKeys(view, count);
      index.Upsert(view, count, room, put_once);
    }
    TrimAfterRepeats(index, room);
  });
  return conflict;
}

void Map::Remove(const Tensor& keys) {
  ReleaseHostFor(keys.size());
  peak_size_ = std::max(peak_size_, size());
  index_.Change(keys, [&](auto& index, const auto& view) {
    index.Erase(view, keys.size(), [&](uint64_t payload) { values_.Release(payload); });
  });
  if (IsWorthShrinking(size(), peak_size_, values_.image().size())) {
    Shrink();
    ReturnFreedMemory();
  }
}

void Map::Shrink() noexcept {
  try {
    ReleaseHostFor(peak_size_);
    const Entries entries = Export();
    Map smaller(key_dtype_, values_.dtype(), value_shape_);
    smaller.Insert(entries.keys, entries.values);
    *this = std::move(smaller);
  } catch (const std::exception&) {
    // The keys are gone, and the larger map is as good.
  }
}

Entries Map::Export() const {
  const int64_t count = size();
  ReleaseHostFor(count + count * values_.width() / 16);
  const Scratch<uint64_t> payloads(count);
  KeyWriter keys(key_dtype_, count, 8 * count);
  index_.ForEach([&keys, next = payloads.data()](auto key, uint64_t payload) mutable {
    keys.Append(key);
    *next++ = payload;
  });
  Entries entries;
  entries.keys = keys.Finish();

  Shape shape = value_shape_;
  shape = shape.With(0, count);
  const bool strings = values_.dtype() == DType::kString;
  StringsBuilder texts;
  if (!strings) entries.values = Tensor::Allocate(values_.dtype(), shape);
  bool all_found[kFindBlock];
  std::fill_n(all_found, kFindBlock, true);
  const Tensor unused = Tensor::Allocate(DType::kInt64, {1});  // No key is missing.
  for (int64_t first = 0; first < count; first += kFindBlock) {
    const int block = static_cast<int>(std::min<int64_t>(kFindBlock, count - first));
    if (strings) {
      values_.AppendRows(&payloads[first], all_found, first, block, {unused, false}, texts);
    } else {
      values_.CopyRows(&payloads[first], all_found, first, block, {unused, false},
                       entries.values.mutable_bytes());
    }
  }
  if (strings) entries.values = texts.Finish(shape);
  return entries;
}

bool Map::SameEntries(const Map& other) const {
  if (size() != other.size()) return false;
  const Entries theirs = other.Export();
  if (CountAbsent(theirs.keys) > 0) return false;
  const Tensor ours = Find(theirs.keys, {theirs.values, true}, theirs.values.shape());
  const size_t bytes = values_.row_bytes();
  for (int64_t i = 0; i < ours.size(); ++i) {
    if (ours.dtype() == DType::kString) {
      if (ours.strings()[i] != theirs.values.strings()[i]) return false;
      continue;
    }
    const char* left = ours.bytes() + i * bytes;
    const char* right = theirs.values.bytes() + i * bytes;
    if (std::memcmp(left, right, bytes) != 0 && !ElementsEqual(ours.dtype(), left, right)) {
      return false;
    }
  }
  return true;
}

}  // namespace tfops
