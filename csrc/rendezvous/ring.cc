#include "rendezvous/ring.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/bits.h"
#include "base/error.h"
#include "rendezvous/checksum.h"

namespace tfops::rendezvous {
namespace {

constexpr uint64_t kUnit = 64;
constexpr uint64_t kWaiting = 0x676e6974'69617721;
constexpr uint64_t kTaken = 0x216e656b'61742121;

struct Header {
  uint64_t state;
  uint64_t checksum;  // Of the fields below, the key, and the record's position.
  uint32_t size;
  uint32_t key_size;
  uint64_t addressee;
  uint64_t segment;
  uint64_t body_size;
};

uint64_t ChecksumOf(const Header& header, std::string_view key, uint64_t position) {
  const std::string_view whole(reinterpret_cast<const char*>(&header), sizeof header);
  return Checksum(key, Checksum(whole.substr(offsetof(Header, size)), position));
}

uint64_t BodyOffset(uint64_t key_size) { return RoundUp(sizeof(Header) + key_size, 16); }

uint64_t RecordSize(const Envelope& envelope) {
  return RoundUp(BodyOffset(envelope.key.size()) + envelope.inline_size(), kUnit);
}

void WriteHeader(char* record, uint64_t position, uint64_t state, uint64_t size,
                 const Envelope& envelope) {
  Header header = {state,
                   0,
                   static_cast<uint32_t>(size),
                   static_cast<uint32_t>(envelope.key.size()),
                   envelope.addressee,
                   envelope.segment,
                   envelope.body_size};
  header.checksum = ChecksumOf(header, envelope.key, position);
  Store(record, header);
  CopyShort(record + sizeof header, envelope.key.data(), envelope.key.size());
}

[[noreturn]] void FailDamaged(const char* part) {
  Fail(Code::kDataLoss, "a queue in shared memory has a damaged ", part);
}

}  // namespace

size_t Ring::SizeFor(const Envelope& envelope) { return sizeof(Cursors) + RecordSize(envelope); }

Ring::Ring(char* block, size_t size)
    : cursors_(reinterpret_cast<Cursors*>(block)),
      records_(block + sizeof(Cursors)),
      capacity_(size - sizeof(Cursors)) {
  if (size < kSmallest || size % kUnit != 0 || size > UINT32_MAX) FailDamaged("size");
}

void Ring::CheckCursors(uint64_t behind, uint64_t ahead) const {
  if (ahead - behind > capacity_ || (behind | ahead) % kUnit != 0) FailDamaged("cursor");
}

RingWriter::RingWriter(char* block, size_t size)
    : Ring(block, size), released_(cursors_->released), written_(cursors_->written) {
  CheckCursors(released_, written_);
}

char* RingWriter::Begin(const Envelope& envelope) {
  const uint64_t size = RecordSize(envelope);
  const uint64_t filler = size > LeftInLap(written_) ? LeftInLap(written_) : 0;
  const uint64_t position = written_ + filler;
  begun_ = position + size;
  if (begun_ - released_ > capacity_) {
    const uint64_t released = cursors_->released.load(std::memory_order_acquire);
    CheckCursors(released, written_);
    released_ = released;
    if (begun_ - released_ > capacity_) return nullptr;
  }
  if (filler > 0) WriteHeader(At(written_), written_, kTaken, filler, {});
  char* const record = At(position);
  WriteHeader(record, position, kWaiting, size, envelope);
  return record + BodyOffset(envelope.key.size());
}

void RingWriter::Publish() {
  written_ = begun_;
  cursors_->written.store(written_, std::memory_order_release);
}

RingReader::RingReader(char* block, size_t size) : Ring(block, size), read_(cursors_->released) {}

std::optional<RingReader::Record> RingReader::Next() {
  const uint64_t written = cursors_->written.load(std::memory_order_acquire);
  CheckCursors(read_, written);
  while (read_ != written) {
    const uint64_t position = read_;
    const char* const record = At(position);
    // Another core wrote these lines. Asked for together, they cost one delay and not one each.
    const uint64_t near = std::min({written - position, LeftInLap(position), 8 * kUnit});
    for (uint64_t offset = kUnit; offset < near; offset += kUnit) Prefetch(record + offset);
    const auto header = Load<Header>(record);
    const uint64_t body_offset = BodyOffset(header.key_size);
    if (header.size % kUnit != 0 || header.size > written - position ||
        header.size > LeftInLap(position) || body_offset > header.size ||
        (header.segment == 0 && header.body_size > header.size - body_offset)) {
      FailDamaged("length");
    }
    const std::string_view key(record + sizeof header, header.key_size);
    if (header.checksum != ChecksumOf(header, key, position) ||
        (header.state != kWaiting && header.state != kTaken)) {
      FailDamaged("header");
    }
    held_.push_back({position + header.size, header.state == kTaken});
    read_ += header.size;
    if (header.state == kWaiting) {
      const Envelope envelope = {key, header.addressee, header.segment, header.body_size};
      ++waiting_count_;
      waiting_bytes_ += RecordSize(envelope);
      return Record{envelope, record + body_offset, position, first_index_ + held_.size() - 1};
    }
    ReleaseTaken();
  }
  return std::nullopt;
}

void RingReader::Take(const Record& record) {
  reinterpret_cast<std::atomic<uint64_t>*>(At(record.position))
      ->store(kTaken, std::memory_order_release);
  held_[record.index - first_index_].taken = true;
  --waiting_count_;
  waiting_bytes_ -= RecordSize(record.envelope);
  ReleaseTaken();
}

void RingReader::ReleaseTaken() {
  for (; !held_.empty() && held_.front().taken; held_.pop_front(), ++first_index_) {
    cursors_->released.store(held_.front().end, std::memory_order_release);
  }
}

}  // namespace tfops::rendezvous
