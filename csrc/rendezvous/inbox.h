// The receiving end of the channel from another task to this one.
//
// It reads only as far as the key that is asked for, and notes where the records that it passes
// are. They stay in shared memory until taken, so the task's next process finds them too.
//
// Taking    has two steps. Offer reads a message and hides it from other threads, but changes
//           nothing in shared memory. Then the receiver accepts it, or puts it back.
// Room      An old ring in which little waits is rewritten as a small one. A rename puts that in
//           its place, so the next process finds each record once, whenever this one dies.
// Threads   One at a time; the Member holds the lock.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "rendezvous/message.h"
#include "rendezvous/ring.h"
#include "rendezvous/roster.h"
#include "rendezvous/segments.h"

namespace tfops::rendezvous {

struct Message;

class Inbox {
 public:
  Inbox(const Roster& roster, int sender);

  bool Has(std::string_view key);
  // Reads the key's oldest message, if there is one. With a `dtype`, that must be one tensor of
  // it. A message stays queued if this throws.
  bool Offer(std::string_view key, std::optional<DType> dtype, Message* message);
  // One of these two must follow each offer.
  void Accept(Message* message);
  void PutBack(const Message& message);

 private:
  friend struct Message;

  struct MappedRing {
    explicit MappedRing(Mapping file)
        : mapping(std::move(file)), reader(mapping.data(), mapping.size()) {}
    Mapping mapping;
    RingReader reader;
    std::map<uint64_t, RingReader::Record> passed;  // By serial.
  };
  using Rings = std::map<uint64_t, MappedRing>;

  struct Place {
    Rings::iterator ring;
    uint64_t serial;  // Counts the records that were read. Shrinking a ring does not change it.
  };
  using Places = std::multimap<std::string, Place, std::less<>>;

  struct Found {
    Place place;
    RingReader::Record record;
  };

  std::optional<Found> ExtractPassed(std::string_view key);
  std::optional<Found> ReadUpTo(std::string_view key);
  std::optional<Found> ReadNext();
  void Pass(const Found& found, Places::const_iterator before);
  void Read(const Found& found, Message* message);
  void OpenNextRing();
  void Tidy(Rings::iterator ring);
  void Shrink(Rings::iterator ring, size_t size);

  const Folder& folder_;
  const ChannelState& channel_;
  const uint64_t incarnation_;
  const FileName name_;
  Rings rings_;                   // The last is being read; the others have records to be taken.
  std::set<uint64_t> inherited_;  // Rings that an earlier process left, and that are not open yet.
  Places passed_;                 // Equal keys stay in order.
  uint64_t next_serial_ = 0;
  std::shared_ptr<SegmentCache> segments_;
};

struct Message {
  Body body;
  std::shared_ptr<Lease> lease;  // Once it is accepted, this keeps the borrowed tensors valid.

 private:
  friend class Inbox;
  Inbox::Found found_;
  Segment segment_;
};

}  // namespace tfops::rendezvous
