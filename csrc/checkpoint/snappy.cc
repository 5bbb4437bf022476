// The format is the unpacked size as a varint, and then steps. The two low bits of a step's first
// byte say whether it holds literal bytes, or repeats bytes from some distance back.
#include "checkpoint/snappy.h"

#include "base/bits.h"
#include "base/error.h"
#include "records/wire.h"

namespace tfops {
namespace {

enum Step { kLiteral = 0, kNearRepeat = 1, kRepeat = 2, kFarRepeat = 3 };

constexpr uint64_t kLongestShortLiteral = 60;  // A longer one has its length in further bytes.
constexpr uint64_t kBestRatio = 22;            // Three bytes can stand for 64.

[[noreturn]] void FailSnappy() { Fail(Code::kDataLoss, "a compressed block is malformed"); }

uint64_t ReadNumber(WireReader& reader, uint64_t width) {
  const std::string_view bytes = reader.Bytes(width);
  return LoadPartial(bytes.data(), bytes.size());
}

}  // namespace

std::string UnpackSnappy(std::string_view packed, uint64_t longest) {
  WireReader reader(packed);
  const uint64_t size = reader.Varint();
  if (size > kBestRatio * packed.size()) FailSnappy();
  if (size > longest) Fail(Code::kDataLoss, "a compressed block unpacks to more than the limit");
  std::string out;
  out.reserve(size);
  while (reader.more()) {
    const uint64_t first = ReadNumber(reader, 1), step = first & 3;
    uint64_t length = (first >> 2) + 1;
    if (step == kLiteral) {
      if (length > kLongestShortLiteral) {
        length = ReadNumber(reader, length - kLongestShortLiteral) + 1;
      }
      if (length > size - out.size()) FailSnappy();
      out += reader.Bytes(length);
      continue;
    }
    uint64_t distance = ReadNumber(reader, step == kFarRepeat ? 4 : step);
    if (step == kNearRepeat) {
      length = (first >> 2 & 7) + 4;
      distance |= first >> 5 << 8;
    }
    if (distance == 0 || distance > out.size() || length > size - out.size()) FailSnappy();
    // Byte by byte, since a repeat may take in its own output.
    for (; length > 0; --length) out.push_back(out[out.size() - distance]);
  }
  if (!reader.ok() || out.size() != size) FailSnappy();
  return out;
}

}  // namespace tfops
