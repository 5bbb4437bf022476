// A reader-writer lock for std::shared_lock and std::unique_lock.
//
// Fairness  A waiting writer holds the turnstile, so a stream of readers cannot starve it.
// GIL       It is released before any wait.
// Fork      A hook waits for every writer and holds off new ones, so the child inherits whole
//           data and gets fresh locks. Hence: take several SharedLocks only as the hook does,
//           the newest first, and neither create nor destroy one while holding another.
#pragma once

#include <mutex>
#include <shared_mutex>

namespace tfops {

class SharedLock {
 public:
  SharedLock();
  ~SharedLock();
  SharedLock(const SharedLock&) = delete;
  SharedLock& operator=(const SharedLock&) = delete;

  void lock();
  void unlock();
  void lock_shared();
  void unlock_shared() { state_.unlock_shared(); }

 private:
  static void BeforeFork();
  static void AfterForkInParent();
  static void AfterForkInChild();
  static const int fork_hooks_;

  void EnterTurnstile();

  std::mutex turnstile_;
  std::shared_mutex state_;
  SharedLock* previous_ = nullptr;  // The list of all locks, for the fork hooks.
  SharedLock* next_ = nullptr;
};

}  // namespace tfops
