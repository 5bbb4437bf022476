#include "lookup/static_table.h"

#include <cstring>

#include "base/host.h"
#include "lookup/vocabulary_parser.h"

namespace tfops {
namespace {

[[noreturn]] void FailRepeatedKey(const Tensor& keys, int64_t repeat, const TextSource& source) {
  int64_t first = 0;
  while (first < repeat && !KeysEqual(keys, first, keys, repeat)) ++first;
  const int64_t first_line = source.skipped_lines + 1;
  const std::string places =
      source.filename.empty() ? Concat("at positions ", first, " and ", repeat, " of `keys`")
                              : Concat("on line ", first_line + first, " and line ",
                                       first_line + repeat, " of ", QuoteFilename(source.filename));
  Fail(Code::kFailedPrecondition, "the key ", DescribeKey(keys, repeat), " has different values ",
       places);
}

[[noreturn]] void FailChange(const char* change) {
  Fail(Code::kUnimplemented, "`table_handle` is a static table, which cannot ", change,
       " keys; use a mutable table");
}

Tensor CopyStored(const Tensor& stored) {
  if (stored.dtype() == DType::kString && !stored.strings().Ascend(stored.size())) {
    FailDamagedImage();
  }
  return stored.Copy();
}

}  // namespace

StaticTable::StaticTable(const Tensor& keys, const Tensor& values, const MapImage& image,
                         FileStamp stamp)
    : StaticTable(keys.dtype(), values.dtype()) {
  CheckPairs(keys, values);
  stamp_ = std::move(stamp);
  stored_ = Entries{keys.View({keys.size()}), values.View({keys.size()})};
  map_ = new Map(key_dtype(), value_dtype(), image, keys.size());
}

void StaticTable::Initialize(const Tensor& keys, const Tensor& values, const TextSource& source) {
  if (keys.rank() != 1) {
    FailArgument("`keys` must be a vector, but has shape ", Describe(keys.shape()));
  }
  Fill(keys, values, source);
}

void StaticTable::Import(const Tensor& keys, const Tensor& values) { Fill(keys, values, {}); }

void StaticTable::Fill(const Tensor& keys, const Tensor& values, const TextSource& source) {
  const KernelScope scope;
  CheckPairs(keys, values);
  auto map = std::make_unique<Map>(key_dtype(), value_dtype(), value_shape());
  if (const auto repeat = map->FillOnce(keys, values)) FailRepeatedKey(keys, *repeat, source);
  const std::string& filename = source.filename;
  Publish(std::move(map), filename.empty() ? "`keys` and `values`" : QuoteFilename(filename));
}

void StaticTable::Publish(std::unique_ptr<const Map> map, const std::string& source) {
  const Map* existing = nullptr;
  if (map_.compare_exchange_strong(existing, map.get())) {
    map.release();
    return;
  }
  stamp_.Check();
  if (!existing->SameEntries(*map)) {
    Fail(Code::kFailedPrecondition, "the table is already initialized, and its ", existing->size(),
         " entries differ from the ", map->size(), " in ", source);
  }
}

const Map& StaticTable::InitializedMap(Code otherwise) const {
  const Map* map = map_.load();
  if (map == nullptr) Fail(otherwise, "`table_handle` is a table that is not initialized");
  stamp_.Check();
  return *map;
}

int64_t StaticTable::Size() const {
  const Map* map = map_.load();
  return map == nullptr ? 0 : map->size();
}

Tensor StaticTable::Find(const Tensor& keys, const Tensor& default_value, Tensor* found) const {
  const KernelScope scope;
  return FindInTask(keys, default_value, found);
}

Tensor StaticTable::FindInTask(const Tensor& keys, const Tensor& default_value,
                               Tensor* found) const {
  Shape shape = ValuesShape(keys);
  const Defaults defaults = CheckDefaults(default_value, shape);
  bool* const mask = NewMask(shape, found);
  const Map& map = InitializedMap(Code::kFailedPrecondition);
  Tensor values = map.Find(keys, defaults, std::move(shape), mask);
  stamp_.Check();
  return values;
}

void StaticTable::Insert(const Tensor& keys, const Tensor& values) {
  CheckPairs(keys, values);
  FailChange("insert");
}

void StaticTable::Accumulate(const Tensor&, const Tensor&) { FailChange("add to"); }

void StaticTable::Remove(const Tensor& keys) {
  CheckDType("keys", keys, key_dtype());
  FailChange("remove");
}

Entries StaticTable::Export() const {
  const KernelScope scope;
  const Map& map = InitializedMap(Code::kAborted);
  if (!stored_) return map.Export();
  Entries entries = {CopyStored(stored_->keys), CopyStored(stored_->values)};
  stamp_.Check();
  return entries;
}

}  // namespace tfops
