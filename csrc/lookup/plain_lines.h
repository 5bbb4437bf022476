// Splits the usual vocabulary, in which every line is one key, on all threads.
//
// Threads   The constructor and Write share their work with the pool.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tfops {

class PlainLines {
 public:
  // `text` is whole lines, each of which ends in LF or CRLF. It must outlive this object.
  explicit PlainLines(std::string_view text);

  bool has_empty_line() const { return has_empty_line_; }
  int64_t count() const { return count_; }
  size_t bytes() const { return bytes_; }  // Without the line ends.

  // Copies the lines end to end, from out[start] on, and writes where each ends. `numbers` get
  // `first_number` and those that follow.
  void Write(char* out, int64_t start, int64_t* ends, int64_t* numbers, int64_t first_number) const;

 private:
  struct Part {
    std::string_view text;
    int64_t lines_before;
    size_t bytes_before;
  };

  std::vector<Part> parts_;
  int64_t count_ = 0;
  size_t bytes_ = 0;
  bool has_empty_line_ = false;
};

}  // namespace tfops
