// Reads protobuf's wire format: fields that each start with a tag, which holds their number and
// the way in which their value is laid out.
//
// Failure   A read past the end, or a malformed varint, ends the reader and clears ok(). So a loop
//           `while (reader.more())` needs one check after it.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/bits.h"

namespace tfops {

enum WireType : uint64_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

constexpr uint64_t Tag(uint64_t field, WireType type) { return field << 3 | type; }

class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : at_(bytes.data()), end_(at_ + bytes.size()) {}

  bool more() const { return at_ != end_; }
  bool ok() const { return ok_; }
  std::string_view rest() const { return {at_, static_cast<size_t>(end_ - at_)}; }

  void Refuse() {
    at_ = end_;
    ok_ = false;
  }

  uint64_t Varint() {
    if (TFOPS_UNLIKELY(at_ == end_)) return Refuse(), 0;
    const uint8_t first = *at_++;
    if (__builtin_expect(first < 0x80, 1)) return first;
    uint64_t value = first & 0x7f;
    for (int shift = 7; shift < 64 && at_ != end_; shift += 7) {
      const uint8_t byte = *at_++;
      value |= uint64_t{byte & 0x7fu} << shift;
      if (byte < 0x80) return value;
    }
    return Refuse(), 0;
  }

  // The same for values of unforeseeable length, without a branch on it. It may load bytes past
  // the end, up to `readable`.
  uint64_t WideVarint(const char* readable) {
    if (TFOPS_UNLIKELY(readable - at_ < 8)) return Varint();
    uint64_t word = Load<uint64_t>(at_);
    const uint64_t last_bytes = ~word & 0x8080808080808080;
    if (last_bytes == 0) return Varint();
    const int64_t length = __builtin_ctzll(last_bytes) / 8 + 1;
    if (TFOPS_UNLIKELY(length > end_ - at_)) return Refuse(), 0;
    at_ += length;
    word &= last_bytes ^ (last_bytes - 1);
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
  }

  // If fewer are left, it fails but returns those, in which an error can still find a name.
  std::string_view Bytes(uint64_t count) {
    if (TFOPS_UNLIKELY(count > static_cast<uint64_t>(end_ - at_))) {
      count = end_ - at_;
      ok_ = false;
    }
    at_ += count;
    return {at_ - count, count};
  }

  std::string_view Delimited() { return Bytes(Varint()); }

  // Passes over the value of a field whose tag was just read.
  void Skip(uint64_t tag) {
    const uint64_t layout = tag & 7;
    if (tag < Tag(1, kVarint) || tag > UINT32_MAX) {
      Refuse();
    } else if (layout == kVarint) {
      Varint();
    } else if (layout == kDelimited) {
      Delimited();
    } else if (layout == kFixed32 || layout == kFixed64) {
      Bytes(layout == kFixed32 ? 4 : 8);
    } else {
      Refuse();
    }
  }

 private:
  const char* at_;
  const char* end_;
  bool ok_ = true;
};

}  // namespace tfops
