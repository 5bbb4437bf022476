#include "rendezvous/inbox.h"

#include "base/error.h"
#include "base/host.h"

namespace tfops::rendezvous {
namespace {

// A small tensor that travels with a large one should not hold their segment.
constexpr size_t kSmallestBorrowed = size_t{16} << 10;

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
  if (found) passed_.emplace(key, *found);
  return found.has_value();
}

bool Inbox::Take(std::string_view key, std::optional<DType> dtype, Message* message) {
  const auto oldest = passed_.lower_bound(key);
  if (oldest != passed_.end() && oldest->first == key) {
    *message = Consume(oldest->second, dtype);
    passed_.erase(oldest);
    return true;
  }
  const std::optional<Found> found = ReadUpTo(key);
  if (!found) return false;
  try {
    *message = Consume(*found, dtype);
  } catch (...) {
    passed_.emplace(key, *found);
    throw;
  }
  return true;
}

std::optional<Inbox::Found> Inbox::ReadUpTo(std::string_view key) {
  for (int64_t count = 0; const std::optional<Found> found = ReadNext(); ReleaseHostFor(++count)) {
    const Envelope& envelope = found->record.envelope;
    if (envelope.addressee != 0 && envelope.addressee != incarnation_) {
      Consume(*found, std::nullopt);
    } else if (envelope.key == key) {
      return found;
    } else {
      passed_.emplace(envelope.key, *found);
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
      if (const auto record = ring->second.reader.Next()) return Found{ring, *record};
      current = ring->first;
    }
    if (newest == current) return std::nullopt;
    OpenNextRing();
  }
}

void Inbox::OpenNextRing() {
  const uint64_t current = rings_.empty() ? 0 : rings_.rbegin()->first;
  const uint64_t number = inherited_.empty() ? current + 1 : *inherited_.begin();
  const auto opened = rings_.try_emplace(number, OpenRing(folder_, name_.With(number))).first;
  inherited_.erase(number);
  if (opened != rings_.begin()) RemoveIfFinished(std::prev(opened));
}

void Inbox::RemoveIfFinished(Rings::iterator ring) {
  if (ring->first == rings_.rbegin()->first || !ring->second.reader.AllReadAreTaken()) return;
  folder_.Remove(name_.With(ring->first).text());
  rings_.erase(ring);
}

Message Inbox::Consume(const Found& found, std::optional<DType> dtype) {
  const Envelope& envelope = found.record.envelope;
  Message message;
  Segment segment;
  if (envelope.segment == 0) {
    message.body = ReadBody({found.record.body, envelope.body_size}, kBorrowNothing);
  } else {
    segment = segments_->Open(envelope.segment, envelope.body_size);
    message.body = ReadBody({segment.body(), envelope.body_size},
                            segments_->CanLend() ? kSmallestBorrowed : kBorrowNothing);
  }
  CheckDType(message.body, dtype);
  found.ring->second.reader.Take(found.record);
  if (segment.mapping) message.lease = segments_->Lend(std::move(segment));
  if (message.body.borrowed.empty()) message.lease.reset();
  RemoveIfFinished(found.ring);
  return message;
}

}  // namespace tfops::rendezvous
