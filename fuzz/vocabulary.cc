// Fuzzes VocabularyParser against a plain reader of the whole text.
//
// The end of the input chooses the options and the size of the pieces. The rest is the file.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "lookup/vocabulary_parser.h"
#include "require.h"
#include "tensors.h"

namespace tfops {
namespace {

using namespace std::string_literals;
using Options = VocabularyParser::Options;

struct Outcome {
  std::vector<std::string> keys;  // Numbers are given by their bytes.
  std::vector<std::string> values;
  std::optional<Code> error;
  std::string message;  // Of the reference: how the message must start.
};

Outcome Refusal(Code code, std::string message = "") { return {{}, {}, code, message}; }

std::vector<std::string> Split(const std::string& text, char separator) {
  std::vector<std::string> parts(1);
  for (const char byte : text) {
    if (byte == separator) {
      parts.emplace_back();
    } else {
      parts.back() += byte;
    }
  }
  return parts;
}

std::optional<std::string> ReadElement(std::string text, DType dtype) {
  if (dtype == DType::kString) return text;
  text.erase(text.find_last_not_of(" \t\n\v\f\r") + 1);  // The C library skips those in front.
  char* end;
  std::string bytes;
  if (dtype == DType::kFloat32) {
    bytes = BytesOf(std::strtof(text.c_str(), &end));
  } else if (dtype == DType::kFloat64) {
    bytes = BytesOf(std::strtod(text.c_str(), &end));
  } else {
    errno = 0;
    const int64_t number = std::strtoll(text.c_str(), &end, 10);
    if (errno != 0 || (dtype == DType::kInt32 && number != int32_t(number))) return std::nullopt;
    bytes = BytesOf(number).substr(0, SizeOf(dtype));
  }
  if (text.empty() || end != text.c_str() + text.size()) return std::nullopt;
  return bytes;
}

std::optional<std::string> ReadColumn(const std::string& line, int64_t line_number, int64_t index,
                                      DType dtype, const Options& options) {
  if (index == VocabularyParser::kWholeLine) return ReadElement(line, dtype);
  if (index == VocabularyParser::kLineNumber) {
    if (options.offset > INT64_MAX - line_number) return std::nullopt;
    return BytesOf(line_number + options.offset);
  }
  const std::vector<std::string> fields = Split(line, options.delimiter[0]);
  if (size_t(index) >= fields.size()) return std::nullopt;
  return ReadElement(fields[index], dtype);
}

Outcome ReadPlainly(std::string text, const Options& options) {
  if (options.vocab_size == 0) return Refusal(Code::kOutOfRange);
  for (const std::string& mark : {"\xff\xfe"s, "\xfe\xff"s, "\0\0\xfe\xff"s}) {
    if (text.rfind(mark, 0) == 0) return Refusal(Code::kInvalidArgument, "line 1 ");
  }
  if (text.rfind("\xef\xbb\xbf", 0) == 0) text.erase(0, 3);
  for (int64_t i = 0; i < options.skip_lines; ++i) {
    text.erase(0, std::min(text.find('\n'), text.size()) + 1);
  }
  if (text.empty()) {
    return Refusal(options.vocab_size > 0 ? Code::kInvalidArgument : Code::kOutOfRange);
  }
  std::vector<std::string> lines = Split(text, '\n');
  for (std::string& line : lines) {
    if (!line.empty() && line.back() == '\r') line.pop_back();
  }
  while (lines.size() > 1 && lines.back().empty()) lines.pop_back();

  Outcome read;
  for (int64_t i = 0; i < int64_t(lines.size()) && i != options.vocab_size; ++i) {
    const auto key = ReadColumn(lines[i], i, options.key_index, options.key_dtype, options);
    const auto value = ReadColumn(lines[i], i, options.value_index, options.value_dtype, options);
    if (lines[i].empty() || !key || !value) {
      return Refusal(Code::kInvalidArgument, Concat("line ", options.skip_lines + i + 1, " "));
    }
    read.keys.push_back(*key);
    read.values.push_back(*value);
  }
  if (int64_t(lines.size()) < options.vocab_size) return Refusal(Code::kInvalidArgument, "`vocab");
  return read;
}

Outcome ReadInPieces(const std::string& text, const Options& options, size_t piece_size) try {
  VocabularyParser parser(options);
  for (size_t start = 0; start < text.size(); start += piece_size) {
    // A block of its own, so that the sanitizer sees a read past it, or a pointer that is kept.
    const std::vector<char> piece(&text[start], &text[std::min(start + piece_size, text.size())]);
    if (!parser.Feed(piece.data(), piece.size())) break;
  }
  const Entries entries = parser.Finish();
  return {ElementsOf(entries.keys), ElementsOf(entries.values), std::nullopt, ""};
} catch (const Error& error) {
  return Refusal(error.code(), error.what());
}

void ChooseColumn(FuzzedDataProvider& input, int64_t& index, DType& dtype) {
  constexpr DType kDTypes[] = {DType::kInt64, DType::kString, DType::kInt32, DType::kFloat32,
                               DType::kFloat64};
  index = input.ConsumeIntegralInRange<int>(-2, 3);
  const int last = index >= 0 ? 4 : index == VocabularyParser::kWholeLine ? 2 : 0;
  dtype = kDTypes[input.ConsumeIntegralInRange(0, last)];
}

void Fuzz(FuzzedDataProvider input) {
  Options options;
  options.filename = "words.txt";
  ChooseColumn(input, options.key_index, options.key_dtype);
  ChooseColumn(input, options.value_index, options.value_dtype);
  options.vocab_size = input.PickValueInArray<int64_t>({-1, -1, -1, -1, 0, 1, 2, 5, INT64_MAX});
  options.offset = input.PickValueInArray<int64_t>({0, 7, -1, INT64_MIN, INT64_MAX - 2});
  options.skip_lines = input.PickValueInArray<int64_t>({0, 0, 0, 1, 3});
  options.delimiter = input.ConsumeIntegral<char>();
  const size_t piece_size = input.ConsumeIntegralInRange<size_t>(1, 256);
  const std::string text = input.ConsumeRemainingBytesAsString();

  const Outcome wanted = ReadPlainly(text, options);
  const Outcome found = ReadInPieces(text, options, piece_size);
  REQUIRE(found.error == wanted.error);
  REQUIRE(found.keys == wanted.keys && found.values == wanted.values);
  REQUIRE(found.message.rfind(wanted.message, 0) == 0);
  REQUIRE(found.message == ReadInPieces(text, options, text.size()).message);
}

}  // namespace
}  // namespace tfops

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tfops::Fuzz({data, size});
  return 0;
}
