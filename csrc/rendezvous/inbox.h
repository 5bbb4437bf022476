// The receiving end of the channel from another task to this one.
//
// It reads only as far as the key that is asked for, and notes where the records that it passes
// are. They stay in shared memory until taken, so the task's next process finds them too.
//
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

struct Message {
  Body body;
  std::shared_ptr<Lease> lease;  // Keeps the borrowed tensors valid.
};

class Inbox {
 public:
  Inbox(const Roster& roster, int sender);

  bool Has(std::string_view key);
  // Takes the key's oldest message, if there is one. With a `dtype`, that must be one tensor of
  // it. A message stays queued if this throws.
  bool Take(std::string_view key, std::optional<DType> dtype, Message* message);

 private:
  struct MappedRing {
    explicit MappedRing(Mapping file)
        : mapping(std::move(file)), reader(mapping.data(), mapping.size()) {}
    Mapping mapping;
    RingReader reader;
  };
  using Rings = std::map<uint64_t, MappedRing>;

  struct Found {
    Rings::iterator ring;
    RingReader::Record record;
  };

  std::optional<Found> ReadUpTo(std::string_view key);
  std::optional<Found> ReadNext();
  void OpenNextRing();
  void RemoveIfFinished(Rings::iterator ring);
  Message Consume(const Found& found, std::optional<DType> dtype);

  const Folder& folder_;
  const ChannelState& channel_;
  const uint64_t incarnation_;
  const FileName name_;
  Rings rings_;                   // The last is being read; the others have records to be taken.
  std::set<uint64_t> inherited_;  // Rings that an earlier process left, and that are not open yet.
  std::multimap<std::string, Found, std::less<>> passed_;  // Equal keys stay in order.
  std::shared_ptr<SegmentCache> segments_;
};

}  // namespace tfops::rendezvous
