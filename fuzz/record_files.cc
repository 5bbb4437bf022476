// Fuzzes RecordSplitter against a plain reader of the whole file, with a CRC computed bit by bit.
//
// The input builds a file of records, of headers that claim any length and of raw bytes, since
// mutation alone would never match a CRC. It then changes bytes, and cuts the file.
#include <fuzzer/FuzzedDataProvider.h>

#include <optional>
#include <string>
#include <vector>

#include "base/cpu.h"
#include "records/framing.h"
#include "require.h"
#include "tensors.h"

namespace tfops {
namespace {

struct Outcome {
  std::vector<std::string> records;  // Those before any error.
  std::optional<Code> error;
  std::string message;  // Of the reference: how the message must start.
};

std::string CrcOf(const std::string& bytes) {
  uint32_t crc = ~0u;
  for (const uint8_t byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc % 2 * 0x82f63b78);
  }
  return BytesOf<uint32_t>((~crc >> 15 | ~crc << 17) + 0xa282ead8);
}

std::string BuildFile(FuzzedDataProvider& input) {
  std::string file;
  for (int count = input.ConsumeIntegralInRange(0, 8); count > 0; --count) {
    const uint8_t choice = input.ConsumeIntegral<uint8_t>();
    std::string bytes = input.ConsumeRandomLengthString();
    if (choice < 224) {
      if (choice >= 192) bytes += bytes + bytes + bytes;  // Long enough for the CRC's lanes.
      std::vector<char> framed(FramedSize(bytes.size()));
      WriteFramed(bytes, framed.data());
      file.append(framed.begin(), framed.end());
    } else if (choice < 240) {
      const std::string length = BytesOf(input.ConsumeIntegral<uint64_t>() >> 4 * (choice % 16));
      file += length + CrcOf(length) + bytes;
    } else {
      file += bytes;
    }
  }
  const auto place = [&] { return input.ConsumeIntegralInRange<size_t>(0, file.size() - 1); };
  if (!file.empty() && input.ConsumeBool()) file[place()] ^= input.ConsumeIntegral<char>();
  if (!file.empty() && input.ConsumeBool()) file.resize(place());
  return file;
}

Outcome ReadPlainly(const std::string& file) {
  std::vector<std::string> records;
  for (size_t at = 0; at < file.size();) {
    const auto refusal = [&](Code code) {
      return Outcome{records, code, Concat("record ", records.size(), ", at byte ", at, ", ")};
    };
    const std::string rest = file.substr(at);
    if (rest.size() < 12 || CrcOf(rest.substr(0, 8)) != rest.substr(8, 4)) {
      return refusal(Code::kDataLoss);
    }
    const uint64_t length = Load<uint64_t>(rest.data());
    if (length > kLongestRecord) return refusal(Code::kInvalidArgument);
    if (rest.size() < length + 16 ||
        CrcOf(rest.substr(12, length)) != rest.substr(12 + length, 4)) {
      return refusal(Code::kDataLoss);
    }
    records.push_back(rest.substr(12, length));
    at += length + 16;
  }
  return {records, std::nullopt, ""};
}

Outcome ReadInPieces(const std::string& file, size_t piece_size, int64_t batch_size) {
  RecordSplitter splitter(batch_size);
  Outcome outcome;
  const auto take = [&] {
    for (const std::string& each : ElementsOf(splitter.Take())) outcome.records.push_back(each);
  };
  try {
    for (size_t start = 0; start < file.size(); start += piece_size) {
      // A block of its own, so that the sanitizer sees a read past it, or a pointer that is kept.
      const std::vector<char> piece(&file[start], &file[std::min(start + piece_size, file.size())]);
      for (size_t used = 0; used < piece.size();) {
        used += splitter.Feed({piece.data() + used, piece.size() - used});
        REQUIRE(used == piece.size() || splitter.count() == batch_size);
        if (splitter.count() == batch_size) take();
      }
    }
    splitter.EndFile();
  } catch (const Error& error) {
    outcome.error = error.code();
    outcome.message = error.what();
  }
  take();
  return outcome;
}

void Fuzz(FuzzedDataProvider input) {
  AllowAvx2(input.ConsumeBool());
  const size_t piece_size = input.ConsumeIntegralInRange<size_t>(1, 2048);
  const int64_t batch_size = input.PickValueInArray<int64_t>({1, 2, 3, INT64_MAX});
  const std::string file = BuildFile(input);
  const Outcome wanted = ReadPlainly(file), found = ReadInPieces(file, piece_size, batch_size);
  REQUIRE(found.error == wanted.error);
  REQUIRE(found.records == wanted.records);
  REQUIRE(found.message.rfind(wanted.message, 0) == 0);
}

}  // namespace
}  // namespace tfops

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tfops::Fuzz({data, size});
  return 0;
}
