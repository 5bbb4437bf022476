#include "records/examples.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "base/error.h"
#include "records/parts.h"
#include "records/wire.h"

namespace tfops {
namespace {

constexpr uint64_t kFirstField = Tag(1, kDelimited), kSecondField = Tag(2, kDelimited);

// Finds a feature's number by its key. Only the caller's keys fill it, so records cannot crowd it.
class KeyTable {
 public:
  explicit KeyTable(const std::vector<Feature>& features)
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

  const std::vector<Feature>& features_;
  const int shift_;
  std::vector<Slot> slots_;
};

// These three return the number of values in the list. The first two write no more than `room`.

int64_t ReadNumbers(WireReader& list, const char*, float* out, int64_t room) {
  int64_t count = 0;
  while (list.more()) {
    const uint64_t tag = list.Varint();
    const std::string_view bytes = tag == kFirstField ? list.Delimited() : list.Bytes(4);
    if ((tag != kFirstField && tag != Tag(1, kFixed32)) || bytes.size() % 4 != 0) list.Refuse();
    const int64_t more = bytes.size() / 4;
    if (count + more <= room)
      CopyShort(reinterpret_cast<char*>(out + count), bytes.data(), 4 * more);
    count += more;
  }
  return count;
}

int64_t ReadNumbers(WireReader& list, const char* readable, int64_t* out, int64_t room) {
  int64_t count = 0;
  const auto add = [&](uint64_t value) {
    if (count < room) out[count] = value;
    ++count;
  };
  while (list.more()) {
    const uint64_t tag = list.Varint();
    if (tag == kFirstField) {
      WireReader packed(list.Delimited());
      while (packed.more()) add(packed.WideVarint(readable));
      if (!packed.ok()) list.Refuse();
    } else if (tag == Tag(1, kVarint)) {
      add(list.Varint());
    } else {
      list.Refuse();
    }
  }
  return count;
}

int64_t ReadStrings(WireReader& list, StringsBuilder& out) {
  int64_t count = 0;
  for (; list.more(); ++count) {
    if (list.Varint() != kFirstField) list.Refuse();
    out.Append(list.Delimited());
  }
  return count;
}

// The tag of the list that holds values of this dtype, within a Feature.
uint64_t TagOf(DType dtype) {
  return Tag(dtype == DType::kString ? 1 : dtype == DType::kFloat32 ? 2 : 3, kDelimited);
}

// Parses a run of records, on one thread.
class ExampleParser {
 public:
  ExampleParser(const Tensor& records, const Tensor& names, const std::vector<Feature>& features,
                const KeyTable& keys, std::vector<FeatureColumn>& columns)
      : records_(records.strings()),
        is_batch_(records.rank() > 0),
        names_(names),
        features_(features),
        keys_(keys),
        found_(features.size() + 1),
        sinks_(features.size()) {
    for (size_t i = 0; i < features.size(); ++i) {
      const Feature& feature = features[i];
      Sink& sink = sinks_[i];
      sink.feature = &feature;
      sink.tag = TagOf(feature.dtype);
      sink.width = feature.shape.Product(0, feature.shape.size());
      if (feature.form != Feature::kFixed) {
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
    const Feature* feature;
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
      WireReader entries(example.Delimited());
      while (entries.more()) {
        if (entries.Varint() != kFirstField) FailMalformed("after", last_key);
        WireReader entry(entries.Delimited());
        std::string_view key, message;
        const bool has_whole_key = ReadEntry(entry, key, message);
        if (TFOPS_UNLIKELY(!entry.ok() || !entries.ok())) {
          FailMalformed(has_whole_key ? "in" : "after", has_whole_key ? key : last_key);
        }
        const size_t number = keys_.Find(key);
        if (!message.empty() || IsErasedByNoKind(number)) found_[number] = message;
        last_key = key;
      }
    }
    if (!example.ok()) FailMalformed("after", last_key);
  }

  // The two fields may come in either order, and some writers leave out an empty one.
  static bool ReadEntry(WireReader& entry, std::string_view& key, std::string_view& message) {
    bool has_key = false, has_message = false;
    while (entry.more()) {
      const uint64_t tag = entry.Varint();
      if (tag == kFirstField && !has_key) {
        key = entry.Delimited();
        has_key = entry.ok();
      } else if (tag == kSecondField && !has_message) {
        message = entry.Delimited();
        has_message = true;
      } else {
        entry.Refuse();
      }
    }
    return has_key;
  }

  // Whether a Feature with no list hides an earlier one of the same key, as in TensorFlow.
  bool IsErasedByNoKind(size_t number) const {
    return is_batch_ && number < features_.size() && features_[number].form == Feature::kList;
  }

  void Store(Sink& sink, std::string_view message) {
    const Feature& feature = *sink.feature;
    if (message.empty()) return StoreMissing(sink);
    WireReader kinds(message);
    const uint64_t tag = kinds.Varint();
    if (tag != sink.tag) FailKind(feature, tag);
    WireReader list(kinds.Delimited());
    const int64_t count = feature.dtype == DType::kString ? ReadStrings(list, sink.strings)
                          : feature.dtype == DType::kInt64
                              ? StoreNumbers<int64_t>(sink, list, message.size())
                              : StoreNumbers<float>(sink, list, message.size() / 4);
    if (!list.ok() || !kinds.ok() || kinds.more()) FailMalformed("in", feature.key);
    if (feature.form == Feature::kFixed) {
      if (count != sink.width) FailCount(feature, count, sink.width);
    } else {
      if (sink.width > 1 && count % sink.width != 0) FailCount(feature, count, sink.width);
      sink.counts[row_] = count;
    }
  }

  // `most` is how many values the list has the bytes for.
  template <class Number>
  int64_t StoreNumbers(Sink& sink, WireReader& list, int64_t most) {
    const char* const readable = records_.bytes + records_.readable;
    if (sink.fixed != nullptr) {
      Number* const row = reinterpret_cast<Number*>(sink.fixed) + row_ * sink.width;
      return ReadNumbers(list, readable, row, sink.width);
    }
    const size_t needed = (sink.number_count + most) * sizeof(Number);
    if (needed > sink.numbers.size())
      sink.numbers.Resize(std::max(needed, 2 * sink.numbers.size()));
    Number* const next = reinterpret_cast<Number*>(sink.numbers.data()) + sink.number_count;
    const int64_t count = ReadNumbers(list, readable, next, most);
    sink.number_count += count;
    return count;
  }

  void StoreMissing(Sink& sink) {
    const Feature& feature = *sink.feature;
    if (feature.form != Feature::kFixed) {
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

  [[noreturn, gnu::cold, gnu::noinline]] void FailKind(const Feature& feature, uint64_t tag) const {
    for (const DType dtype : {DType::kString, DType::kFloat32, DType::kInt64}) {
      if (tag != TagOf(dtype)) continue;
      FailRecord(" has ", NameOf(dtype), " values in the feature ", Quote(feature.key),
                 ", which is parsed as ", NameOf(feature.dtype));
    }
    FailMalformed("in", feature.key);
  }

  [[noreturn, gnu::cold, gnu::noinline]] void FailCount(const Feature& feature, int64_t count,
                                                        int64_t width) const {
    FailRecord(" has ", count, count == 1 ? " value" : " values", " in the feature ",
               Quote(feature.key), ", but the shape ", Describe(feature.shape), " needs ",
               feature.form == Feature::kFixed ? "" : "a multiple of ", width);
  }

  const Strings records_;
  const bool is_batch_;
  const Tensor& names_;
  const std::vector<Feature>& features_;
  const KeyTable& keys_;
  std::vector<std::string_view> found_;  // The last takes the features that are not wanted.
  std::vector<Sink> sinks_;
  int64_t row_ = 0;
};

}  // namespace

std::vector<FeatureColumn> ParseExamples(const Tensor& records, const Tensor& names,
                                         const std::vector<Feature>& features) {
  const KeyTable keys(features);
  const int64_t rows = records.size();
  std::vector<FeatureColumn> columns(features.size());
  if (features.empty()) return columns;
  for (size_t i = 0; i < features.size(); ++i) {
    const Feature& feature = features[i];
    const int64_t size = ElementCount(feature.shape.With(0, rows));
    if (feature.form != Feature::kFixed) {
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
    const bool is_fixed = features[i].form == Feature::kFixed;
    if (!is_fixed || features[i].dtype == DType::kString) columns[i].values = parts.Join(i);
    if (is_fixed) return;
    int64_t* const splits = columns[i].splits.mutable_data<int64_t>();
    splits[0] = 0;
    std::partial_sum(splits, splits + rows + 1, splits);
  });
  return columns;
}

}  // namespace tfops
