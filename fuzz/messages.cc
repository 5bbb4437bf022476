// Fuzzes the readers of message bodies and of rings.
//
// The input is a script: the real writers make sound memory, which must read back exactly, and
// then it is damaged and its checksums are repaired. So the harness needs no seeds.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <memory>
#include <string>

#include "base/error.h"
#include "rendezvous/checksum.h"
#include "rendezvous/message.h"
#include "rendezvous/ring.h"
#include "require.h"

namespace tfops::rendezvous {
namespace {

using Input = FuzzedDataProvider;

size_t UpTo(Input& input, size_t most) { return input.ConsumeIntegralInRange<size_t>(0, most); }

// Near its old value, near a power of two, or anything.
void DamageWord(Input& input, char* word) {
  const size_t way = UpTo(input, 3);
  const int64_t step = input.ConsumeIntegral<int8_t>();
  uint64_t value = Load<uint64_t>(word);
  if (way == 0) value += step;
  if (way == 1) value += static_cast<uint64_t>(step) << UpTo(input, 63);
  if (way == 2) value = (uint64_t{1} << UpTo(input, 63)) + step;
  if (way == 3) value = input.ConsumeIntegral<uint64_t>();
  Store(word, value);
}

Tensor MakeTensor(Input& input) {
  auto dtype = static_cast<DType>(1 + UpTo(input, kLastDType - 1));
  if (SizeOf(dtype) == 0) dtype = DType::kString;
  Shape shape(UpTo(input, 3), 0);
  for (int64_t& length : shape) length = UpTo(input, 3);
  if (dtype == DType::kString) {
    StringsBuilder builder;
    for (int64_t left = ElementCount(shape); left > 0; --left) {
      builder.Append(std::string(UpTo(input, 20), 'a' + left));
    }
    return builder.Finish(shape);
  }
  Tensor tensor = Tensor::Allocate(dtype, shape);
  for (size_t i = 0; i < tensor.size() * SizeOf(dtype); ++i) tensor.mutable_bytes()[i] = i + 1;
  return tensor;
}

// Exactly as long as the body, so that the sanitizer sees a read past it.
std::vector<char> Write(const std::vector<Tensor>& tensors) {
  TensorList list;
  for (const Tensor& tensor : tensors) list.push_back(&tensor);
  std::vector<char> body(BodySize(list));
  WriteBody(list, body.data());
  return body;
}

std::string_view TableOf(const std::vector<char>& body) {
  return std::string_view(body.data(), body.size()).substr(16, Load<uint64_t>(&body[8]));
}

void FuzzBody(Input& input) {
  std::vector<Tensor> tensors(UpTo(input, 4));
  for (Tensor& tensor : tensors) tensor = MakeTensor(input);
  const size_t borrow_from = UpTo(input, 255);
  const std::vector<char> sound = Write(tensors);
  REQUIRE(Write(ReadBody({sound.data(), sound.size()}, borrow_from).tensors) == sound);

  std::vector<char> body(input.ConsumeBool() ? UpTo(input, sound.size() + 128) : sound.size());
  std::copy_n(sound.begin(), std::min(sound.size(), body.size()), body.begin());
  const bool repairs = UpTo(input, 7) < 7;
  if (body.size() >= 16) {
    while (input.remaining_bytes() > 0) {
      DamageWord(input, &body[8 * UpTo(input, body.size() / 8 - 1)]);
    }
    if (repairs) Store(body.data(), Checksum(TableOf(body), body.size()));
  }
  Body read;
  try {
    read = ReadBody({body.data(), body.size()}, borrow_from);
  } catch (const Error& error) {
    REQUIRE(error.code() == Code::kDataLoss);
    return;
  }
  // A list of tensors has one encoding, but for the padding.
  const std::vector<char> again = Write(read.tensors);
  REQUIRE(again.size() == body.size() && TableOf(again) == TableOf(body));
}

// Runs a writer and a reader on one block. Until that is damaged, they must act as a queue does.
class RingScript {
 public:
  explicit RingScript(Input& input)
      : input_(input),
        size_(Ring::kSmallest + 64 * UpTo(input, 16)),
        block_(static_cast<char*>(std::aligned_alloc(64, size_)), &std::free) {
    std::memset(block_.get(), 0, size_);
    writer_.emplace(block_.get(), size_);
    reader_.emplace(block_.get(), size_);
  }

  void Run() {
    try {
      while (input_.remaining_bytes() > 0) Step();
    } catch (const Error& error) {
      REQUIRE(damaged_ && error.code() == Code::kDataLoss);
    }
  }

 private:
  // The layout is in docs/processes.md.
  static constexpr size_t kReleased = 64, kRecords = 128;
  static constexpr size_t kChecksum = 8, kSize = 16, kKeySize = 20, kKey = 48;

  struct Sent {
    std::string key;
    std::string body;
    uint64_t addressee;
    uint64_t segment;
    bool operator==(const Sent& other) const {
      return key == other.key && body == other.body && addressee == other.addressee &&
             segment == other.segment;
    }
  };

  // Reads every byte that the record points at.
  static Sent Copy(const RingReader::Record& record) {
    const Envelope& envelope = record.envelope;
    return {std::string(envelope.key),
            std::string(record.body, envelope.segment == 0 ? envelope.body_size : 0),
            envelope.addressee, envelope.segment};
  }

  void Step() {
    switch (UpTo(input_, 5)) {
      case 0:
        return Send();
      case 1:
        return Read();
      case 2:
        return Take();
      case 3:
        writer_.emplace(block_.get(), size_);
        return;
      case 4:
        reader_.emplace(block_.get(), size_);
        return held_.clear();
      default:
        return Damage();
    }
  }

  void Send() {
    ++sends_;
    Sent sent = {std::string(UpTo(input_, 40), sends_), "", UpTo(input_, 2), UpTo(input_, 1)};
    const size_t body_size = UpTo(input_, 255);
    if (sent.segment == 0) sent.body.assign(body_size, ~sends_);
    char* const body = writer_->Begin({sent.key, sent.addressee, sent.segment, body_size});
    if (body == nullptr) return;
    std::copy(sent.body.begin(), sent.body.end(), body);
    if (UpTo(input_, 7) == 7) return;  // As if the writer died here.
    writer_->Publish();
    waiting_.push_back(sent);
  }

  void Read() {
    const std::optional<RingReader::Record> record = reader_->Next();
    REQUIRE(damaged_ || record.has_value() == (held_.size() < waiting_.size()));
    if (record) held_.push_back(*record);
  }

  void Take() {
    if (held_.empty()) return;
    const size_t which = UpTo(input_, held_.size() - 1);
    const Sent found = Copy(held_[which]);
    if (!damaged_) {
      REQUIRE(found == waiting_[which]);
      waiting_.erase(waiting_.begin() + which);
    }
    reader_->Take(held_[which]);
    held_.erase(held_.begin() + which);
    REQUIRE(damaged_ || reader_->AllReadAreTaken() == held_.empty());
  }

  void Damage() {
    damaged_ = true;
    const size_t line = 64 * UpTo(input_, size_ / 64 - 1);
    DamageWord(input_, block_.get() + line + 8 * UpTo(input_, 7));
    if (line >= kRecords && UpTo(input_, 7) < 7) RepairChecksum(line);
  }

  void RepairChecksum(size_t offset) {
    const uint64_t capacity = size_ - kRecords;
    const auto released = Load<uint64_t>(block_.get() + kReleased);
    const uint64_t position =
        released + (offset - kRecords + capacity - released % capacity) % capacity;
    const std::string_view record(block_.get() + offset, size_ - offset);
    const std::string_view key = record.substr(kKey, Load<uint32_t>(&record[kKeySize]));
    Store(block_.get() + offset + kChecksum,
          Checksum(key, Checksum(record.substr(kSize, kKey - kSize), position)));
  }

  Input& input_;
  const size_t size_;
  const std::unique_ptr<char, void (*)(void*)> block_;
  std::optional<RingWriter> writer_;
  std::optional<RingReader> reader_;
  std::deque<Sent> waiting_;             // Published and not taken, in order.
  std::deque<RingReader::Record> held_;  // The first of those, which the reader has seen.
  uint8_t sends_ = 0;
  bool damaged_ = false;
};

}  // namespace
}  // namespace tfops::rendezvous

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  if (input.ConsumeBool()) {
    tfops::rendezvous::FuzzBody(input);
  } else {
    tfops::rendezvous::RingScript(input).Run();
  }
  return 0;
}
