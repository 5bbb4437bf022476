#include "rendezvous/outbox.h"

#include <algorithm>

#include "base/bits.h"

namespace tfops::rendezvous {
namespace {

constexpr size_t kLargestRing = size_t{256} << 10;
constexpr size_t kLargestInlineBody = size_t{32} << 10;

}  // namespace

Outbox::Outbox(const Roster& roster, int receiver)
    : folder_(*roster.folder()),
      channel_(roster.Channel(roster.task(), receiver)),
      name_{kRingFile, roster.task(), receiver},
      segments_(folder_, roster.task(), receiver, channel_.newest_segment) {
  if (const uint64_t newest = channel_.newest_ring) {
    mapping_ = OpenRing(folder_, name_.With(newest));
    ring_.emplace(mapping_.data(), mapping_.size());
  }
}

void Outbox::Put(std::string_view key, uint64_t addressee, const TensorList& tensors) {
  Envelope envelope = {key, addressee, 0, BodySize(tensors)};
  if (envelope.body_size <= kLargestInlineBody) {
    WriteBody(tensors, Begin(envelope));
    return ring_->Publish();
  }
  Segment segment = segments_.Acquire(envelope.body_size);
  envelope.segment = segment.number;
  try {
    Begin(envelope);
    WriteBody(tensors, segment.body());
  } catch (...) {
    segments_.Discard(std::move(segment));
    throw;
  }
  segments_.Queue(std::move(segment));
  ring_->Publish();
  segments_.Trim();
}

char* Outbox::Begin(const Envelope& envelope) {
  if (char* const body = ring_ ? ring_->Begin(envelope) : nullptr) return body;
  StartRing(RoundUp(Ring::SizeFor(envelope), PageSize()));
  return ring_->Begin(envelope);
}

void Outbox::StartRing(size_t least) {
  const uint64_t number = channel_.newest_ring + 1;
  const std::string name = name_.With(number).text();
  const size_t wanted = std::max(least, std::min(2 * mapping_.size(), kLargestRing));
  Mapping mapping = folder_.Create(name, wanted);
  if (!mapping) FreeReturnedSegments(folder_);
  for (size_t size = wanted; !mapping; size = size / 2 / PageSize() * PageSize()) {
    mapping = folder_.Create(name, std::max(size, least));
    if (!mapping && size <= least) folder_.FailFull(least);
  }
  ring_.emplace(mapping.data(), mapping.size());
  mapping_ = std::move(mapping);
  channel_.newest_ring = number;
}

}  // namespace tfops::rendezvous
