#include "rendezvous/roster.h"

#include <algorithm>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "base/platform.h"
#include "rendezvous/checksum.h"

namespace tfops::rendezvous {

struct alignas(64) Roster::Header {
  uint64_t format;
  uint32_t task_count;
  uint32_t inverted_task_count;
  std::atomic<uint32_t> complete;
};

namespace {

constexpr uint64_t kFormat = 0x31'30'73'70'6f'66'74;  // "tfops01". Count up when a layout changes.
constexpr char kRosterFile[] = "roster";
constexpr char kClaimsFile[] = "claims";
constexpr std::chrono::seconds kLongestWaitToLeave{2};

std::string FolderPrefix() { return Concat("tfops-", UserId(), "-"); }

// The readable part is for people; the number tells groups apart.
std::string FolderName(std::string_view group) {
  std::string readable(group.substr(0, 40));
  const auto is_special = [](char c) {
    return !((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'));
  };
  std::replace_if(readable.begin(), readable.end(), is_special, '_');
  return Concat(FolderPrefix(), readable, "-", Checksum(group, 0));
}

class FolderLock {
 public:
  // Polls, because a process that is stopped while it has the lock must not hold us for ever.
  FolderLock(const Folder& folder, Clock::time_point deadline) : folder_(folder) {
    while (!(held_ = folder.TryLock()) && Clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  ~FolderLock() { folder_.Unlock(); }
  explicit operator bool() const { return held_; }

 private:
  const Folder& folder_;
  bool held_;
};

// Needs the folder's lock.
void RemoveIfAbandoned(const Folder& folder) {
  if (folder.IsRemoved() || Claims(folder, kClaimsFile).IsAnyTaken()) return;
  folder.RemoveFiles();
  folder.RemoveSelf();
}

}  // namespace

std::unique_ptr<Roster> Roster::TryJoin(const std::string& root, std::string_view group, int task,
                                        int task_count, Clock::time_point deadline) {
  while (true) {
    const auto folder = std::make_shared<const Folder>(root + "/" + FolderName(group), true);
    const FolderLock lock(*folder, deadline);
    if (!lock) return nullptr;
    if (folder->IsRemoved()) continue;
    try {
      return std::unique_ptr<Roster>(new Roster(folder, group, task, task_count));
    } catch (const Error&) {
      RemoveIfAbandoned(*folder);
      throw;
    }
  }
}

void Roster::ReclaimAbandoned(const std::string& root) {
  const std::string prefix = FolderPrefix();
  for (const std::string& name : ListFolder(root)) {
    if (name.compare(0, prefix.size(), prefix) != 0) continue;
    try {
      const Folder folder(root + "/" + name, false);
      if (const FolderLock lock{folder, Clock::now()}) RemoveIfAbandoned(folder);
    } catch (const Error&) {
      // It has just gone, or is not ours. Neither concerns the group that is being joined.
    }
  }
}

Roster::Roster(std::shared_ptr<const Folder> folder, std::string_view group, int task,
               int task_count)
    : folder_(std::move(folder)), task_(task), task_count_(task_count) {
  if (claims_.emplace(*folder_, kClaimsFile).IsAnyTaken()) {
    Open(group);
  } else {
    Create();
  }
  if (claims_->IsTaken(task)) {
    Fail(Code::kAlreadyExists, "a live process is task ", task, " of the group ", Quote(group),
         " already");
  }
  TaskState& state = StateOf(task);
  state.messages.ForgetWaiters();
  state.calls.ForgetWaiters();
  incarnation_ = ++state.incarnation;
  claims_->Take(task);

  for (int other = 0; other < task_count; ++other) {
    if (!IsAlive(other)) return;
  }
  header().complete = 1;
  platform::FutexWake(header().complete, kAllTopics, kAllSleepers);
}

void Roster::Create() {
  folder_->RemoveFiles();
  claims_.emplace(*folder_, kClaimsFile);
  mapping_ = folder_->Create(kRosterFile, FileSize());
  if (!mapping_) folder_->FailFull(FileSize());
  header().format = kFormat;
  header().task_count = task_count_;
  header().inverted_task_count = ~task_count_;
}

void Roster::Open(std::string_view group) {
  mapping_ = folder_->Open(kRosterFile, sizeof(Header));
  const bool readable = mapping_ && header().format == kFormat &&
                        header().task_count == ~header().inverted_task_count;
  if (readable && header().task_count != static_cast<uint32_t>(task_count_)) {
    FailArgument("`num_tasks` is ", task_count_, ", but the group ", Quote(group), " has ",
                 header().task_count, " tasks");
  }
  if (!readable || mapping_.size() != FileSize()) {
    Fail(Code::kDataLoss, "the roster in ", folder_->path(),
         " is damaged, or is from another version of tfops");
  }
}

bool Roster::AwaitComplete(Clock::time_point deadline) const {
  while (header().complete == 0 &&
         platform::FutexWait(header().complete, 0, kAllTopics, deadline)) {
  }
  return header().complete != 0;
}

void Roster::Leave() {
  claims_->Release(task_);
  for (int task = 0; task < task_count_; ++task) StateOf(task).messages.Ring(kAllTopics);
  StateOf(task_).calls.Ring(kAllTopics);
  // Without the lock, the folder is left to the next process that joins a group.
  if (const FolderLock lock{*folder_, Clock::now() + kLongestWaitToLeave}) {
    RemoveIfAbandoned(*folder_);
  }
}

Roster::Header& Roster::header() const { return *reinterpret_cast<Header*>(mapping_.data()); }

size_t Roster::FileSize() const {
  return sizeof(Header) + task_count_ * (sizeof(TaskState) + task_count_ * sizeof(ChannelState));
}

TaskState& Roster::StateOf(int task) const {
  return reinterpret_cast<TaskState*>(mapping_.data() + sizeof(Header))[task];
}

ChannelState& Roster::Channel(int sender, int receiver) const {
  return reinterpret_cast<ChannelState*>(&StateOf(task_count_))[sender * task_count_ + receiver];
}

}  // namespace tfops::rendezvous
