#include "embedding/frozen_table.h"

#include <algorithm>
#include <cstring>

#include "arrays/grouping.h"
#include "base/host.h"
#include "base/thread_pool.h"
#include "embedding/rows.h"
#include "lookup/key_writer.h"
#include "lookup/record_heap.h"
#include "lookup/table.h"

namespace tfops {
namespace {

constexpr int kAhead = 16;

int64_t KeyBytes(DType dtype) { return dtype == DType::kString ? 0 : sizeof(int64_t); }

// Calls use(i, hash, integer) for `count` keys from keys[first], where i counts from 0. Different
// integers never have equal hashes.
template <class Use>
void HashKeys(const Secret secret, const Tensor& keys, int64_t first, int64_t count, Use use) {
  if (keys.dtype() == DType::kString) {
    const StringCodec codec{secret};
    for (int64_t i = 0; i < count; ++i) {
      use(i, codec.Hash(codec.Encode(keys.strings(), first + i)), 0);
    }
    return;
  }
  WithIntegers(keys, [&](auto* data) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t key = data[first + i];
      use(i, Scramble(key ^ secret[0]), key);
    }
  });
}

void FindPerfectHash(const Tensor& keys, uint64_t* hashes, FrozenImage& image) {
  constexpr int kMostSecrets = 64;
  const PerfectHash numbers{keys.size()};
  image.pilots = Tensor::Allocate(DType::kUInt32, {PerfectHash::PilotCount(keys.size())});
  for (int tried = 0; tried < kMostSecrets; ++tried) {
    image.secret = NewSecret();
    HashKeys(image.secret, keys, 0, keys.size(),
             [&](int64_t i, uint64_t hash, int64_t) { hashes[i] = hash; });
    const auto [is_found, first, second] =
        numbers.FindPilots(hashes, image.pilots.mutable_data<uint32_t>());
    if (is_found) return;
    if (first >= 0 && KeysEqual(keys, first, keys, second)) {
      FailArgument("`keys` must not repeat, but has ", DescribeKey(keys, first), " at positions ",
                   first, " and ", second);
    }
  }
  Fail(Code::kInternal, "found no perfect hash for ", keys.size(), " keys");
}

}  // namespace

FrozenImage ArrangeRows(const Tensor& given_keys, const Tensor& rows) {
  const KernelScope scope;
  CheckKeyDType(given_keys);
  const int64_t count = given_keys.size();
  if (rows.dtype() != DType::kUInt8 || rows.rank() != 2 || rows.shape()[0] != count) {
    FailArgument("expected a row of bytes for each of ", count, " keys, but got ", Describe(rows));
  }
  if (count > PerfectHash::kMostHashes) {
    FailArgument("a frozen table holds at most ", PerfectHash::kMostHashes, " rows, not ", count);
  }
  ReleaseHostFor(count);
  const Tensor keys = given_keys.View({count}).Owned();  // They are read more than once.
  const Scratch<uint64_t> hashes(count);
  FrozenImage image;
  FindPerfectHash(keys, hashes.data(), image);

  const PerfectHash numbers{count};
  const Scratch<int64_t> origins(count);
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t pilot = image.pilots.data<uint32_t>()[numbers.Bucket(hashes[i])];
    origins[numbers.Number(hashes[i], pilot)] = i;
  }
  const Tensor ordered = PickKeys(keys, origins.data(), count);
  const int64_t key_bytes = KeyBytes(keys.dtype()), row_bytes = rows.shape()[1];
  if (key_bytes == 0) image.texts = ordered;
  image.records = Tensor::Allocate(DType::kUInt8, {count, key_bytes + row_bytes});
  ForRowRanges(count, row_bytes / 4, [&](int64_t begin, int64_t end) {
    for (int64_t n = begin; n < end; ++n) {
      if (n + kAhead < end) Prefetch(rows.bytes() + origins[n + kAhead] * row_bytes);
      char* const record = image.records.mutable_bytes() + n * (key_bytes + row_bytes);
      if (key_bytes > 0) WithIntegers(ordered, [&](auto* key) { Store<int64_t>(record, key[n]); });
      std::memcpy(record + key_bytes, rows.bytes() + origins[n] * row_bytes, row_bytes);
    }
  });
  return image;
}

FrozenTable::FrozenTable(DType key_dtype, Form form, int64_t dim, FrozenImage image)
    : RowSource(key_dtype, form, dim),
      image_(std::move(image)),
      record_bytes_(KeyBytes(key_dtype) + RowBytes(form, dim)),
      zeros_(record_bytes_) {
  const auto& [secret, pilots, records, texts] = image_;
  const int64_t count = records.size() / record_bytes_;
  if (records.dtype() != DType::kUInt8 || records.shape() != Shape{count, record_bytes_} ||
      pilots.dtype() != DType::kUInt32 || pilots.size() != PerfectHash::PilotCount(count) ||
      (key_dtype == DType::kString && (texts.dtype() != key_dtype || texts.size() != count))) {
    FailArgument("records of ", Describe(records), " and pilots of ", Describe(pilots),
                 " do not fit the keys and the settings");
  }
  numbers_ = {count};
  first_row_ = (count > 0 ? records.bytes() : zeros_.data()) + KeyBytes(key_dtype);
}

void FrozenTable::FindRows(const Tensor& keys, int64_t first, int count, RowBlock& block) const {
  block.has_tags = key_dtype_ != DType::kString && size() > 0;
  if (size() == 0) {
    std::fill_n(block.rows, count, zeros_.data());
    return;
  }
  const PerfectHash numbers = numbers_;
  const uint32_t* const pilots = image_.pilots.data<uint32_t>();
  uint64_t hashes[RowBlock::kMostKeys];
  HashKeys(image_.secret, keys, first, count, [&](int64_t i, uint64_t hash, int64_t key) {
    hashes[i] = hash;
    block.tags[i] = key;
    Prefetch(pilots + numbers.Bucket(hash));
  });
  const auto number = [&](int i) {
    return numbers.Number(hashes[i], pilots[numbers.Bucket(hashes[i])]);
  };
  if (block.has_tags) {
    for (int i = 0; i < count; ++i) block.rows[i] = RowAt(number(i));
    return;
  }
  for (int i = 0; i < count; ++i) hashes[i] = number(i);
  ConfirmTexts(keys.strings(), first, count, hashes, block);
}

void FrozenTable::ConfirmTexts(const Strings& keys, int64_t first, int count,
                               const uint64_t* numbers, RowBlock& block) const {
  const Strings& texts = image_.texts.strings();
  std::string_view known[RowBlock::kMostKeys];
  for (int i = 0; i < count; ++i) {
    const int64_t begin = texts.Offset(numbers[i]), end = texts.Offset(numbers[i] + 1);
    if (begin < 0 || begin > end || end > texts.readable) FailDamagedImage();
    known[i] = {texts.bytes + begin, static_cast<size_t>(end - begin)};
    Prefetch(known[i].data());
  }
  for (int i = 0; i < count; ++i) {
    block.rows[i] = known[i] == keys[first + i] ? RowAt(numbers[i]) : zeros_.data();
  }
}

Tensor FrozenTable::Contains(const Tensor& keys) const {
  const KernelScope scope;
  CheckKeys(keys);
  CheckIntact();
  ReleaseHostFor(keys.size());
  Tensor found = Tensor::Allocate(DType::kBool, keys.shape());
  ParallelRanges(keys.size(), 8 * RowBlock::kMostKeys, [&](int64_t begin, int64_t end) {
    RowBlock block;
    for (int64_t first = begin; first < end; first += RowBlock::kMostKeys) {
      const int count = std::min<int64_t>(RowBlock::kMostKeys, end - first);
      FindRows(keys, first, count, block);
      for (int i = 0; i < count; ++i) {
        found.mutable_data<bool>()[first + i] =
            block.has_tags ? Load<uint64_t>(block.rows[i] - sizeof(uint64_t)) == block.tags[i]
                           : block.rows[i] != zeros_.data();
      }
    }
  });
  CheckIntact();
  return found;
}

Tensor FrozenTable::Keys() const {
  const KernelScope scope;
  CheckIntact();
  ReleaseHostFor(size());
  Tensor keys;
  if (key_dtype_ == DType::kString) {
    if (!image_.texts.strings().Ascend(size())) FailDamagedImage();
    keys = image_.texts.Owned();
  } else {
    KeyWriter writer(key_dtype_, size(), 0);
    for (int64_t n = 0; n < size(); ++n) writer.Append(Load<int64_t>(RowAt(n) - sizeof(int64_t)));
    keys = writer.Finish();
  }
  CheckIntact();
  return keys;
}

}  // namespace tfops
