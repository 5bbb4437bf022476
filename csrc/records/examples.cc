#include "records/examples.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "base/error.h"
#include "records/parts.h"
#include "records/wire.h"

namespace tfops {
namespace {

constexpr uint64_t kFirstField = Tag(1, kDelimited), kSecondField = Tag(2, kDelimited);

// Finds a feature's number by its key. Only the caller's keys fill it, so records cannot crowd it.
class KeyTable {
 public:
  explicit KeyTable(const std::vector<WantedFeature>& features)
      : features_(features),
        shift_(64 - BitWidth(4 * features.size() + 1)),
        slots_(size_t{1} << (64 - shift_), {{}, features.size()}) {
    for (size_t number = 0; number < features.size(); ++number) {
      const std::string_view key = features[number].key;
      Slot& slot = slots_[PlaceOf(key)];
      if (slot.number != features.size()) FailArgument("the key ", Quote(key), " is given twice");
      slot = {DigestOf(key), number};
    }
  }

  // The number of features, for a key that none has.
  size_t Find(std::string_view key) const { return slots_[PlaceOf(key)].number; }

 private:
  // It tells keys of up to 16 bytes apart.
  struct Digest {
    uint64_t head, tail, size;
  };

  struct Slot {
    Digest digest;
    size_t number;
  };

  static constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;

  static Digest DigestOf(std::string_view key) {
    if (key.size() < 8) return {LoadPartial(key.data(), key.size()), 0, key.size()};
    uint64_t head = Load<uint64_t>(key.data());
    for (size_t at = 8; at + 8 < key.size(); at += 8) {
      head = RotateRight(head * kMixer, 32) ^ Load<uint64_t>(key.data() + at);
    }
    return {head, Load<uint64_t>(key.data() + key.size() - 8), key.size()};
  }

  [[gnu::always_inline]] size_t PlaceOf(std::string_view key) const {
    const auto [head, tail, size] = DigestOf(key);
    size_t place = (RotateRight(head * kMixer, 32) ^ tail) * kMixer >> shift_;
    for (;; place = (place + 1) & (slots_.size() - 1)) {
      const auto& [digest, number] = slots_[place];
      if (number == features_.size()) return place;
      const bool is_alike = digest.head == head && digest.tail == tail && digest.size == size;
      if (is_alike && (size <= 16 || features_[number].key == key)) return place;
    }
  }

  const std::vector<WantedFeature>& features_;
  const int shift_;
  std::vector<Slot> slots_;
};

struct Entry {
  std::string_view key, message;  // The second is a Feature.
};

// Reads an entry as nearly all are written: the key first, and each length in one byte.
bool ReadShortEntry(WireReader& entries, Entry& entry) {
  const std::string_view rest = entries.rest();
  if (rest.size() < 4) return false;
  const uint32_t head = Load<uint32_t>(rest.data());
  const size_t size = head >> 8 & 0xff, key_size = head >> 24, message_size = size - key_size - 4;
  const bool has_tags = (head & 0xff80ff) == (kFirstField << 16 | kFirstField);
  if (!has_tags || size + 2 > rest.size() || key_size + 4 > size) return false;
  const char* const key = rest.data() + 4;
  if (Load<uint16_t>(key + key_size) != (message_size << 8 | kSecondField)) return false;
  entry = {{key, key_size}, {key + key_size + 2, message_size}};
  entries.Bytes(size + 2);
  return true;
}

// A list is a series of runs: strings, packed numbers, or single numbers. This says whether a
// Feature is a short list of one run, which then starts at its fifth byte.
bool IsOneShortRun(std::string_view message, uint64_t tag) {
  const size_t size = message.size();
  return size >= 4 && size < 130 &&
         Load<uint32_t>(message.data()) ==
             (tag | (size - 2) << 8 | kFirstField << 16 | (size - 4) << 24);
}

std::string_view ReadRun(WireReader& list, DType dtype) {
  const uint64_t tag = list.Varint();
  if (tag == kFirstField) return list.Delimited();
  if (tag == Tag(1, kFixed32) && dtype == DType::kFloat32) return list.Bytes(4);
  if (tag != Tag(1, kVarint) || dtype != DType::kInt64) list.Refuse();
  const std::string_view rest = list.rest();
  list.Varint();
  return rest.substr(0, rest.size() - list.rest().size());
}

// The tag of the list that holds values of this dtype, within a Feature.
uint64_t TagOf(DType dtype) {
  return Tag(dtype == DType::kString ? 1 : dtype == DType::kFloat32 ? 2 : 3, kDelimited);
}

// Parses a run of records, on one thread.
class ExampleParser {
 public:
  ExampleParser(const Tensor& records, const Tensor& names,
                const std::vector<WantedFeature>& features, const KeyTable& keys,
                std::vector<FeatureColumn>& columns)
      : records_(records.strings()),
        is_batch_(records.rank() > 0),
        names_(names),
        features_(features),
        keys_(keys),
        found_(features.size() + 1),
        sinks_(features.size()) {
    for (size_t i = 0; i < features.size(); ++i) {
      const WantedFeature& feature = features[i];
      Sink& sink = sinks_[i];
      sink.feature = &feature;
      sink.tag = TagOf(feature.dtype);
      sink.width = feature.shape.Product(0, feature.shape.size());
      if (feature.form != WantedFeature::kFixed) {
        sink.counts = columns[i].splits.mutable_data<int64_t>() + 1;
      } else if (feature.dtype != DType::kString) {
        sink.fixed = columns[i].values.mutable_bytes();
      }
    }
  }

  void Parse(int64_t begin, int64_t end, Tensor* parts) {
    for (Sink& sink : sinks_) {
      if (sink.feature->dtype == DType::kString) ReserveTokens(sink.strings, records_, begin, end);
    }
    for (row_ = begin; row_ < end; ++row_) {
      FindFeatures(records_[row_]);
      std::string_view* message = found_.data();
      for (Sink& sink : sinks_) Store(sink, std::exchange(*message++, {}));
    }
    for (Sink& sink : sinks_) *parts++ = Finish(sink);
  }

 private:
  // Where the values of one feature go.
  struct Sink {
    const WantedFeature* feature;
    uint64_t tag;
    int64_t width;              // The elements of the feature's shape.
    char* fixed = nullptr;      // The whole column, for numbers of a fixed shape.
    int64_t* counts = nullptr;  // Of each record, unless the shape is fixed.
    StringsBuilder strings;
    Buffer numbers;
    int64_t number_count = 0;
  };

  // Sets `found_` to the Feature message of each wanted key.
  void FindFeatures(std::string_view record) {
    WireReader example(record);
    std::string_view last_key;
    while (example.more()) {
      const uint64_t tag = example.Varint();
      if (tag != kFirstField) {
        example.Skip(tag);
        continue;
      }
      for (WireReader entries(example.Delimited()); entries.more();) {
        Entry entry;
        if (TFOPS_UNLIKELY(!ReadShortEntry(entries, entry))) entry = ReadEntry(entries, last_key);
        const size_t number = keys_.Find(entry.key);
        if (!entry.message.empty() || IsErasedByNoKind(number)) found_[number] = entry.message;
        last_key = entry.key;
      }
    }
    if (!example.ok()) FailMalformed("after", last_key);
  }

  // The two fields may come in either order, and some writers leave out an empty one.
  Entry ReadEntry(WireReader& entries, std::string_view last_key) const {
    if (entries.Varint() != kFirstField) FailMalformed("after", last_key);
    WireReader fields(entries.Delimited());
    Entry entry;
    bool has_key = false, has_message = false;
    while (fields.more()) {
      const uint64_t tag = fields.Varint();
      if (tag == kFirstField && !has_key) {
        entry.key = fields.Delimited();
        has_key = fields.ok();
      } else if (tag == kSecondField && !has_message) {
        entry.message = fields.Delimited();
        has_message = true;
      } else {
        fields.Refuse();
      }
    }
    if (fields.ok() && entries.ok()) return entry;
    FailMalformed(has_key ? "in" : "after", has_key ? entry.key : last_key);
  }

  // Whether a Feature with no list hides an earlier one of the same key, as in TensorFlow.
  bool IsErasedByNoKind(size_t number) const {
    return is_batch_ && number < features_.size() && features_[number].form == WantedFeature::kList;
  }

  void Store(Sink& sink, std::string_view message) {
    const WantedFeature& feature = *sink.feature;
    if (message.empty()) return StoreMissing(sink);
    const int64_t count = IsOneShortRun(message, sink.tag) ? StoreRun(sink, message.substr(4), 0)
                                                           : StoreRuns(sink, message);
    if (feature.form == WantedFeature::kFixed) {
      if (count != sink.width) FailCount(feature, count, sink.width);
    } else {
      if (sink.width > 1 && count % sink.width != 0) FailCount(feature, count, sink.width);
      sink.counts[row_] = count;
    }
  }

  // Returns the number of values.
  [[gnu::noinline]] int64_t StoreRuns(Sink& sink, std::string_view message) {
    const WantedFeature& feature = *sink.feature;
    WireReader kinds(message);
    const uint64_t tag = kinds.Varint();
    if (tag != sink.tag) FailKind(feature, tag);
    WireReader list(kinds.Delimited());
    int64_t count = 0;
    while (list.more()) count += StoreRun(sink, ReadRun(list, feature.dtype), count);
    if (!list.ok() || !kinds.ok() || kinds.more()) FailMalformed("in", feature.key);
    return count;
  }

  // Returns the number of values in the run, after `earlier` ones in its list. Those that a fixed
  // shape has no room for are only counted.
  [[gnu::always_inline]] int64_t StoreRun(Sink& sink, std::string_view run, int64_t earlier) {
    const DType dtype = sink.feature->dtype;
    if (dtype == DType::kString) return sink.strings.Append(run), 1;
    int64_t count = 0;
    if (dtype == DType::kFloat32) {
      if (run.size() % sizeof(float) != 0) FailMalformed("in", sink.feature->key);
      count = run.size() / sizeof(float);
      const auto [out, room] = RoomIn<float>(sink, earlier, count);
      if (count <= room) CopyShort(reinterpret_cast<char*>(out), run.data(), run.size());
    } else {
      const auto [out, room] = RoomIn<int64_t>(sink, earlier, run.size());
      const char* const readable = records_.bytes + records_.readable;
      WireReader numbers(run);
      for (; numbers.more(); ++count) {
        const int64_t number = numbers.WideVarint(readable);
        if (count < room) out[count] = number;
      }
      if (!numbers.ok()) FailMalformed("in", sink.feature->key);
    }
    sink.number_count += count;
    return count;
  }

  // Where the next numbers go, and how many fit there. A column that grows makes room for `most`.
  template <class Number>
  std::pair<Number*, int64_t> RoomIn(Sink& sink, int64_t earlier, int64_t most) {
    if (sink.fixed != nullptr) {
      const int64_t used = std::min(earlier, sink.width);
      return {reinterpret_cast<Number*>(sink.fixed) + row_ * sink.width + used, sink.width - used};
    }
    Buffer& numbers = sink.numbers;
    const size_t needed = (sink.number_count + most) * sizeof(Number);
    if (needed > numbers.size()) numbers.Resize(std::max(needed, 2 * numbers.size()));
    return {reinterpret_cast<Number*>(numbers.data()) + sink.number_count, most};
  }

  void StoreMissing(Sink& sink) {
    const WantedFeature& feature = *sink.feature;
    if (feature.form != WantedFeature::kFixed) {
      sink.counts[row_] = 0;
    } else if (feature.fallback->size() == 0) {
      FailRecord(" lacks the feature ", Quote(feature.key), ", which has no default");
    } else if (feature.dtype == DType::kString) {
      for (int64_t i = 0; i < sink.width; ++i) sink.strings.Append(feature.fallback->strings()[i]);
    } else {
      const size_t bytes = sink.width * SizeOf(feature.dtype);
      CopyShort(sink.fixed + row_ * bytes, feature.fallback->bytes(), bytes);
    }
  }

  static Tensor Finish(Sink& sink) {
    const DType dtype = sink.feature->dtype;
    if (dtype == DType::kString) return sink.strings.Finish({sink.strings.count()});
    if (sink.fixed != nullptr) return {};
    sink.numbers.Resize(sink.number_count * SizeOf(dtype));
    return Tensor::Adopt(dtype, {sink.number_count}, std::move(sink.numbers));
  }

  template <class... Words>
  [[noreturn, gnu::cold, gnu::noinline]] void FailRecord(const Words&... words) const {
    const std::string name = names_.size() > 0 ? " (" + Quote(names_.strings()[row_]) + ")" : "";
    FailArgument(is_batch_ ? Concat("record ", row_) : "the record", name, words...);
  }

  [[noreturn, gnu::cold, gnu::noinline]] void FailMalformed(const char* place,
                                                            std::string_view key) const {
    if (key.data() == nullptr) FailRecord(" is not a tf.Example: ", Quote(records_[row_], 40));
    FailRecord(" is cut short or malformed ", place, " the feature ", Quote(key));
  }

  [[noreturn, gnu::cold, gnu::noinline]] void FailKind(const WantedFeature& feature,
                                                       uint64_t tag) const {
    for (const DType dtype : {DType::kString, DType::kFloat32, DType::kInt64}) {
      if (tag != TagOf(dtype)) continue;
      FailRecord(" has ", NameOf(dtype), " values in the feature ", Quote(feature.key),
                 ", which is parsed as ", NameOf(feature.dtype));
    }
    FailMalformed("in", feature.key);
  }

  [[noreturn, gnu::cold, gnu::noinline]] void FailCount(const WantedFeature& feature, int64_t count,
                                                        int64_t width) const {
    FailRecord(" has ", count, count == 1 ? " value" : " values", " in the feature ",
               Quote(feature.key), ", but the shape ", Describe(feature.shape), " needs ",
               feature.form == WantedFeature::kFixed ? "" : "a multiple of ", width);
  }

  const Strings records_;
  const bool is_batch_;
  const Tensor& names_;
  const std::vector<WantedFeature>& features_;
  const KeyTable& keys_;
  std::vector<std::string_view> found_;  // The last takes the features that are not wanted.
  std::vector<Sink> sinks_;
  int64_t row_ = 0;
};

}  // namespace

std::vector<FeatureColumn> ParseExamples(const Tensor& records, const Tensor& names,
                                         const std::vector<WantedFeature>& features) {
  const KeyTable keys(features);
  const int64_t rows = records.size();
  std::vector<FeatureColumn> columns(features.size());
  if (features.empty()) return columns;
  for (size_t i = 0; i < features.size(); ++i) {
    const WantedFeature& feature = features[i];
    const int64_t size = ElementCount(feature.shape.With(0, rows));
    if (feature.form != WantedFeature::kFixed) {
      columns[i].splits = Tensor::Allocate(DType::kInt64, {rows + 1});
    } else if (feature.dtype != DType::kString) {
      columns[i].values = Tensor::Allocate(feature.dtype, {size});
    }
  }
  Parts parts(records, features.size());
  parts.Fill([&](int64_t begin, int64_t end, Tensor* own) {
    ExampleParser(records, names, features, keys, columns).Parse(begin, end, own);
  });
  parts.ForEachColumn([&](size_t i) {
    const bool is_fixed = features[i].form == WantedFeature::kFixed;
    if (!is_fixed || features[i].dtype == DType::kString) columns[i].values = parts.Join(i);
    if (is_fixed) return;
    int64_t* const splits = columns[i].splits.mutable_data<int64_t>();
    splits[0] = 0;
    std::partial_sum(splits, splits + rows + 1, splits);
  });
  return columns;
}

}  // namespace tfops
