#include "columns/arrow.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "base/error.h"
#include "base/host.h"

namespace tfops {
namespace {

enum class Layout { kNull, kBits, kFixed, kOffsets32, kOffsets64, kViews };

struct Format {
  DType dtype;
  Layout layout;
  size_t width = 0;  // Of a kFixed element.

  bool has_offsets() const { return layout == Layout::kOffsets32 || layout == Layout::kOffsets64; }
};

Format ParseFormat(std::string_view text) {
  constexpr std::string_view kLetters = "cCsSiIlLefg";
  constexpr DType kNumbers[] = {DType::kInt8,    DType::kUInt8,   DType::kInt16,  DType::kUInt16,
                                DType::kInt32,   DType::kUInt32,  DType::kInt64,  DType::kUInt64,
                                DType::kFloat16, DType::kFloat32, DType::kFloat64};
  if (text.size() == 1 && kLetters.find(text) != std::string_view::npos) {
    const DType dtype = kNumbers[kLetters.find(text)];
    return {dtype, Layout::kFixed, SizeOf(dtype)};
  }
  if (text == "n") return {DType::kString, Layout::kNull};
  if (text == "b") return {DType::kBool, Layout::kBits};
  if (text == "u" || text == "z") return {DType::kString, Layout::kOffsets32};
  if (text == "U" || text == "Z") return {DType::kString, Layout::kOffsets64};
  if (text == "vu" || text == "vz") return {DType::kString, Layout::kViews};
  if (text.substr(0, 2) == "w:") {
    return {DType::kString, Layout::kFixed, std::strtoul(text.data() + 2, nullptr, 10)};
  }
  FailArgument("expected an Arrow column of numbers, booleans, strings or binary values, but its ",
               "format is ", Quote(text));
}

[[noreturn]] void FailInvalid(const char* part) {
  FailArgument("the Arrow column has invalid ", part);
}

bool IsTable(std::string_view format) { return format == "+s"; }
bool IsRuns(std::string_view format) { return format == "+r"; }
bool IsFixedList(std::string_view format) { return format.substr(0, 3) == "+w:"; }
bool IsList(std::string_view format) {
  return format == "+l" || format == "+L" || IsFixedList(format);
}

void CheckSchema(const ArrowSchema& schema, size_t depth = 1) {
  if (depth > kMaxRank) FailArgument("the Arrow column is nested more than ", kMaxRank, " deep");
  if (!IsTable(schema.format) && !IsList(schema.format) && !IsRuns(schema.format)) {
    ParseFormat(schema.format);
  }
  for (int64_t i = 0; i < schema.n_children; ++i) CheckSchema(*schema.children[i], depth + 1);
}

// Nested columns have their validity bits where flat ones do.
constexpr Format kOnlyValidity = {DType::kBool, Layout::kBits};

ArrowArray Slice(ArrowArray array, int64_t first, int64_t count) {
  if (first < 0 || count < 0 || count > array.length - first) FailInvalid("offsets");
  array.offset += first;
  array.length = count;
  return array;
}

// Where list `i` of a chunk starts among its items. `format` is "+l" or "+L".
int64_t ListStart(const ArrowArray& array, std::string_view format, int64_t i) {
  const char* const offsets = static_cast<const char*>(array.buffers[1]);
  if (format == "+l") return Load<int32_t>(offsets + 4 * (array.offset + i));
  return Load<int64_t>(offsets + 8 * (array.offset + i));
}

class Chunk {
 public:
  Chunk(const ArrowArray& array, Format format) : array_(array), format_(format) {}

  int64_t length() const { return array_.length; }

  bool may_have_nulls() const {
    return format_.layout == Layout::kNull || (array_.null_count != 0 && Buffer(0) != nullptr);
  }

  bool IsNull(int64_t i) const {
    return may_have_nulls() && (format_.layout == Layout::kNull || !Bit(0, i));
  }

  const char* fixed() const { return Buffer(1) + array_.offset * format_.width; }

  // Only the offsets asked for are checked, since many chunks may share one large dictionary.
  Strings strings(int64_t first, int64_t count) const {
    const bool narrow = format_.layout == Layout::kOffsets32;
    Strings all{Buffer(1) + (array_.offset + first) * (narrow ? 4 : 8), narrow, Buffer(2), 0};
    all.readable = all.Offset(length() - first);
    if (!all.Ascend(count)) FailInvalid("offsets");
    if (all.bytes == nullptr) all.bytes = "";
    return all;
  }

  // The bytes of an element that is not null.
  std::string_view operator[](int64_t i) const {
    switch (format_.layout) {
      case Layout::kViews:
        return View(i);
      case Layout::kFixed:
        return {fixed() + i * format_.width, format_.width};
      case Layout::kBits:
        return {Bit(1, i) ? "\1" : "\0", 1};
      default:
        return strings(i, 1)[0];
    }
  }

  // Of dictionary indices and the ends of runs.
  int64_t Integer(int64_t i) const {
    const char* const at = fixed() + i * format_.width;
    switch (format_.dtype) {
      case DType::kInt8:
        return Load<int8_t>(at);
      case DType::kInt16:
        return Load<int16_t>(at);
      case DType::kInt32:
        return Load<int32_t>(at);
      default:
        return format_.width == 8 ? Load<int64_t>(at) : LoadPartial(at, format_.width);
    }
  }

 private:
  const char* Buffer(int64_t index) const {
    return static_cast<const char*>(array_.buffers[index]);
  }

  bool Bit(int buffer, int64_t i) const {
    return Buffer(buffer)[(array_.offset + i) / 8] >> (array_.offset + i) % 8 & 1;
  }

  // | length | 12 bytes |, or | length | 4 bytes | buffer | offset |. The last buffer holds sizes.
  std::string_view View(int64_t i) const {
    const char* const view = Buffer(1) + 16 * (array_.offset + i);
    const int64_t size = Load<uint32_t>(view);
    if (size <= 12) return {view + 4, static_cast<size_t>(size)};
    const int64_t buffer = Load<uint32_t>(view + 8);
    const int64_t start = Load<uint32_t>(view + 12);
    if (buffer >= array_.n_buffers - 3 ||
        start + size > Load<int64_t>(Buffer(array_.n_buffers - 1) + 8 * buffer)) {
      FailInvalid("views");
    }
    return {Buffer(2 + buffer) + start, static_cast<size_t>(size)};
  }

  const ArrowArray& array_;
  const Format format_;
};

// Collects elements of either kind.
class Sink {
 public:
  Sink(DType dtype, int64_t count) : count_(count), is_text_(dtype == DType::kString) {
    if (is_text_) {
      texts_.Reserve(count, 8 * count);
    } else {
      numbers_ = Tensor::Allocate(dtype, {count});
    }
  }

  // For numbers, `bytes` may hold several.
  void Append(std::string_view bytes) {
    if (is_text_) return texts_.Append(bytes);
    CopyShort(numbers_.mutable_bytes() + used_, bytes.data(), bytes.size());
    used_ += bytes.size();
  }

  void AppendChunk(const Chunk& chunk, Format format) {
    if (format.has_offsets())
      return texts_.AppendAll(chunk.strings(0, chunk.length()), chunk.length());
    if (!is_text_ && format.layout == Layout::kFixed) {
      return Append({chunk.fixed(), chunk.length() * format.width});
    }
    for (int64_t i = 0; i < chunk.length(); ++i) Append(chunk[i]);
  }

  Tensor Finish() { return is_text_ ? texts_.Finish({count_}) : std::move(numbers_); }

 private:
  const int64_t count_;
  const bool is_text_;
  StringsBuilder texts_;
  Tensor numbers_;
  size_t used_ = 0;
};

[[noreturn]] void FailNull(int64_t position) { FailArgument("element ", position, " is null"); }

void RefuseNulls(const Chunk& chunk, int64_t first) {
  for (int64_t i = 0; i < chunk.length() && chunk.may_have_nulls(); ++i) {
    if (chunk.IsNull(i)) FailNull(first + i);
  }
}

}  // namespace

ArrowImport::~ArrowImport() {
  if (schema_.release != nullptr) schema_.release(&schema_);
  for (ArrowArray& chunk : chunks_) {
    if (chunk.release != nullptr) chunk.release(&chunk);
  }
}

ArrowColumn ArrowImport::TakeArray(ArrowSchema* schema, ArrowArray* array) {
  if (schema->release == nullptr || array->release == nullptr) FailInvalid("(released) data");
  chunks_.push_back(*array);
  schema_ = *schema;
  array->release = nullptr;
  schema->release = nullptr;
  CheckSchema(schema_);
  return {&schema_, {chunks_.begin(), chunks_.end()}};
}

ArrowColumn ArrowImport::TakeStream(ArrowArrayStream* stream) {
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* const reason = stream->get_last_error(stream);
    FailArgument("the Arrow stream failed: ", reason != nullptr ? reason : std::strerror(status));
  };
  if (stream->release == nullptr) FailInvalid("(released) data");
  check(stream->get_schema(stream, &schema_));
  CheckSchema(schema_);  // Before a stream of the wrong kind is consumed.
  do {
    check(stream->get_next(stream, &chunks_.emplace_back()));
  } while (chunks_.back().release != nullptr);
  chunks_.pop_back();
  return {&schema_, {chunks_.begin(), chunks_.end()}};
}

int64_t ArrowColumn::length() const {
  int64_t total = 0;
  for (const ArrowArray& array : chunks_) total += array.length;
  return total;
}

bool ArrowColumn::is_table() const { return IsTable(schema_->format); }

bool ArrowColumn::is_list() const { return IsList(schema_->format); }

void ArrowColumn::RefuseNullRows() const {
  int64_t first = 0;
  for (const ArrowArray& array : chunks_) {
    RefuseNulls(Chunk(array, kOnlyValidity), first);
    first += array.length;
  }
}

ArrowColumn ArrowColumn::Field(int64_t index) const {
  RefuseNullRows();
  std::vector<ArrowArray> parts;
  for (const ArrowArray& array : chunks_) {
    parts.push_back(Slice(*array.children[index], array.offset, array.length));
  }
  return {schema_->children[index], std::move(parts)};
}

int64_t ArrowColumn::list_size() const {
  return IsFixedList(schema_->format) ? std::strtol(schema_->format + 3, nullptr, 10) : -1;
}

Tensor ArrowColumn::ListLengths() const {
  const std::string_view format = schema_->format;
  Tensor lengths = Tensor::Allocate(DType::kInt64, {length()});
  int64_t* out = lengths.mutable_data<int64_t>();
  for (const ArrowArray& array : chunks_) {
    for (int64_t i = 0; i < array.length; ++i) {
      const int64_t start = ListStart(array, format, i);
      const int64_t end = ListStart(array, format, i + 1);
      if (start < 0 || end < start) FailInvalid("offsets");
      *out++ = end - start;
    }
  }
  return lengths;
}

ArrowColumn ArrowColumn::Items() const {
  RefuseNullRows();
  const int64_t size = list_size();
  std::vector<ArrowArray> parts;
  for (const ArrowArray& array : chunks_) {
    if (array.length == 0) continue;
    const auto start_of = [&](int64_t i) {
      return size >= 0 ? (array.offset + i) * size : ListStart(array, schema_->format, i);
    };
    const int64_t start = start_of(0);
    const int64_t end = start_of(array.length);
    if (start < 0 || end < start) FailInvalid("offsets");
    parts.push_back(Slice(*array.children[0], start, end - start));
  }
  return {schema_->children[0], std::move(parts)};
}

Tensor ArrowColumn::ReadRuns() const {
  if (schema_->children[1]->dictionary != nullptr) FailInvalid("runs of a dictionary");
  const Format end_format = ParseFormat(schema_->children[0]->format);
  const Format value_format = ParseFormat(schema_->children[1]->format);
  Sink sink(value_format.dtype, length());
  int64_t first = 0;
  for (const ArrowArray& array : chunks_) {
    const Chunk ends(*array.children[0], end_format);
    const Chunk values(*array.children[1], value_format);
    const int64_t run_count = std::min(ends.length(), values.length());
    int64_t run = 0;
    for (int64_t i = 0; i < array.length; ++i) {
      while (run < run_count && ends.Integer(run) <= array.offset + i) ++run;
      if (run == run_count) FailInvalid("runs");
      if (values.IsNull(run)) FailNull(first + i);
      sink.Append(values[run]);
    }
    first += array.length;
  }
  return sink.Finish();
}

Tensor ArrowColumn::Read() const {
  const KernelScope scope;
  if (IsRuns(schema_->format)) return ReadRuns();
  const Format format = ParseFormat(schema_->format);
  const bool is_encoded = schema_->dictionary != nullptr;
  const Format values = is_encoded ? ParseFormat(schema_->dictionary->format) : format;
  if (is_encoded && schema_->dictionary->dictionary != nullptr) FailInvalid("nested dictionaries");
  const int64_t total = length();
  ReleaseHostFor(total);

  const bool plain_numbers = format.layout == Layout::kFixed && format.dtype != DType::kString;
  if (chunks_.size() == 1 && total > 0 && !is_encoded && (plain_numbers || format.has_offsets())) {
    const Chunk chunk(chunks_[0], format);
    RefuseNulls(chunk, 0);
    if (!plain_numbers) return Tensor::BorrowStrings({total}, chunk.strings(0, chunk.length()));
    if (reinterpret_cast<uintptr_t>(chunk.fixed()) % format.width == 0) {
      return Tensor::Borrow(format.dtype, {total}, chunk.fixed());
    }
  }

  Sink sink(values.dtype, total);
  int64_t first = 0;
  for (const ArrowArray& array : chunks_) {
    if (array.length == 0) continue;
    const Chunk chunk(array, format);
    if (is_encoded) {
      const Chunk dictionary(*array.dictionary, values);
      for (int64_t i = 0; i < chunk.length(); ++i) {
        if (chunk.IsNull(i)) FailNull(first + i);
        const int64_t index = chunk.Integer(i);
        if (index < 0 || index >= dictionary.length()) FailInvalid("dictionary indices");
        if (dictionary.IsNull(index)) FailNull(first + i);
        sink.Append(dictionary[index]);
      }
    } else {
      RefuseNulls(chunk, first);
      sink.AppendChunk(chunk, format);
    }
    first += chunk.length();
  }
  return sink.Finish();
}

}  // namespace tfops
