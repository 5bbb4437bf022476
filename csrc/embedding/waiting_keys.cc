#include "embedding/waiting_keys.h"

#include <algorithm>
#include <cstring>

#include "base/bits.h"
#include "embedding/rows.h"
#include "lookup/key_codec.h"

namespace tfops {
namespace {

constexpr int kTagBits = 64 - WaitingKeys::kEntryCountBits;
constexpr int kSegmentBits = 12, kRestBits = kTagBits - kSegmentBits;

// The share of cells in use: after a resize, at most, and at least before a segment shrinks.
constexpr double kNewLoad = 0.7, kMostLoad = 0.85, kLeastLoad = 0.25;
constexpr uint32_t kSmallSegment = 32;

constexpr uint64_t LowBits(int count) { return (uint64_t{1} << count) - 1; }

uint32_t Home(uint64_t rest, uint32_t capacity) { return rest * capacity >> kRestBits; }

uint32_t Next(uint32_t i, uint32_t capacity) { return i + 1 == capacity ? 0 : i + 1; }

}  // namespace

WaitingKeys::WaitingKeys(int64_t limit)
    : cell_bytes_((kRestBits + BitWidth(limit - 1) + 7) / 8),
      count_bits_(8 * cell_bytes_ - kRestBits),
      segments_(1 << kSegmentBits) {
  const Secret secret = NewSecret();
  std::copy(secret.begin(), secret.end(), secret_);
}

// A Feistel network. Anyone can choose keys with similar digests, and those of a shard are alike.
uint64_t WaitingKeys::Shuffle(uint64_t tag, bool is_undone) const {
  constexpr int kHalf = kTagBits / 2;
  uint64_t halves[] = {tag >> kHalf, tag & LowBits(kHalf)};
  for (int turn = 0; turn < 3; ++turn) {
    const int round = is_undone ? 2 - turn : turn;
    const uint64_t mixed = (halves[1 - round % 2] ^ secret_[round]) * 0x9e3779b97f4a7c15;
    halves[round % 2] ^= (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9 >> (64 - kHalf);
  }
  return halves[0] << kHalf | halves[1];
}

WaitingKeys::Place WaitingKeys::PlaceOf(uint64_t digest) const {
  const uint64_t shuffled = Shuffle(digest >> kEntryCountBits, false);
  return {static_cast<uint32_t>(shuffled >> kRestBits), shuffled & LowBits(kRestBits)};
}

uint64_t WaitingKeys::EntryOf(uint64_t segment, uint64_t cell) const {
  const uint64_t tag = Shuffle(segment << kRestBits | cell >> count_bits_, true);
  return tag << kEntryCountBits | (cell & LowBits(count_bits_));
}

// A cell is read and written as a whole word, so the last has padding after it.
uint64_t WaitingKeys::CellAt(const Segment& segment, uint32_t i) const {
  return Load<uint64_t>(segment.cells.data() + size_t{i} * cell_bytes_) & LowBits(8 * cell_bytes_);
}

void WaitingKeys::SetCell(Segment& segment, uint32_t i, uint64_t cell) const {
  char* const at = segment.cells.data() + size_t{i} * cell_bytes_;
  Store<uint64_t>(at, (Load<uint64_t>(at) & ~LowBits(8 * cell_bytes_)) | cell);
}

uint32_t WaitingKeys::Probe(const Segment& segment, uint64_t rest) const {
  for (uint32_t i = Home(rest, segment.capacity);; i = Next(i, segment.capacity)) {
    const uint64_t cell = CellAt(segment, i);
    if (cell == 0 || cell >> count_bits_ == rest) return i;
  }
}

int64_t WaitingKeys::CountOf(uint64_t digest) const {
  const Place place = PlaceOf(digest);
  const Segment& segment = segments_[place.segment];
  if (segment.size == 0) return 0;
  return CellAt(segment, Probe(segment, place.rest)) & LowBits(count_bits_);
}

void WaitingKeys::Prefetch(uint64_t digest) const {
  const Place place = PlaceOf(digest);
  const Segment& segment = segments_[place.segment];
  tfops::Prefetch(segment.cells.data() + size_t{Home(place.rest, segment.capacity)} * cell_bytes_);
}

void WaitingKeys::Resize(Segment& segment, int64_t entries) const {
  Segment resized;
  resized.capacity = entries / kNewLoad + 4;
  resized.size = segment.size;
  resized.coming = segment.coming;
  resized.cells = Buffer(size_t{resized.capacity} * cell_bytes_ + sizeof(uint64_t));
  std::memset(resized.cells.data(), 0, resized.cells.size());
  for (uint32_t i = 0; i < segment.capacity; ++i) {
    const uint64_t cell = CellAt(segment, i);
    if (cell != 0) SetCell(resized, Probe(resized, cell >> count_bits_), cell);
  }
  segment = std::move(resized);
}

void WaitingKeys::Reserve(const uint64_t* entries, int64_t count) {
  const Scratch<Segment*> targets(count);
  for (int64_t i = 0; i < count; ++i) {
    targets[i] = &segments_[PlaceOf(entries[i]).segment];
    targets[i]->coming = 0;
  }
  for (int64_t i = 0; i < count; ++i) {
    // No segment has more tags than this, which keeps the numbers within 32 bits.
    const bool can_come = targets[i]->size + targets[i]->coming <= LowBits(kRestBits);
    targets[i]->coming += can_come && (entries[i] & kEntryCountMask) != 0;
  }
  for (int64_t i = 0; i < count; ++i) {
    Segment& segment = *targets[i];
    const int64_t wanted = segment.size + segment.coming;
    const bool is_sparse =
        segment.capacity > kSmallSegment && wanted < kLeastLoad * segment.capacity;
    if (wanted > kMostLoad * segment.capacity || is_sparse) Resize(segment, wanted);
  }
}

// Closes the gap, so that no probe ends before its cell.
void WaitingKeys::Erase(Segment& segment, uint32_t hole) {
  const uint32_t capacity = segment.capacity;
  const auto distance = [=](uint32_t from, uint32_t to) {
    return to >= from ? to - from : to + capacity - from;
  };
  for (uint32_t i = Next(hole, capacity); CellAt(segment, i) != 0; i = Next(i, capacity)) {
    const uint64_t cell = CellAt(segment, i);
    if (distance(Home(cell >> count_bits_, capacity), i) < distance(hole, i)) continue;
    SetCell(segment, std::exchange(hole, i), cell);
  }
  SetCell(segment, hole, 0);
  --segment.size;
  --size_;
}

void WaitingKeys::Put(uint64_t entry) {
  const Place place = PlaceOf(entry);
  const uint64_t count = entry & kEntryCountMask;
  Segment& segment = segments_[place.segment];
  if (count == 0 && segment.size == 0) return;
  const uint32_t i = Probe(segment, place.rest);
  const bool is_new = CellAt(segment, i) == 0;
  if (count == 0) {
    if (!is_new) Erase(segment, i);
    return;
  }
  SetCell(segment, i, place.rest << count_bits_ | count);
  segment.size += is_new;
  size_ += is_new;
}

}  // namespace tfops
