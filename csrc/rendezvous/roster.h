// A group's folder, and who is in the group.
//
// Layout    `roster`: | header | a TaskState per task | a ChannelState per ordered pair |
//           `claims`: empty. A task is alive while some process holds the lock on its byte.
// Life      Joining, leaving and reclaiming happen under the folder's lock. A folder in which no
//           task is alive belongs to nobody, and is emptied before anyone uses it.
// Threads   Leave runs once; the rest may be called from any thread.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "rendezvous/bell.h"
#include "rendezvous/system.h"

namespace tfops::rendezvous {

struct TaskState {
  alignas(64) std::atomic<uint64_t> incarnation;  // How many times the task has joined.
  Bell messages;
  Bell calls;
};

struct ChannelState {
  std::atomic<uint64_t> newest_ring;  // Rings and segments are numbered from 1.
  std::atomic<uint64_t> newest_segment;
  std::atomic<uint32_t> damaged;
  std::atomic<uint32_t> carries_calls;
};

class Roster {
 public:
  // Returns null if another process kept the folder locked until the deadline.
  static std::unique_ptr<Roster> TryJoin(const std::string& root, std::string_view group, int task,
                                         int task_count, Clock::time_point deadline);
  // Removes the folders of this user's groups that have no live task.
  static void ReclaimAbandoned(const std::string& root);

  // Whether all tasks have been alive at one time. Waits for that until the deadline.
  bool AwaitComplete(Clock::time_point deadline) const;
  void Leave();

  int task() const { return task_; }
  int task_count() const { return task_count_; }
  uint64_t incarnation() const { return incarnation_; }
  const std::shared_ptr<const Folder>& folder() const { return folder_; }

  bool IsAlive(int task) const { return task == task_ || claims_->IsTaken(task); }
  TaskState& StateOf(int task) const;
  ChannelState& Channel(int sender, int receiver) const;

 private:
  struct Header;

  Roster(std::shared_ptr<const Folder> folder, std::string_view group, int task, int task_count);
  Header& header() const;
  size_t FileSize() const;
  void Create();
  void Open(std::string_view group);

  std::shared_ptr<const Folder> folder_;
  const int task_;
  const int task_count_;
  uint64_t incarnation_ = 0;
  std::optional<Claims> claims_;
  Mapping mapping_;
};

}  // namespace tfops::rendezvous
