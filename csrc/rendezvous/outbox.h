// The sending end of the channel from this task to another.
//
// A channel is a series of rings. When the newest is full the sender starts another, so it never
// waits, and the receiver removes the old one once it has taken everything in it. Each is
// twice as large as the last, up to a limit, so a channel with little traffic costs one page.
//
// Threads   One at a time; the Member holds the lock.
#pragma once

#include <optional>

#include "rendezvous/message.h"
#include "rendezvous/ring.h"
#include "rendezvous/roster.h"
#include "rendezvous/segments.h"

namespace tfops::rendezvous {

class Outbox {
 public:
  Outbox(const Roster& roster, int receiver);

  // Publishes the whole message, or throws and publishes nothing.
  void Put(std::string_view key, uint64_t addressee, const TensorList& tensors);

 private:
  char* Begin(const Envelope& envelope);
  void StartRing(size_t least);

  const Folder& folder_;
  ChannelState& channel_;
  const FileName name_;
  Mapping mapping_;
  std::optional<RingWriter> ring_;
  SegmentPool segments_;
};

}  // namespace tfops::rendezvous
