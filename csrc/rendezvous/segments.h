// A segment is a file that carries one large body at a time. The receiver reads it in place, and
// it goes back to the sender when the last view of it dies.
//
// Layout    | state | body .. |   the body starts at byte 64
// State     Flags that either side sets, in one atomic word:
//             queued    the sender has filled it
//             taken     the receiver has received it
//             returned  the receiver is done with it; the sender may clear all flags and refill it
//             unwanted  the sender has let go, so the receiver removes it when done
//             retired   it has lost its name, and lives only as long as someone maps it
//           Only a returned segment is ever overwritten or freed. One that is held across a fork
//           or a leave is retired instead, since nobody can tell when its last view dies.
// Threads   A pool or a cache serves one thread at a time. A Lease may die on any thread.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "rendezvous/file_name.h"
#include "rendezvous/system.h"

namespace tfops::rendezvous {

struct Segment {
  static constexpr size_t kBodyOffset = 64;

  uint64_t number = 0;
  Mapping mapping;

  char* body() const { return mapping.data() + kBodyOffset; }
};

// The sender's segments of one channel.
class SegmentPool {
 public:
  SegmentPool(const Folder& folder, int sender, int receiver, std::atomic<uint64_t>& newest)
      : folder_(folder), name_{kSegmentFile, sender, receiver}, newest_(newest) {}
  ~SegmentPool();

  // Each segment that is acquired must be discarded or queued.
  Segment Acquire(size_t body_size);
  void Discard(Segment segment);
  void Queue(Segment segment) noexcept;
  // Lets go of the oldest segments while there are too many.
  void Trim();

 private:
  void LetGo(size_t position);

  const Folder& folder_;
  const FileName name_;
  std::atomic<uint64_t>& newest_;
  std::vector<Segment> segments_;  // The least recently queued first.
};

class Lease;

// The receiver's mappings of one channel's returned segments, which spare it the page faults.
class SegmentCache : public std::enable_shared_from_this<SegmentCache> {
 public:
  SegmentCache(std::shared_ptr<const Folder> folder, int sender, int receiver);

  // Throws DataLoss unless the segment is queued and can hold the body.
  Segment Open(uint64_t number, size_t body_size);
  // Whether a receiver may go on holding one more segment.
  bool CanLend() const;
  // Marks the segment as taken, and returns it to the sender when the lease dies.
  std::shared_ptr<Lease> Lend(Segment segment);

 private:
  friend class Lease;
  const std::shared_ptr<const Folder> folder_;
  const FileName name_;
  std::vector<Segment> returned_;  // Guarded by the lock of all leases.
};

class Lease {
 public:
  Lease(const std::shared_ptr<SegmentCache>& cache, Segment segment);
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  // Retires the segments that this process holds in that folder.
  static void RetireAll(const Folder& folder);

 private:
  static const int fork_hooks_;
  void Retire();

  std::weak_ptr<SegmentCache> cache_;  // Empty once retired.
  Segment segment_;
};

// Frees the returned segments of every channel, to make room.
void FreeReturnedSegments(const Folder& folder);
// Lets go of what an earlier process of this task was filling, pooling or holding.
void DisownSegments(const Folder& folder, int task);

}  // namespace tfops::rendezvous
