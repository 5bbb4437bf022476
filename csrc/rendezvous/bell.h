// Tells waiting threads of another process that there is news. It lives in shared memory.
//
// A waiter reads the count, looks for its message, and then spins or sleeps until the count moves.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

#include "base/cpu.h"
#include "base/platform.h"
#include "rendezvous/system.h"

namespace tfops::rendezvous {

class alignas(64) Bell {
 public:
  // Longer than waking a process takes, so that a pair that has slept gets back to spinning.
  static constexpr std::chrono::microseconds kSpinTime{50};

  uint32_t count() const { return count_; }

  // For a task's new process: its last one may have died while waiting.
  void ForgetWaiters() {
    spinners_ = 0;
    sleepers_ = 0;
  }

  void Ring(uint32_t topics) {
    Count();
    if (sleepers_ != 0) platform::FutexWake(count_, topics, kAllSleepers);
  }

  // For news that any one waiter can handle. A waiter that leaves some news must ring again.
  void RingForOne() {
    Count();
    if (spinners_ == 0 && sleepers_ != 0) platform::FutexWake(count_, kAllTopics, 1);
  }

  // Returns whether the count moved.
  bool Spin(uint32_t seen, Clock::time_point deadline) {
    ++spinners_;
    if (ringer_cpu_.load(std::memory_order_relaxed) == platform::CurrentCpu()) {
      // The one we wait for cannot run while we occupy its CPU.
      while (count_ == seen && YieldBefore(deadline)) {
      }
    } else {
      for (int turn = 1; count_ == seen && (turn % 16 != 0 || Clock::now() < deadline); ++turn) {
        Relax();
      }
    }
    --spinners_;
    return count_ != seen;
  }

  // Returns false once the deadline has passed, or if a signal arrived.
  bool Sleep(uint32_t seen, uint32_t topics, Clock::time_point deadline) {
    ++sleepers_;
    const bool in_time = platform::FutexWait(count_, seen, topics, deadline);
    --sleepers_;
    return in_time;
  }

 private:
  void Count() {
    ringer_cpu_.store(platform::CurrentCpu(), std::memory_order_relaxed);
    ++count_;
  }

  // Yielding is cheaper than sleeping, and lets the scheduler see that two want this CPU. But it
  // can hand a whole time slice to a busy third party, so one slow yield stops it for a while.
  static bool YieldBefore(Clock::time_point deadline) {
    constexpr std::chrono::microseconds kSlow{500};
    constexpr std::chrono::milliseconds kPause{100};
    static thread_local Clock::time_point paused_until;
    const Clock::time_point start = Clock::now();
    if (start >= deadline || start < paused_until) return false;
    std::this_thread::yield();
    if (const Clock::time_point end = Clock::now(); end - start > kSlow)
      paused_until = end + kPause;
    return true;
  }

  std::atomic<uint32_t> count_;
  std::atomic<uint32_t> spinners_;
  std::atomic<uint32_t> sleepers_;
  std::atomic<int32_t> ringer_cpu_;
};

}  // namespace tfops::rendezvous
