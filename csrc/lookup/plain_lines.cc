#include "lookup/plain_lines.h"

#include <algorithm>

#include "base/bits.h"
#include "base/cpu.h"
#include "base/thread_pool.h"

namespace tfops {
namespace {

constexpr size_t kLeastPartBytes = size_t{64} << 10;

struct LineEnds {
  size_t line_feeds = 0;
  size_t carriage_returns = 0;  // Those before a line feed.
  bool has_empty_line = false;
};

LineEnds CountLineEnds(std::string_view text) {
  if (text.substr(0, 1) == "\n" || text.substr(0, 2) == "\r\n") return {0, 0, true};
  return WithBestIsa([text](auto) {
    LineEnds ends{text[1] == '\n'};
    // Sums of one byte let the compiler take a vector of text at a time.
    constexpr size_t kBlock = 224;
    for (size_t first = 2; first < text.size(); first += kBlock) {
      uint8_t line_feeds = 0, carriage_returns = 0, empty = 0;
      for (size_t i = first; i < std::min(first + kBlock, text.size()); ++i) {
        const uint8_t is_end = text[i] == '\n', is_crlf = is_end & (text[i - 1] == '\r');
        line_feeds += is_end;
        carriage_returns += is_crlf;
        empty |= (is_end & (text[i - 1] == '\n')) | (is_crlf & (text[i - 2] == '\n'));
      }
      ends.line_feeds += line_feeds;
      ends.carriage_returns += carriage_returns;
      ends.has_empty_line |= empty != 0;
    }
    return ends;
  });
}

}  // namespace

// One part for each thread, since two that write to the same new huge page both wait for it.
PlainLines::PlainLines(std::string_view text) {
  const size_t threads = text.size() < 2 * kLeastPartBytes ? 1 : ThreadCount();
  const size_t part_bytes = std::max(kLeastPartBytes, text.size() / threads);
  while (!text.empty()) {
    const size_t size = text.find('\n', std::min(part_bytes, text.size() - 1)) + 1;
    parts_.push_back({text.substr(0, size), 0, 0});
    text.remove_prefix(size);
  }
  std::vector<LineEnds> ends(parts_.size());
  ParallelFor(parts_.size(), [&](int64_t i) { ends[i] = CountLineEnds(parts_[i].text); });
  for (size_t i = 0; i < parts_.size(); ++i) {
    parts_[i].lines_before = count_;
    parts_[i].bytes_before = bytes_;
    count_ += ends[i].line_feeds;
    bytes_ += parts_[i].text.size() - ends[i].line_feeds - ends[i].carriage_returns;
    has_empty_line_ |= ends[i].has_empty_line;
  }
}

void PlainLines::Write(char* out, int64_t start, int64_t* ends, int64_t* numbers,
                       int64_t first_number) const {
  ParallelFor(parts_.size(), [&](int64_t i) {
    int64_t line = parts_[i].lines_before, used = start + parts_[i].bytes_before;
    for (std::string_view rest = parts_[i].text; !rest.empty(); ++line) {
      const size_t line_feed = rest.find('\n');
      const size_t size = line_feed - (rest[line_feed - 1] == '\r');
      CopyShort(out + used, rest.data(), size);
      ends[line] = used += size;
      numbers[line] = first_number + line;
      rest.remove_prefix(line_feed + 1);
    }
  });
}

}  // namespace tfops
