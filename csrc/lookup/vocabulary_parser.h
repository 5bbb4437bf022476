// Turns the bytes of a vocabulary file into keys and values, one entry per line.
//
// The caller reads the file and feeds it in pieces of any size. Nothing here does I/O, and nothing
// is sized from `vocab_size`. Every error about a line gives the file and the line, counted from 1.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/tensor.h"
#include "lookup/map.h"

namespace tfops {

std::string QuoteFilename(const std::string& filename);

class VocabularyParser {
 public:
  static constexpr int64_t kWholeLine = -2;
  static constexpr int64_t kLineNumber = -1;
  static constexpr size_t kLongestLine = size_t{256} << 20;

  struct Options {
    std::string filename;
    DType key_dtype;
    DType value_dtype;
    int64_t key_index;
    int64_t value_index;
    int64_t vocab_size;  // -1 reads every line.
    std::string delimiter;
    int64_t offset;
    int64_t skip_lines = 0;  // These may hold anything. Only errors count them.
  };

  explicit VocabularyParser(Options options);

  // Returns false once `vocab_size` lines are in, and the rest of the file does not matter.
  bool Feed(const char* bytes, size_t size);

  Entries Finish();

 private:
  // Collects the keys, or the values.
  struct Column {
    DType dtype;
    int64_t index;
    Pages numbers;  // For strings, their offsets. Unlike a Buffer, Pages grow without a copy.
    Pages bytes;
    size_t used_bytes = 0;
  };

  bool done() const { return entries_ == options_.vocab_size; }
  bool at_first_line() const { return skipped_ + entries_ == 0 && !saw_empty_line_; }
  void Carry(std::string_view start_of_line);
  void TakeLine(std::string_view line);
  bool TakePlainLines(std::string_view text);
  std::string_view WithoutByteOrderMark(std::string_view first_line) const;
  void TakeField(Column& column, std::string_view line);
  std::string_view Field(std::string_view line, int64_t index) const;
  Tensor FinishColumn(Column& column) const;

  void AppendString(Column& column, std::string_view text);
  template <class Number>
  void AppendNumber(Column& column, Number number);
  template <class Number>
  void ParseNumber(Column& column, std::string_view field);
  template <class... Parts>
  [[noreturn]] void FailLine(const Parts&... parts) const;

  Options options_;
  Column keys_;
  Column values_;
  std::string carried_;  // The start of a line whose end is in a later piece.
  int64_t skipped_ = 0;
  int64_t entries_ = 0;
  bool saw_empty_line_ = false;  // An error only if an entry follows.
};

}  // namespace tfops
