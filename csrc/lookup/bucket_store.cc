// A cluster is a run of full buckets and the one that ends it. Every key has its home in its own
// cluster, so whole clusters can be taken out without hiding any other key.
#include "lookup/bucket_store.h"

#include <algorithm>
#include <exception>
#include <vector>

#include "base/host.h"
#include "base/thread_pool.h"
#include "lookup/record_heap.h"

namespace tfops {
namespace {

constexpr size_t kHugePageBuckets = (size_t{2} << 20) / 64;

// The move then ends before the keys have increased by 5%, so the unmoved part is never crowded.
constexpr size_t kBucketsMovedPerKey = 16;

// The fewest buckets that are worth a task, or a step.
constexpr size_t kLeastPiece = 256;

// a * b / c, rounded down or up.
size_t ScaleDown(size_t a, size_t b, size_t c) { return static_cast<__uint128_t>(a) * b / c; }
size_t ScaleUp(size_t a, size_t b, size_t c) {
  return (static_cast<__uint128_t>(a) * b + c - 1) / c;
}

template <class Codec>
size_t ClusterBegin(const BucketArray<Codec>& array, size_t bucket) {
  while (bucket > 0 && array.buckets[bucket - 1].full()) --bucket;
  return bucket;
}

// Counts on past the last bucket if the cluster wraps around.
template <class Codec>
size_t ClusterEnd(const BucketArray<Codec>& array, size_t bucket) {
  while (array.buckets[bucket % array.count].full()) ++bucket;
  return bucket + 1;
}

// Keys that are out of the array for a moment. Only the constructor allocates.
template <class Codec>
class HeldKeys {
 public:
  explicit HeldKeys(size_t buckets) : lines_(buckets) {}

  void Take(const BucketArray<Codec>& array, BucketRange range) {
    for (size_t b = range.begin; b < range.end; ++b) {
      lines_[held_++] = std::exchange(array.buckets[b < array.count ? b : b % array.count], {});
    }
  }

  void PutBack(const BucketArray<Codec> array) const {
    for (const Line& line : lines_) {
      for (int slot = 0, used = line.used(); slot < used; ++slot) {
        size_t b = array.Home(line.keys[slot]);
        while (array.buckets[b].full()) b = array.Next(b);
        array.buckets[b].Add(line.keys[slot], line.payloads[slot]);
      }
    }
  }

 private:
  using Line = Bucket<Codec::kWords>;

  std::vector<Line> lines_;
  size_t held_ = 0;
};

// Moves the keys in `range` of `from` to empty buckets of `to`. Homes keep their order, so this
// reads and writes memory in sequence. fill[b - first_filled] counts the keys of bucket b: counting
// on the side spares each key a wait for the previous one's store.
template <class Codec>
void MoveKeys(Bucket<Codec::kWords>* from, BucketRange range, const BucketArray<Codec> to,
              uint8_t* fill, size_t first_filled) {
  using Line = Bucket<Codec::kWords>;
  constexpr size_t kBlock = 64;
  const BucketArray<Codec> settled{to.codec, to.buckets, to.count, to.count};
  for (size_t first = range.begin; first < range.end; first += kBlock) {
    KeyCode<Codec::kWords> codes[kBlock * Line::kSlots];
    uint64_t payloads[kBlock * Line::kSlots];
    size_t homes[kBlock * Line::kSlots];
    int gathered = 0;
    for (size_t b = first; b < std::min(first + kBlock, range.end); ++b) {
      Prefetch(from + b + kBlock);
      std::memcpy(codes + gathered, from[b].keys, sizeof(Line::keys));
      std::memcpy(payloads + gathered, from[b].payloads, sizeof(Line::payloads));
      gathered += from[b].used();
      from[b] = {};
    }
    for (int i = 0; i < gathered; ++i) homes[i] = settled.Home(codes[i]);
    for (int i = 0; i < gathered; ++i) {
      size_t b = homes[i];
      Prefetch(to.buckets + b + kBlock);
      while (fill[b - first_filled] == Line::kSlots) b = to.Next(b);
      const int slot = fill[b - first_filled]++;
      to.buckets[b].keys[slot] = codes[i];
      to.buckets[b].payloads[slot] = payloads[i];
    }
  }
}

}  // namespace

template <class Codec>
BucketStore<Codec>::BucketStore(const Codec& codec, std::string_view image)
    : pages_(Pages::Borrow(image)), array_{codec} {
  const bool aligned =
      (reinterpret_cast<uintptr_t>(image.data()) | image.size()) % sizeof(Line) == 0;
  if (!aligned || image.size() < 2 * sizeof(Line)) FailDamagedImage();
  array_.buckets = reinterpret_cast<Line*>(pages_.data());
  array_.count = array_.old_count = image.size() / sizeof(Line) - 1;
  array_.from_file = true;
}

template <class Codec>
void BucketStore<Codec>::Resize(size_t count, int64_t entries) {
  if (entries == 0 || count <= array_.count || array_.count < kHugePageBuckets) {
    return Rebuild(count, entries);
  }
  MoveDownTo(0);
  StartGrowing(count);
}

// Gives the old pages back as it goes, so that the keys are not held twice.
template <class Codec>
void BucketStore<Codec>::Rebuild(size_t count, int64_t entries) {
  ReleaseHostFor(entries);
  Pages pages(CheckedBytes(count + 1, sizeof(Line)));
  const BucketArray<Codec> to{array_.codec, reinterpret_cast<Line*>(pages.data()), count, count};
  if (entries > 0) {
    const Pages fill(count);
    for (size_t first = 0; first < array_.count; first += kHugePageBuckets) {
      const size_t end = std::min(first + kHugePageBuckets, array_.count);
      MoveKeys(array_.buckets, {first, end}, to, reinterpret_cast<uint8_t*>(fill.data()), 0);
      if (end < array_.count) pages_.Discard(first * sizeof(Line), (end - first) * sizeof(Line));
    }
    to.buckets[count] = array_.buckets[array_.count];
  }
  pages_ = std::move(pages);
  array_ = to;
  unmoved_ = 0;
}

template <class Codec>
void BucketStore<Codec>::StartGrowing(size_t count) {
  // Keys that have wrapped around to the first cluster now find room after the old end.
  const BucketRange first_cluster = {0, ClusterEnd(array_, 0)};
  HeldKeys<Codec> held(first_cluster.end);
  ReleaseHost();
  pages_.Grow(CheckedBytes(count + 1, sizeof(Line)));
  array_.buckets = reinterpret_cast<Line*>(pages_.data());
  array_.buckets[count] = std::exchange(array_.buckets[array_.count], {});
  array_.count = count;
  SetUnmoved(array_.old_count);
  held.Take(array_, first_cluster);
  held.PutBack(array_);
}

template <class Codec>
void BucketStore<Codec>::MoveShareOf(int64_t keys) noexcept {
  try {
    MoveDownTo(unmoved_ - std::min<size_t>(unmoved_, keys * kBucketsMovedPerKey));
  } catch (const std::exception&) {
    // The array is valid and has the room. A later call goes on.
  }
}

template <class Codec>
void BucketStore<Codec>::MoveDownTo(size_t goal) {
  ReleaseHostFor((unmoved_ - goal) * Line::kSlots);
  while (unmoved_ > goal) MoveStep(goal);
}

// Cuts the top of the unmoved part into pieces, with a seam of one cluster or more on either side.
// A piece's keys fit within its own range when that is scaled up, as they did before. So while
// those ranges lie in the empty part, threads fill them side by side. The seams follow on this one.
template <class Codec>
void BucketStore<Codec>::MoveStep(size_t goal) {
  const size_t count = array_.count, old_count = array_.old_count;
  const size_t first_empty = ClusterEnd(array_, unmoved_ - 1);
  const size_t lowest = std::max(goal, ScaleUp(first_empty, old_count, count));
  const size_t span = unmoved_ - std::min(unmoved_, lowest);
  const size_t piece_size =
      std::max(kLeastPiece, std::min(span / 8, ScaleDown(kHugePageBuckets, old_count, count)));

  // Near the bottom the empty part is too narrow for a piece, and one wide seam is the whole step.
  const size_t top_seam = span > 2 * kLeastPiece ? 1 : std::min(unmoved_, kLeastPiece);
  std::vector<BucketRange> pieces,
      seams = {{ClusterBegin(array_, unmoved_ - top_seam), first_empty}};
  while (seams.back().begin > lowest + kLeastPiece) {
    const size_t end = seams.back().begin;
    const size_t begin = ClusterEnd(array_, end - std::min(piece_size, end - lowest));
    if (begin == end) break;
    pieces.push_back({begin, end});
    seams.push_back({ClusterBegin(array_, begin - 1), begin});
  }
  size_t seam_buckets = 0;
  for (const BucketRange seam : seams) seam_buckets += seam.end - seam.begin;
  HeldKeys<Codec> held(seam_buckets);
  const size_t first_filled = ScaleDown(seams.back().end, count, old_count);
  const Pages fill(pieces.empty() ? 0 : ScaleUp(pieces[0].end, count, old_count) - first_filled);

  for (const BucketRange seam : seams) held.Take(array_, seam);
  ParallelFor(pieces.size(), [&](int64_t piece) {
    MoveKeys(array_.buckets, pieces[pieces.size() - 1 - piece], array_,
             reinterpret_cast<uint8_t*>(fill.data()), first_filled);
  });
  SetUnmoved(seams.back().begin);
  held.PutBack(array_);
}

template <class Codec>
void BucketStore<Codec>::SetUnmoved(size_t buckets) {
  unmoved_ = buckets;
  if (buckets == 0) {
    array_.old_count = array_.count;
  } else {
    array_.last_unmoved_hash = ((static_cast<__uint128_t>(buckets) << 64) - 1) / array_.old_count;
  }
}

template class BucketStore<IntegerCodec>;
template class BucketStore<StringCodec>;

}  // namespace tfops
