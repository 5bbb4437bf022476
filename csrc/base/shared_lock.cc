#include "base/shared_lock.h"

#include <pthread.h>

#include <new>

#include "base/host.h"

namespace tfops {
namespace {

std::mutex list_mutex;
SharedLock* first_lock = nullptr;

}  // namespace

const int SharedLock::fork_hooks_ = pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);

SharedLock::SharedLock() {
  const std::lock_guard guard(list_mutex);
  next_ = first_lock;
  if (next_ != nullptr) next_->previous_ = this;
  first_lock = this;
}

SharedLock::~SharedLock() {
  const std::lock_guard guard(list_mutex);
  (previous_ != nullptr ? previous_->next_ : first_lock) = next_;
  if (next_ != nullptr) next_->previous_ = previous_;
}

void SharedLock::EnterTurnstile() {
  if (turnstile_.try_lock()) return;
  ReleaseHost();
  turnstile_.lock();
}

void SharedLock::lock() {
  EnterTurnstile();
  if (state_.try_lock()) return;
  ReleaseHost();
  state_.lock();
}

void SharedLock::unlock() {
  state_.unlock();
  turnstile_.unlock();
}

void SharedLock::lock_shared() {
  EnterTurnstile();
  state_.lock_shared();  // Never waits: a writer would still hold the turnstile.
  turnstile_.unlock();
}

void SharedLock::BeforeFork() {
  list_mutex.lock();
  for (SharedLock* each = first_lock; each != nullptr; each = each->next_) each->turnstile_.lock();
}

void SharedLock::AfterForkInParent() {
  for (SharedLock* each = first_lock; each != nullptr; each = each->next_) {
    each->turnstile_.unlock();
  }
  list_mutex.unlock();
}

void SharedLock::AfterForkInChild() {
  // Readers that were inside at the fork do not exist here and will never leave.
  for (SharedLock* each = first_lock; each != nullptr; each = each->next_) {
    new (&each->state_) std::shared_mutex;
  }
  AfterForkInParent();
}

}  // namespace tfops
