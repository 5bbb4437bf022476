// This process as one task of a group: the transport's whole surface.
//
// Waiting   A wait ends after the given seconds, or sooner at a signal, and says that nothing
//           came. The caller handles signals and deadlines, and calls again. Nobody rings for a
//           task that is killed, so a death is noticed only by the next call.
// Threads   Any call may overlap any other. Once Leave has begun, the others throw Cancelled.
// Fork      A child is no member. There every call throws Cancelled, and the object must be
//           leaked, since another thread may have been changing it.
// Damage    A channel in which either end finds damage is closed for good, in both processes.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rendezvous/inbox.h"
#include "rendezvous/outbox.h"
#include "rendezvous/roster.h"

namespace tfops::rendezvous {

struct Wait {
  double seconds;
  bool spin;  // Whether to spin before sleeping, which only the first of a series should.
};

class Member {
 public:
  // Requires 0 <= task < task_count. Returns null if the group stayed busy for `seconds`.
  static std::unique_ptr<Member> TryJoin(const std::string& root, std::string_view group, int task,
                                         int task_count, double seconds);
  ~Member();

  bool AwaitComplete(double seconds) const;
  void Leave();
  bool IsInherited() const { return ForkDepth() != fork_depth_; }

  // A number for the process that is this task now, or 0 if none is.
  uint64_t IncarnationOf(int task) const;

  // With an `incarnation` other than 0, only that process of the peer counts: no later one gets
  // the message, and none is waited for.
  void Send(int peer, uint64_t incarnation, std::string_view key, const TensorList& tensors);
  // The message is only on offer: Accept or PutBack must follow. Neither lets go of the host.
  bool Receive(int peer, uint64_t incarnation, std::string_view key, std::optional<DType> dtype,
               Wait wait, Message* message);
  void Accept(int peer, Message* message);
  void PutBack(int peer, const Message& message);

  // Calls are messages that the peer waits for from all tasks at once.
  void SendCall(int peer, uint64_t incarnation, const TensorList& tensors);
  // Returns the caller's task, or -1. The message is accepted already.
  int ReceiveCall(Wait wait, Message* message);

 private:
  template <class Box>
  struct End {
    std::mutex mutex;
    std::unique_ptr<Box> box;  // Made when first used.
  };

  explicit Member(std::unique_ptr<Roster> roster);
  void CheckPresent() const;
  void CheckPeer(int peer) const;
  void CheckIntact(int sender, int receiver) const;
  template <class Box, class Use>
  auto WithBox(std::vector<End<Box>>& ends, int peer, Use use);
  template <class Use>
  int FindCaller(Use use);

  const std::unique_ptr<Roster> roster_;
  const uint64_t fork_depth_ = ForkDepth();
  std::atomic<bool> left_{false};
  std::vector<End<Outbox>> outboxes_;
  std::vector<End<Inbox>> inboxes_;
  std::atomic<int> last_caller_{0};
};

}  // namespace tfops::rendezvous
