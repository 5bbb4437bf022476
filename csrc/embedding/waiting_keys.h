// Counts the steps in which each key without a row has had a gradient.
//
// Tags      A key is known only by its tag, the top 40 bits of its digest. The counts of tags are
//           exact, so they depend on neither the layout nor the shards. A key gets in early only if
//           it shares its tag with another that waits: with n waiting, a chance of n / 2^40.
// Layout    A secret permutation shuffles the tag. Its top 12 bits then choose a segment, so a cell
//           holds only | the other 28 | count |, in as few bytes as the largest count allows. A
//           segment is probed linearly and resized by itself, so growth needs little extra memory.
// Failure   Only Reserve allocates, and it changes no count.
#pragma once

#include <cstdint>
#include <vector>

#include "base/memory.h"

namespace tfops {

class WaitingKeys {
 public:
  // An entry, as files hold it, is a digest with the count in place of its low bits.
  static constexpr int kEntryCountBits = 24;
  static constexpr uint64_t kEntryCountMask = (uint64_t{1} << kEntryCountBits) - 1;
  static uint64_t Entry(uint64_t digest, int64_t count) {
    return (digest & ~kEntryCountMask) | count;
  }

  // Counts are below `limit`, which is at most 2^24.
  explicit WaitingKeys(int64_t limit);

  int64_t size() const { return size_; }

  // Wherever a digest is asked for, an entry will do.
  int64_t CountOf(uint64_t digest) const;
  void Prefetch(uint64_t digest) const;

  // Makes room to put these entries.
  void Reserve(const uint64_t* entries, int64_t count);

  // Sets a tag's count. A count of 0 removes the tag, and needs no room.
  void Put(uint64_t entry);

  template <class Visit>
  void ForEach(Visit visit) const {
    for (size_t s = 0; s < segments_.size(); ++s) {
      for (uint32_t i = 0; i < segments_[s].capacity; ++i) {
        if (const uint64_t cell = CellAt(segments_[s], i)) visit(EntryOf(s, cell));
      }
    }
  }

 private:
  struct Segment {
    Buffer cells;
    uint32_t capacity = 0;
    uint32_t size = 0;
    uint32_t coming = 0;  // Only Reserve uses it.
  };

  struct Place {
    uint32_t segment;
    uint64_t rest;
  };

  Place PlaceOf(uint64_t digest) const;
  uint64_t EntryOf(uint64_t segment, uint64_t cell) const;
  uint64_t Shuffle(uint64_t tag, bool is_undone) const;

  uint64_t CellAt(const Segment& segment, uint32_t i) const;
  void SetCell(Segment& segment, uint32_t i, uint64_t cell) const;

  // The cell that holds `rest`, or else the empty one where it belongs.
  uint32_t Probe(const Segment& segment, uint64_t rest) const;
  void Erase(Segment& segment, uint32_t hole);
  void Resize(Segment& segment, int64_t entries) const;

  int cell_bytes_;
  int count_bits_;
  uint64_t secret_[4];
  int64_t size_ = 0;
  std::vector<Segment> segments_;
};

}  // namespace tfops
