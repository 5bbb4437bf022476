#include "rendezvous/inbox.h"

#include <cstring>

#include "base/bits.h"
#include "base/error.h"
#include "base/host.h"

namespace tfops::rendezvous {
namespace {

// A small tensor that travels with a large one should not hold their segment.
constexpr size_t kSmallestBorrowed = size_t{16} << 10;
// A ring shrinks to a quarter or less, so all the copying costs a third of its size at most.
constexpr size_t kLeastShrinkage = 4;

void CheckDType(const Body& body, std::optional<DType> dtype) {
  if (!dtype) return;
  if (body.tensors.size() != 1) {
    Fail(Code::kDataLoss, "a message has ", body.tensors.size(), " tensors where one is due");
  }
  if (body.tensors[0].dtype() != *dtype) {
    FailArgument("`tensor_type` is ", NameOf(*dtype), ", but the value that was sent is ",
                 NameOf(body.tensors[0].dtype()));
  }
}

}  // namespace

Inbox::Inbox(const Roster& roster, int sender)
    : folder_(*roster.folder()),
      channel_(roster.Channel(sender, roster.task())),
      incarnation_(roster.incarnation()),
      name_{kRingFile, sender, roster.task()},
      segments_(std::make_shared<SegmentCache>(roster.folder(), sender, roster.task())) {
  const uint64_t newest = channel_.newest_ring;
  if (incarnation_ == 1 || newest == 0) return;
  inherited_.insert(newest);
  for (const FileName& file : ListFiles(folder_, kRingFile)) {
    if (file.sender == sender && file.receiver == roster.task() && file.number < newest) {
      inherited_.insert(file.number);
    }
  }
}

bool Inbox::Has(std::string_view key) {
  if (passed_.find(key) != passed_.end()) return true;
  const std::optional<Found> found = ReadUpTo(key);
  if (found) Pass(*found, passed_.end());
  return found.has_value();
}

bool Inbox::Offer(std::string_view key, std::optional<DType> dtype, Message* message) {
  std::optional<Found> found = ExtractPassed(key);
  if (!found) found = ReadUpTo(key);
  if (!found) return false;
  try {
    Read(*found, message);
    CheckDType(message->body, dtype);
  } catch (...) {
    Pass(*found, passed_.lower_bound(key));
    throw;
  }
  return true;
}

void Inbox::Accept(Message* message) {
  const Rings::iterator ring = message->found_.place.ring;
  ring->second.reader.Take(message->found_.record);
  if (message->segment_.mapping) message->lease = segments_->Lend(std::move(message->segment_));
  if (message->body.borrowed.empty()) message->lease.reset();
  Tidy(ring);
}

void Inbox::PutBack(const Message& message) {
  Pass(message.found_, passed_.lower_bound(message.found_.record.envelope.key));
}

std::optional<Inbox::Found> Inbox::ExtractPassed(std::string_view key) {
  const auto oldest = passed_.lower_bound(key);
  if (oldest == passed_.end() || oldest->first != key) return std::nullopt;
  const Place place = passed_.extract(oldest).mapped();
  return Found{place, place.ring->second.passed.extract(place.serial).mapped()};
}

std::optional<Inbox::Found> Inbox::ReadUpTo(std::string_view key) {
  for (int64_t count = 0; const std::optional<Found> found = ReadNext(); ReleaseHostFor(++count)) {
    const Envelope& envelope = found->record.envelope;
    if (envelope.addressee != 0 && envelope.addressee != incarnation_) {
      Message outdated;
      Read(*found, &outdated);
      Accept(&outdated);
    } else if (envelope.key == key) {
      return found;
    } else {
      Pass(*found, passed_.end());
    }
  }
  return std::nullopt;
}

std::optional<Inbox::Found> Inbox::ReadNext() {
  while (true) {
    // Read first: once there is a newer ring, nothing is added to this one.
    const uint64_t newest = channel_.newest_ring;
    uint64_t current = 0;
    if (!rings_.empty()) {
      const auto ring = std::prev(rings_.end());
      if (const auto record = ring->second.reader.Next()) {
        return Found{{ring, next_serial_++}, *record};
      }
      current = ring->first;
    }
    if (newest == current) return std::nullopt;
    OpenNextRing();
  }
}

// Among the records of its key, it goes as near before `before` as it can.
void Inbox::Pass(const Found& found, Places::const_iterator before) {
  std::map<uint64_t, RingReader::Record>& records = found.place.ring->second.passed;
  records.emplace_hint(records.end(), found.place.serial, found.record);
  passed_.emplace_hint(before, found.record.envelope.key, found.place);
}

void Inbox::Read(const Found& found, Message* message) {
  const Envelope& envelope = found.record.envelope;
  message->found_ = found;
  message->segment_ = {};
  if (envelope.segment == 0) {
    message->body = ReadBody({found.record.body, envelope.body_size}, kBorrowNothing);
  } else {
    message->segment_ = segments_->Open(envelope.segment, envelope.body_size);
    message->body = ReadBody({message->segment_.body(), envelope.body_size},
                             segments_->CanLend() ? kSmallestBorrowed : kBorrowNothing);
  }
}

void Inbox::OpenNextRing() {
  const uint64_t current = rings_.empty() ? 0 : rings_.rbegin()->first;
  const uint64_t number = inherited_.empty() ? current + 1 : *inherited_.begin();
  const auto opened = rings_.try_emplace(number, OpenRing(folder_, name_.With(number))).first;
  inherited_.erase(number);
  if (opened != rings_.begin()) Tidy(std::prev(opened));
}

// Gives back the room of the taken records, in a ring that the sender has finished with.
void Inbox::Tidy(Rings::iterator ring) {
  if (ring->first == rings_.rbegin()->first) return;
  const RingReader& reader = ring->second.reader;
  if (reader.AllReadAreTaken()) {
    folder_.Remove(name_.With(ring->first).text());
    rings_.erase(ring);
    return;
  }
  const bool is_on_offer = reader.waiting_count() != ring->second.passed.size();
  const size_t size = RoundUp(reader.SizeForWaiting(), PageSize());
  if (is_on_offer || size > ring->second.mapping.size() / kLeastShrinkage) return;
  try {
    Shrink(ring, size);
  } catch (const std::exception&) {
    // The ring is as it was, and the message that was just taken must still be delivered.
  }
}

void Inbox::Shrink(Rings::iterator ring, size_t size) {
  const std::string draft = FileName{kDraftFile, name_.sender, name_.receiver}.text();
  Mapping mapping = folder_.Create(draft, size);
  if (!mapping) return;
  RingWriter writer(mapping.data(), mapping.size());
  MappedRing smaller(std::move(mapping));
  for (const auto& [serial, record] : ring->second.passed) {
    std::memcpy(writer.Begin(record.envelope), record.body, record.envelope.inline_size());
    writer.Publish();
    smaller.passed.emplace_hint(smaller.passed.end(), serial, smaller.reader.Next().value());
  }
  folder_.Rename(draft, name_.With(ring->first).text());
  ring->second = std::move(smaller);
}

}  // namespace tfops::rendezvous
