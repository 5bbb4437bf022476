#include "lookup/vocabulary_parser.h"

#include <algorithm>

#include "base/error.h"
#include "base/host.h"
#include "base/numbers.h"
#include "lookup/plain_lines.h"

namespace tfops {
namespace {

using namespace std::string_view_literals;

bool StartsWith(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

// Returns the start of `buffer`, which then has at least `size` bytes.
char* WithRoom(Pages& buffer, size_t size) {
  if (TFOPS_UNLIKELY(size > buffer.size())) {
    // Untouched pages cost nothing, and a long step soon reaches huge ones.
    buffer.Grow(std::max(size, (buffer.size() < size_t{2} << 20 ? 8 : 2) * buffer.size() + 1024));
  }
  return buffer.data();
}

int64_t* WithRoomForWords(Pages& buffer, size_t count) {
  return reinterpret_cast<int64_t*>(WithRoom(buffer, count * sizeof(int64_t)));
}

void CheckColumn(const char* argument, int64_t index, const char* role, DType dtype) {
  const auto require = [&](bool allowed, const char* meaning, const char* dtypes) {
    if (allowed) return;
    FailArgument("`", argument, "` ", index, " reads ", meaning, ", which needs ", dtypes, " ",
                 role, ", but the table's are ", NameOf(dtype));
  };
  const bool key_like = dtype == DType::kString || dtype == DType::kInt32 || dtype == DType::kInt64;
  if (index == VocabularyParser::kLineNumber) {
    require(dtype == DType::kInt64, "the line number", "int64");
  } else if (index == VocabularyParser::kWholeLine) {
    require(key_like, "the whole line", "string, int32 or int64");
  } else {
    require(key_like || dtype == DType::kFloat32 || dtype == DType::kFloat64, "a column",
            "string, int32, int64, float32 or float64");
  }
}

}  // namespace

std::string QuoteFilename(const std::string& filename) { return Quote(filename, 4096); }

VocabularyParser::VocabularyParser(Options options)
    : options_(std::move(options)),
      keys_{options_.key_dtype, options_.key_index, {}, {}},
      values_{options_.value_dtype, options_.value_index, {}, {}} {
  if (options_.delimiter.size() != 1) {
    FailArgument("`delimiter` must be exactly one byte, but is ", Quote(options_.delimiter));
  }
  CheckColumn("key_index", keys_.index, "keys", keys_.dtype);
  CheckColumn("value_index", values_.index, "values", values_.dtype);
}

// Empty lines come only after the last entry, so the line at fault is always the next entry's.
template <class... Parts>
void VocabularyParser::FailLine(const Parts&... parts) const {
  FailArgument("line ", skipped_ + entries_ + 1, " of ", QuoteFilename(options_.filename), " ",
               parts...);
}

bool VocabularyParser::Feed(const char* bytes, size_t size) {
  const KernelScope scope;
  ReleaseHostFor(size / 8);
  std::string_view rest(bytes, size);
  bool has_tried_plain_lines = false;
  while (!done()) {
    // Only lines before the first entry can be skipped ones, or start with a byte-order mark.
    if (entries_ > 0 && carried_.empty() && !std::exchange(has_tried_plain_lines, true)) {
      const std::string_view whole_lines = rest.substr(0, rest.rfind('\n') + 1);
      if (TakePlainLines(whole_lines)) rest.remove_prefix(whole_lines.size());
      continue;
    }
    const size_t end = rest.find('\n');
    if (end == std::string_view::npos) {
      Carry(rest);
      return true;
    }
    if (carried_.empty()) {
      TakeLine(rest.substr(0, end));
    } else {
      Carry(rest.substr(0, end));
      TakeLine(carried_);
      carried_.clear();
    }
    rest.remove_prefix(end + 1);
  }
  return false;
}

void VocabularyParser::Carry(std::string_view start_of_line) {
  if (carried_.size() + start_of_line.size() > kLongestLine) {
    FailLine("is longer than the limit of ", kLongestLine >> 20, " MiB");
  }
  carried_ += start_of_line;
}

std::string_view VocabularyParser::WithoutByteOrderMark(std::string_view first_line) const {
  const bool utf32 =
      StartsWith(first_line, "\xff\xfe\0\0"sv) || StartsWith(first_line, "\0\0\xfe\xff"sv);
  if (utf32 || StartsWith(first_line, "\xff\xfe") || StartsWith(first_line, "\xfe\xff")) {
    FailLine("starts with a ", utf32 ? "UTF-32 (or UTF-16)" : "UTF-16",
             " byte-order mark; save the file as UTF-8");
  }
  return first_line.substr(StartsWith(first_line, "\xef\xbb\xbf") ? 3 : 0);
}

void VocabularyParser::TakeLine(std::string_view line) {
  if (entries_ == 0) {
    if (at_first_line()) line = WithoutByteOrderMark(line);
    if (skipped_ < options_.skip_lines) {
      ++skipped_;
      return;
    }
  }
  if (!line.empty() && line.back() == '\r') line.remove_suffix(1);
  if (line.empty()) {
    saw_empty_line_ = true;
    return;
  }
  if (saw_empty_line_) FailLine("is empty; empty lines may come only after the last entry");
  TakeField(keys_, line);
  TakeField(values_, line);
  ++entries_;
}

// Takes all of `text`, or leaves it to TakeLine if the layout is another or any line is special.
bool VocabularyParser::TakePlainLines(std::string_view text) {
  Column& texts = keys_.index == kWholeLine ? keys_ : values_;
  Column& ids = keys_.index == kWholeLine ? values_ : keys_;
  const bool is_plain =
      texts.index == kWholeLine && texts.dtype == DType::kString && ids.index == kLineNumber;
  if (!is_plain || saw_empty_line_) return false;
  const PlainLines lines(text);
  const int64_t entries = entries_ + lines.count();
  const bool has_too_many = options_.vocab_size >= 0 && entries > options_.vocab_size;
  if (lines.has_empty_line() || has_too_many || options_.offset > INT64_MAX - entries) return false;
  const size_t used_bytes = texts.used_bytes + lines.bytes();
  lines.Write(WithRoom(texts.bytes, used_bytes + StringsBuilder::kPadding), texts.used_bytes,
              WithRoomForWords(texts.numbers, entries + 1) + entries_ + 1,
              WithRoomForWords(ids.numbers, entries) + entries_, options_.offset + entries_);
  texts.used_bytes = used_bytes;
  entries_ = entries;
  return true;
}

std::string_view VocabularyParser::Field(std::string_view line, int64_t index) const {
  std::string_view rest = line;
  for (int64_t column = 0;; ++column) {
    const size_t end = rest.find(options_.delimiter[0]);
    if (column == index) return rest.substr(0, end);
    if (end == std::string_view::npos) {
      FailLine("has no column ", index, " (counted from 0) when split at ",
               Quote(options_.delimiter), ": ", Quote(line));
    }
    rest.remove_prefix(end + 1);
  }
}

void VocabularyParser::TakeField(Column& column, std::string_view line) {
  if (column.index == kLineNumber) {
    int64_t id;
    if (__builtin_add_overflow(entries_, options_.offset, &id)) {
      FailLine("gets an id beyond int64 with `offset` ", options_.offset);
    }
    return AppendNumber(column, id);
  }
  const std::string_view field = column.index == kWholeLine ? line : Field(line, column.index);
  switch (column.dtype) {
    case DType::kString:
      return AppendString(column, field);
    case DType::kInt32:
      return ParseNumber<int32_t>(column, field);
    case DType::kInt64:
      return ParseNumber<int64_t>(column, field);
    case DType::kFloat32:
      return ParseNumber<float>(column, field);
    default:
      return ParseNumber<double>(column, field);
  }
}

template <class Number>
void VocabularyParser::ParseNumber(Column& column, std::string_view field) {
  Number number;
  if (!tfops::ParseNumber(field, number)) {
    FailLine("has ", Quote(field), ", which is not a valid ", NameOf(column.dtype));
  }
  AppendNumber(column, number);
}

void VocabularyParser::AppendString(Column& column, std::string_view text) {
  const size_t start = column.used_bytes, end = start + text.size();
  CopyShort(WithRoom(column.bytes, end + StringsBuilder::kPadding) + start, text.data(),
            text.size());
  WithRoomForWords(column.numbers, entries_ + 2)[entries_ + 1] = column.used_bytes = end;
}

template <class Number>
void VocabularyParser::AppendNumber(Column& column, Number number) {
  const size_t used = entries_ * sizeof(Number);
  Store(WithRoom(column.numbers, used + sizeof(Number)) + used, number);
}

Tensor VocabularyParser::FinishColumn(Column& column) const {
  const int64_t readable = column.used_bytes + StringsBuilder::kPadding;
  const Strings strings = {column.numbers.data(), false, column.bytes.data(), readable};
  Tensor tensor = column.dtype == DType::kString
                      ? Tensor::BorrowStrings({entries_}, strings)
                      : Tensor::Borrow(column.dtype, {entries_}, column.numbers.data());
  tensor.SetOwner(OwnerRef(new Holder(std::move(column))));
  return tensor;
}

Entries VocabularyParser::Finish() {
  if (!done() && !carried_.empty() && !(at_first_line() && carried_ == "\xef\xbb\xbf")) {
    TakeLine(carried_);
  }
  const std::string file = QuoteFilename(options_.filename);
  if (options_.vocab_size == 0) {
    Fail(Code::kOutOfRange, "`vocab_size` is 0, so no line of ", file, " would be read");
  }
  if (entries_ == 0 && saw_empty_line_) FailLine("is empty, and no entry follows");
  const std::string after_skipped =
      skipped_ == 0 ? "" : Concat(" after the ", options_.skip_lines, " skipped");
  if (entries_ < options_.vocab_size) {
    FailArgument("`vocab_size` is ", options_.vocab_size, ", but ", file, " has only ", entries_,
                 " lines", after_skipped);
  }
  if (entries_ == 0) {
    Fail(Code::kOutOfRange, "the file ", file, skipped_ == 0 ? " is empty" : " has no line",
         after_skipped);
  }
  return {FinishColumn(keys_), FinishColumn(values_)};
}

}  // namespace tfops
