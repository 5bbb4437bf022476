// Fuzzes the kernel of ParseExampleV2 against a plain reader that takes each message apart.
//
// The input chooses how each key is parsed, and then the records. Each is raw bytes, or is built
// field by field, since mutation alone seldom gets five nested lengths right, and then damaged.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "kernel/kernel.h"
#include "require.h"
#include "tensors.h"

namespace tfops {
namespace {

using Values = std::vector<std::string>;

// The last two differ only in the middle.
const std::string kKeys[] = {"", "a", "category", "a long key, 1 of the two",
                             "a long key, 2 of the two"};
constexpr DType kKinds[] = {DType::kString, DType::kFloat32, DType::kInt64};  // Fields 1 to 3.

std::string Varint(uint64_t value) {
  return value < 128 ? std::string(1, value) : char(value | 128) + Varint(value >> 7);
}

std::string Delimited(int number, const std::string& bytes) {
  return Varint(number * 8 + 2) + Varint(bytes.size()) + bytes;
}

std::string Damaged(FuzzedDataProvider& input, std::string bytes) {
  if (input.ConsumeIntegral<uint8_t>() < 240) return bytes;
  const size_t at = input.ConsumeIntegralInRange<size_t>(0, bytes.size());
  const size_t removed = input.ConsumeIntegralInRange(0, 20);
  return bytes.replace(at, removed, input.ConsumeRandomLengthString(12));
}

std::string BuildFeature(FuzzedDataProvider& input) {
  const int kind = input.ConsumeIntegralInRange(0, 3);
  std::string list;
  for (int runs = input.ConsumeIntegralInRange(0, 3); runs > 0; --runs) {
    const bool is_packed = input.ConsumeBool();
    std::string run;
    for (int count = is_packed ? input.ConsumeIntegralInRange(0, 3) : 1; count > 0; --count) {
      const uint64_t bits =
          input.ConsumeIntegral<uint64_t>() >> input.ConsumeIntegralInRange(0, 63);
      run += kind == 3 ? Varint(bits) : BytesOf(uint32_t(bits));
    }
    list += is_packed || kind == 1 ? Delimited(1, Damaged(input, run))
                                   : (kind == 2 ? '\x0d' : '\x08') + run;
  }
  return Damaged(input, kind == 0 ? "" : Delimited(kind, Damaged(input, list)));
}

std::string BuildRecord(FuzzedDataProvider& input) {
  if (input.ConsumeIntegral<uint8_t>() >= 224) return input.ConsumeRandomLengthString();
  std::string entries;
  for (int count = input.ConsumeIntegralInRange(0, 5); count > 0; --count) {
    const std::string key = Delimited(1, Damaged(input, input.PickValueInArray(kKeys)));
    const std::string value = Delimited(2, BuildFeature(input));
    entries += Delimited(1, Damaged(input, input.ConsumeBool() ? value + key : key + value));
  }
  const std::string record = Damaged(input, Delimited(1, Damaged(input, entries)));
  return input.ConsumeIntegral<uint8_t>() >= 200 ? record + BuildRecord(input) : record;
}

struct Refused {};

void Expect(bool condition) {
  if (!condition) throw Refused();
}

std::string TakeBytes(std::string& bytes, uint64_t count) {
  Expect(count <= bytes.size());
  const std::string taken = bytes.substr(0, count);
  bytes.erase(0, count);
  return taken;
}

uint64_t TakeVarint(std::string& bytes) {
  for (uint64_t value = 0, shift = 0;; shift += 7) {
    Expect(shift < 64);
    const uint8_t byte = TakeBytes(bytes, 1)[0];
    value |= uint64_t(byte % 128) << shift;
    if (byte < 128) return value;
  }
}

// Each tag, with the bytes of its value.
std::vector<std::pair<uint64_t, std::string>> FieldsOf(std::string bytes) {
  std::vector<std::pair<uint64_t, std::string>> fields;
  while (!bytes.empty()) {
    const uint64_t tag = TakeVarint(bytes), layout = tag % 8;
    Expect(tag >= 8 && tag <= UINT32_MAX && (layout <= 2 || layout == 5));
    const uint64_t number = layout == 0 || layout == 2 ? TakeVarint(bytes) : layout == 1 ? 8 : 4;
    fields.emplace_back(tag, layout == 0 ? BytesOf(number) : TakeBytes(bytes, number));
  }
  return fields;
}

enum Form { kSparse, kFixed, kSequence, kRagged };

struct Wanted {
  std::string key;
  Form form;
  int kind;
  int64_t width;
  bool has_default;

  DType dtype() const { return kKinds[kind - 1]; }
  bool is_dense() const { return form == kFixed || form == kSequence; }
  std::string filler() const { return std::string(kind == 3 ? 8 : 4, 'x'); }
};

std::string FindFeature(const std::string& record, const Wanted& wanted) {
  std::string found;
  for (const auto& [outer_tag, features] : FieldsOf(record)) {
    if (outer_tag != 10) continue;
    for (const auto& [entry_tag, entry] : FieldsOf(features)) {
      Expect(entry_tag == 10);
      std::map<uint64_t, std::string> parts;
      for (const auto& [tag, part] : FieldsOf(entry)) {
        Expect((tag == 10 || tag == 18) && parts.emplace(tag, part).second);
      }
      if (parts[10] == wanted.key && !(parts[18].empty() && wanted.is_dense())) found = parts[18];
    }
  }
  return found;
}

Values ReadPlainly(const std::string& record, const Wanted& wanted) {
  const auto lists = FieldsOf(FindFeature(record, wanted));
  if (lists.empty()) {
    Expect(wanted.form != kFixed || wanted.has_default);
    return Values(wanted.form == kFixed ? wanted.width : 0, wanted.filler());
  }
  Expect(lists.size() == 1 && lists[0].first == wanted.kind * 8u + 2);
  Values values;
  for (auto [tag, bytes] : FieldsOf(lists[0].second)) {
    if (tag == (wanted.kind == 1 ? 10 : wanted.kind == 2 ? 13 : 8)) {
      values.push_back(bytes);
      continue;
    }
    Expect(tag == 10);
    while (!bytes.empty()) {
      values.push_back(wanted.kind == 2 ? TakeBytes(bytes, 4) : BytesOf(TakeVarint(bytes)));
    }
  }
  Expect(wanted.form != kFixed || int64_t(values.size()) == wanted.width);
  Expect(wanted.form != kSequence || values.size() % wanted.width == 0);
  return values;
}

// The elements of each output of the op.
std::optional<std::vector<Values>> ParsePlainly(const Values& records,
                                                const std::vector<Wanted>& features) try {
  std::vector<Values> groups[6], outputs;
  for (const Wanted& wanted : features) {
    std::vector<Values> rows;
    size_t longest = 0;
    for (const std::string& record : records) {
      longest = std::max(longest, rows.emplace_back(ReadPlainly(record, wanted)).size());
    }
    Values values, indices, splits = {BytesOf(size_t{0})};
    for (size_t row = 0; row < rows.size(); ++row) {
      if (wanted.form == kSequence) rows[row].resize(longest, wanted.filler());
      for (size_t i = 0; i < rows[row].size(); ++i) {
        values.push_back(rows[row][i]);
        indices.insert(indices.end(), {BytesOf(row), BytesOf(i)});
      }
      splits.push_back(BytesOf(values.size()));
    }
    groups[wanted.form == kSparse ? 1 : wanted.form == kRagged ? 4 : 3].push_back(values);
    if (wanted.form == kRagged) groups[5].push_back(splits);
    if (wanted.form == kSparse) groups[0].push_back(indices);
    if (wanted.form == kSparse) groups[2].push_back({BytesOf(rows.size()), BytesOf(longest)});
  }
  for (const auto& group : groups) outputs.insert(outputs.end(), group.begin(), group.end());
  return outputs;
} catch (Refused) {
  return std::nullopt;
}

Tensor StringsOf(const Values& strings) { return ExactStrings(strings).AsVector().Copy(); }

Tensor DefaultOf(const Wanted& wanted) {
  const int64_t count = wanted.form == kSequence ? 1 : wanted.has_default ? wanted.width : 0;
  if (wanted.kind == 1) return StringsOf(Values(count, wanted.filler()));
  Tensor numbers = Tensor::Allocate(wanted.dtype(), {count});
  std::fill_n(numbers.mutable_bytes(), count * SizeOf(wanted.dtype()), 'x');
  return numbers;
}

std::optional<std::vector<Values>> ParseWithKernel(const Values& records,
                                                   const std::vector<Wanted>& features) try {
  Values sparse, dense, ragged;
  Shape sparse_types, ragged_types, shapes;
  std::vector<Tensor> defaults;
  for (const Wanted& wanted : features) {
    (wanted.is_dense() ? dense : wanted.form == kSparse ? sparse : ragged).push_back(wanted.key);
    if (wanted.is_dense()) {
      shapes.Append(wanted.form == kFixed ? Shape{1, wanted.width} : Shape{2, -1, wanted.width});
      defaults.push_back(DefaultOf(wanted));
    } else {
      (wanted.form == kSparse ? sparse_types : ragged_types).push_back(int(wanted.dtype()));
    }
  }
  Attributes attributes;
  attributes.Set("num_sparse", int64_t(sparse.size()));
  attributes.Set("sparse_types", sparse_types);
  attributes.Set("dense_shapes", shapes);
  attributes.Set("ragged_value_types", ragged_types);
  attributes.Set("ragged_split_types", Shape(ragged.size(), int(DType::kInt64)));

  const ExactStrings exact(records);
  std::vector<Tensor> inputs = {exact.AsVector(), StringsOf({}), StringsOf(sparse),
                                StringsOf(dense), StringsOf(ragged)};
  inputs.insert(inputs.end(), defaults.begin(), defaults.end());
  return RunByName("ParseExampleV2", attributes, inputs,
                   3 * sparse.size() + dense.size() + 2 * ragged.size());
} catch (const Error& error) {
  REQUIRE(error.code() == Code::kInvalidArgument);
  REQUIRE(std::string(error.what()).rfind("record ", 0) == 0);
  return std::nullopt;
}

void Fuzz(FuzzedDataProvider input) {
  std::vector<Wanted> features;
  for (const std::string& key : kKeys) {
    if (!input.ConsumeBool()) continue;
    features.push_back({key, Form(input.ConsumeIntegralInRange(0, 3)),
                        input.ConsumeIntegralInRange(1, 3), input.ConsumeIntegralInRange(1, 3),
                        input.ConsumeBool()});
  }
  Values records(input.ConsumeIntegralInRange(0, 3));
  for (std::string& record : records) record = BuildRecord(input);
  REQUIRE(ParseWithKernel(records, features) == ParsePlainly(records, features));
}

}  // namespace
}  // namespace tfops

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tfops::Fuzz({data, size});
  return 0;
}
