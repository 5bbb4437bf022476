#include "rendezvous/member.h"

#include <algorithm>
#include <type_traits>

#include "base/error.h"
#include "base/host.h"
#include "base/platform.h"
#include "rendezvous/checksum.h"

namespace tfops::rendezvous {
namespace {

constexpr std::string_view kCallKey = "call";
constexpr size_t kLongestKey = size_t{64} << 10;

void CheckKey(std::string_view key) {
  if (key.size() > kLongestKey) {
    FailArgument("between processes, `tensor_name` and the device names may have ", kLongestKey,
                 " bytes together, but they have ", key.size());
  }
}

void CheckCanTravel(DType dtype) {
  if (dtype != DType::kString && SizeOf(dtype) == 0) {
    FailArgument("`tensor_type` is ", NameOf(dtype),
                 ", but a handle cannot come from another process");
  }
}

Clock::time_point After(double seconds) {
  return Clock::now() +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

// A message wakes only the threads that wait for a key with its bit.
uint32_t TopicOf(std::string_view key) { return uint32_t{1} << (Checksum(key, 0) >> 59); }

// Spinning is wasted on a peer that is slow or has no CPU, so each spin in a row that comes to
// nothing doubles the number of waits until the next.
class SpinBackoff {
 public:
  bool IsDue() { return waits_left_ == 0 || --waits_left_ == 0; }
  void Succeeded() { interval_ = 0; }
  void Failed() { waits_left_ = interval_ = std::clamp(2 * interval_, 1, 64); }

 private:
  int interval_ = 0;
  int waits_left_ = 0;
};

thread_local SpinBackoff spin_backoff;

// Returns whether `look` found something. `before_sleep` may end the wait by throwing.
template <class Look, class BeforeSleep>
bool Await(Bell& bell, std::string_view key, Wait wait, Look look, BeforeSleep before_sleep) {
  uint32_t seen = bell.count();
  if (look()) return true;
  if (wait.seconds <= 0) return before_sleep();
  ReleaseHost();
  if (wait.spin && spin_backoff.IsDue()) {
    const Clock::time_point spin_end = Clock::now() + Bell::kSpinTime;
    while (bell.Spin(seen, spin_end)) {
      seen = bell.count();
      if (look()) {
        spin_backoff.Succeeded();
        return true;
      }
      if (Clock::now() >= spin_end) break;
    }
    spin_backoff.Failed();
  }
  const Clock::time_point deadline = After(wait.seconds);
  while (!before_sleep()) {
    const bool in_time = bell.Sleep(seen, TopicOf(key), deadline);
    seen = bell.count();
    if (look()) return true;
    if (!in_time) return false;
  }
  return true;
}

}  // namespace

std::unique_ptr<Member> Member::TryJoin(const std::string& root, std::string_view group, int task,
                                        int task_count, double seconds) {
  platform::RequireGroups();
  const KernelScope scope;
  ReleaseHost();
  Roster::ReclaimAbandoned(root);
  std::unique_ptr<Roster> roster = Roster::TryJoin(root, group, task, task_count, After(seconds));
  if (!roster) return nullptr;
  std::unique_ptr<Member> member(new Member(std::move(roster)));
  if (member->roster_->incarnation() > 1) DisownSegments(*member->roster_->folder(), task);
  return member;
}

Member::Member(std::unique_ptr<Roster> roster)
    : roster_(std::move(roster)),
      outboxes_(roster_->task_count()),
      inboxes_(roster_->task_count()) {}

Member::~Member() {
  try {
    Leave();
  } catch (const std::exception&) {
    // The claim ends with its descriptor, and the next join reclaims the files.
  }
}

bool Member::AwaitComplete(double seconds) const {
  CheckPresent();
  const KernelScope scope;
  ReleaseHost();
  return roster_->AwaitComplete(After(seconds));
}

void Member::Leave() {
  if (IsInherited() || left_.exchange(true)) return;
  const KernelScope scope;
  ReleaseHost();
  // The task's next process may start as soon as the claim is released, so all use ends first.
  for (End<Outbox>& end : outboxes_) {
    const std::lock_guard lock(end.mutex);
    end.box.reset();
  }
  for (End<Inbox>& end : inboxes_) const std::lock_guard lock(end.mutex);
  Lease::RetireAll(*roster_->folder());
  for (End<Inbox>& end : inboxes_) end.box.reset();
  roster_->Leave();
}

uint64_t Member::IncarnationOf(int task) const {
  CheckPeer(task);
  return roster_->IsAlive(task) ? roster_->StateOf(task).incarnation.load() : 0;
}

void Member::CheckPresent() const {
  if (IsInherited() || left_) Fail(Code::kCancelled, "this process has left its group");
}

void Member::CheckPeer(int peer) const {
  CheckPresent();
  if (peer < 0 || peer >= roster_->task_count()) FailArgument("the group has no task ", peer);
}

void Member::CheckIntact(int sender, int receiver) const {
  if (roster_->Channel(sender, receiver).damaged != 0) {
    roster_->folder()->FailIfRemoved();
    Fail(Code::kDataLoss, "the shared memory from task ", sender, " to task ", receiver,
         " is damaged");
  }
}

template <class Box, class Use>
auto Member::WithBox(std::vector<End<Box>>& ends, int peer, Use use) {
  End<Box>& end = ends[peer];
  std::unique_lock lock(end.mutex, std::try_to_lock);
  if (!lock) {
    ReleaseHost();
    lock.lock();
  }
  CheckPresent();
  const int sender = std::is_same_v<Box, Outbox> ? roster_->task() : peer;
  const int receiver = std::is_same_v<Box, Outbox> ? peer : roster_->task();
  CheckIntact(sender, receiver);
  try {
    if (!end.box) end.box = std::make_unique<Box>(*roster_, peer);
    return use(*end.box);
  } catch (const Error& error) {
    if (error.code() == Code::kDataLoss) roster_->Channel(sender, receiver).damaged = 1;
    throw;
  }
}

void Member::Send(int peer, uint64_t incarnation, std::string_view key, const TensorList& tensors) {
  CheckPeer(peer);
  CheckKey(key);
  const KernelScope scope;
  WithBox(outboxes_, peer, [&](Outbox& outbox) { outbox.Put(key, incarnation, tensors); });
  roster_->StateOf(peer).messages.Ring(TopicOf(key));
}

bool Member::Receive(int peer, uint64_t incarnation, std::string_view key,
                     std::optional<DType> dtype, Wait wait, Message* message) {
  CheckPeer(peer);
  CheckKey(key);
  if (dtype) CheckCanTravel(*dtype);
  const KernelScope scope;
  const auto look = [&] {
    return WithBox(inboxes_, peer, [&](Inbox& inbox) { return inbox.Offer(key, dtype, message); });
  };
  const auto check_peer = [&] {
    // An answer cannot come if the call was lost.
    if (incarnation != 0) CheckIntact(roster_->task(), peer);
    const uint64_t current = IncarnationOf(peer);
    if (current != 0 && (incarnation == 0 || incarnation == current)) return false;
    if (look()) return true;  // It may have sent just before it went.
    Fail(Code::kUnavailable, "task ", peer, " has left the group or died");
  };
  return Await(roster_->StateOf(roster_->task()).messages, key, wait, look, check_peer);
}

void Member::Accept(int peer, Message* message) {
  CheckPresent();  // In a forked child the lock may be held for good.
  const std::lock_guard lock(inboxes_[peer].mutex);
  CheckPresent();
  inboxes_[peer].box->Accept(message);
}

void Member::PutBack(int peer, const Message& message) {
  if (IsInherited()) return;
  const std::lock_guard lock(inboxes_[peer].mutex);
  if (left_) return;
  inboxes_[peer].box->PutBack(message);
  roster_->StateOf(roster_->task()).messages.Ring(kAllTopics);
}

void Member::SendCall(int peer, uint64_t incarnation, const TensorList& tensors) {
  CheckPeer(peer);
  const KernelScope scope;
  std::atomic<uint32_t>& carries_calls = roster_->Channel(roster_->task(), peer).carries_calls;
  if (carries_calls == 0) carries_calls = 1;
  WithBox(outboxes_, peer, [&](Outbox& outbox) { outbox.Put(kCallKey, incarnation, tensors); });
  roster_->StateOf(peer).calls.RingForOne();
}

// Tries the tasks in turn, from the one after the last caller, so that none is starved.
template <class Use>
int Member::FindCaller(Use use) {
  CheckPresent();
  const int count = roster_->task_count();
  const int last = last_caller_;
  for (int step = 1; step <= count; ++step) {
    const int peer = (last + step) % count;
    const ChannelState& channel = roster_->Channel(peer, roster_->task());
    if (channel.carries_calls == 0 || channel.damaged != 0) continue;
    try {
      if (WithBox(inboxes_, peer, use)) return peer;
    } catch (const std::exception&) {
      // A caller hears of damage from the channel. After a lack of memory, its call stays queued.
    }
  }
  return -1;
}

int Member::ReceiveCall(Wait wait, Message* message) {
  CheckPresent();
  const KernelScope scope;
  Bell& bell = roster_->StateOf(roster_->task()).calls;
  int caller = -1;
  const auto take = [&](Inbox& inbox) {
    if (!inbox.Offer(kCallKey, std::nullopt, message)) return false;
    inbox.Accept(message);
    return true;
  };
  const auto look = [&] {
    caller = FindCaller(take);
    return caller >= 0;
  };
  if (!Await(bell, kCallKey, wait, look, [] { return false; })) return -1;
  last_caller_ = caller;
  if (FindCaller([](Inbox& inbox) { return inbox.Has(kCallKey); }) >= 0) bell.RingForOne();
  return caller;
}

}  // namespace tfops::rendezvous
