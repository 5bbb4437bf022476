#include "rendezvous/segments.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>

#include "base/bits.h"
#include "base/error.h"
#include "base/host.h"

namespace tfops::rendezvous {
namespace {

constexpr uint32_t kQueued = 1, kTaken = 2, kReturned = 4, kUnwanted = 8, kRetired = 16;
constexpr uint32_t kIdle = kQueued | kTaken | kReturned;

constexpr size_t kMostPooled = 16;
constexpr size_t kMostPooledBytes = size_t{1} << 30;
constexpr size_t kMostLeases = 32;

struct Leases {
  std::mutex mutex;
  std::vector<Lease*> all;
};

// Never destroyed: tensors may outlive the static destructors.
Leases& leases = *new Leases;

std::atomic<uint32_t>& StateOf(const Mapping& segment) {
  return *reinterpret_cast<std::atomic<uint32_t>*>(segment.data());
}

bool ChangeIdle(const Mapping& segment, uint32_t state) {
  uint32_t expected = kIdle;
  return StateOf(segment).compare_exchange_strong(expected, state);
}

void RetireFile(const Folder& folder, const FileName& name, const Mapping& segment) {
  StateOf(segment) |= kRetired;
  folder.Remove(name.text());
}

// For a segment that nobody reads. Others may still map it, so removing its name is not enough.
void Free(const Folder& folder, const FileName& name, const Mapping& segment) {
  RetireFile(folder, name, segment);
  segment.FreeTail();
}

void MarkUnwanted(const Folder& folder, const FileName& name, const Mapping& segment) {
  const uint32_t state = StateOf(segment).fetch_or(kUnwanted);
  if (state == kIdle || (state & kQueued) == 0) Free(folder, name, segment);
}

// Up to an eighth more, so that bodies of about one size can share segments.
size_t WithSlack(size_t size) {
  return RoundUp(size, std::max(PageSize(), size_t{1} << (BitWidth(size) - 4)));
}

}  // namespace

SegmentPool::~SegmentPool() {
  while (!segments_.empty()) LetGo(segments_.size() - 1);
}

Segment SegmentPool::Acquire(size_t body_size) {
  segments_.reserve(kMostPooled + 1);
  const size_t size = Segment::kBodyOffset + body_size;
  // The latest is the likeliest to be in a cache.
  for (size_t position = segments_.size(); position-- > 0;) {
    const Mapping& mapping = segments_[position].mapping;
    if (StateOf(mapping) & kRetired) {
      segments_.erase(segments_.begin() + position);
    } else if (mapping.size() >= size && mapping.size() / 4 <= size && ChangeIdle(mapping, 0)) {
      Segment segment = std::move(segments_[position]);
      segments_.erase(segments_.begin() + position);
      return segment;
    }
  }

  ReleaseHost();
  Segment segment = {++newest_, {}};
  const std::string name = name_.With(segment.number).text();
  segment.mapping = folder_.Create(name, WithSlack(size));
  if (!segment.mapping) {
    FreeReturnedSegments(folder_);
    segment.mapping = folder_.Create(name, size);
  }
  if (!segment.mapping) folder_.FailFull(size);
  return segment;
}

void SegmentPool::Discard(Segment segment) {
  Free(folder_, name_.With(segment.number), segment.mapping);
}

void SegmentPool::Queue(Segment segment) noexcept {
  StateOf(segment.mapping) |= kQueued;
  segments_.push_back(std::move(segment));
}

void SegmentPool::Trim() {
  size_t bytes = 0;
  for (const Segment& each : segments_) bytes += each.mapping.size();
  while (segments_.size() > kMostPooled || bytes > kMostPooledBytes) {
    bytes -= segments_.front().mapping.size();
    LetGo(0);
  }
}

void SegmentPool::LetGo(size_t position) {
  const Segment& segment = segments_[position];
  MarkUnwanted(folder_, name_.With(segment.number), segment.mapping);
  segments_.erase(segments_.begin() + position);
}

SegmentCache::SegmentCache(std::shared_ptr<const Folder> folder, int sender, int receiver)
    : folder_(std::move(folder)), name_{kSegmentFile, sender, receiver} {
  returned_.reserve(kMostPooled);
}

Segment SegmentCache::Open(uint64_t number, size_t body_size) {
  Segment segment = {number, {}};
  {
    const std::lock_guard lock(leases.mutex);
    const auto found = std::find_if(returned_.begin(), returned_.end(),
                                    [&](const Segment& each) { return each.number == number; });
    if (found != returned_.end()) {
      segment = std::move(*found);
      returned_.erase(found);
    }
  }
  if (!segment.mapping) {
    segment.mapping = folder_->Open(name_.With(number).text(), Segment::kBodyOffset);
  }
  if (!segment.mapping || segment.mapping.size() - Segment::kBodyOffset < body_size ||
      (StateOf(segment.mapping) & ~kUnwanted) != kQueued) {
    folder_->FailIfRemoved();
    Fail(Code::kDataLoss, folder_->path(), "/", name_.With(number).text(),
         " is missing, cut short or damaged");
  }
  return segment;
}

bool SegmentCache::CanLend() const {
  // What a receiver keeps must not take the room that senders need.
  const Folder::Space space = folder_->space();
  const std::lock_guard lock(leases.mutex);
  return leases.all.size() < kMostLeases && space.free >= space.total / 2;
}

std::shared_ptr<Lease> SegmentCache::Lend(Segment segment) {
  return std::make_shared<Lease>(shared_from_this(), std::move(segment));
}

const int Lease::fork_hooks_ = pthread_atfork(
    [] {
      leases.mutex.lock();
      for (Lease* lease : leases.all) lease->Retire();
    },
    [] { leases.mutex.unlock(); }, [] { leases.mutex.unlock(); });

Lease::Lease(const std::shared_ptr<SegmentCache>& cache, Segment segment)
    : cache_(cache), segment_(std::move(segment)) {
  const std::lock_guard lock(leases.mutex);
  leases.all.push_back(this);
  StateOf(segment_.mapping) |= kTaken;
}

Lease::~Lease() {
  std::shared_ptr<SegmentCache> cache;  // If it is the last owner, it dies outside the lock.
  const std::lock_guard lock(leases.mutex);
  leases.all.erase(std::find(leases.all.begin(), leases.all.end(), this));
  cache = cache_.lock();
  if (!cache) return;
  if (StateOf(segment_.mapping).fetch_or(kReturned) & kUnwanted) {
    cache->folder_->Remove(cache->name_.With(segment_.number).text());
    return;
  }
  if (cache->returned_.size() == kMostPooled) cache->returned_.erase(cache->returned_.begin());
  cache->returned_.push_back(std::move(segment_));
}

void Lease::RetireAll(const Folder& folder) {
  const std::lock_guard lock(leases.mutex);
  for (Lease* lease : leases.all) {
    const auto cache = lease->cache_.lock();
    if (cache && cache->folder_.get() == &folder) lease->Retire();
  }
}

void Lease::Retire() {
  const auto cache = std::exchange(cache_, {}).lock();
  if (!cache) return;
  RetireFile(*cache->folder_, cache->name_.With(segment_.number), segment_.mapping);
  segment_.mapping.Bequeath();
}

void FreeReturnedSegments(const Folder& folder) {
  for (const FileName& name : ListFiles(folder, kSegmentFile)) {
    const Mapping segment = folder.Open(name.text(), Segment::kBodyOffset);
    if (segment && ChangeIdle(segment, kIdle | kRetired)) Free(folder, name, segment);
  }
}

void DisownSegments(const Folder& folder, int task) {
  for (const FileName& name : ListFiles(folder, kSegmentFile)) {
    if (name.sender != task && name.receiver != task) continue;
    const Mapping segment = folder.Open(name.text(), Segment::kBodyOffset);
    if (name.sender == task) {
      segment ? MarkUnwanted(folder, name, segment) : folder.Remove(name.text());
    } else if (segment && (StateOf(segment) & (kTaken | kReturned)) == kTaken) {
      RetireFile(folder, name, segment);
    }
  }
}

}  // namespace tfops::rendezvous
