#include "base/thread_pool.h"

#include <pthread.h>
#include <signal.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/cpu_quota.h"
#include "base/platform.h"
#include "base/subnormals.h"

namespace tfops {
namespace {

// Long enough to bridge the phases of one kernel, short enough not to show as idle load.
constexpr std::chrono::microseconds kSpinTime{100};

constexpr int kMostThreads = 1024;
constexpr int kUnread = -1;

std::atomic<int> requested_threads{0};
std::atomic<int> threads_in_environment{kUnread};
const int cpu_quota = ReadCpuQuota("");

template <class Ready>
void SpinBriefly(Ready ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!ready() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

class Job {
 public:
  Job(int64_t count, void (*run)(const void*, int64_t), const void* body)
      : count_(count), run_(run), body_(body) {}

  void Work() {
    const KeepSubnormals mode;  // Or a result would depend on which thread took a task.
    for (int64_t task; (task = next_task_++) < count_;) {
      try {
        run_(body_, task);
      } catch (...) {
        next_task_ = count_;  // Every lower task has been taken already, and will finish.
        const std::lock_guard lock(error_mutex_);
        if (!error_ || task < failed_task_) {
          error_ = std::current_exception();
          failed_task_ = task;
        }
      }
    }
  }

  void RethrowError() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  const int64_t count_;
  void (*const run_)(const void*, int64_t);
  const void* const body_;
  std::atomic<int64_t> next_task_{0};
  std::mutex error_mutex_;
  std::exception_ptr error_;
  int64_t failed_task_ = 0;
};

class Pool {
 public:
  // Returns false, having done nothing, if another call has the pool.
  bool TryRun(Job& job, int threads) {
    if (running_) return false;
    const std::unique_lock owner(owner_, std::try_to_lock);
    if (!owner) return false;
    if (threads != started_for_) Restart(threads);
    running_ = true;
    Publish(&job);
    job.Work();

    std::unique_lock lock(mutex_);
    job_ = nullptr;
    lock.unlock();
    const auto finished = [&] { return busy_workers_ == 0; };
    SpinBriefly(finished);
    lock.lock();
    job_finished_.wait(lock, finished);
    running_ = false;
    return true;
  }

  void BeforeFork() {
    owner_.lock();
    Restart(1);
  }

  void AfterFork() { owner_.unlock(); }

 private:
  void Publish(Job* job) {
    {
      const std::lock_guard lock(mutex_);
      job_ = job;
      ++generation_;
    }
    job_posted_.notify_all();
  }

  void Restart(int threads) {
    stopping_ = true;
    Publish(nullptr);
    for (std::thread& worker : workers_) worker.join();
    workers_.clear();
    stopping_ = false;
    started_for_ = threads;

    // Workers inherit this mask, which leaves signals to the threads that handle them.
    sigset_t all_signals, previous;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &previous);
    try {
      for (int i = 1; i < threads; ++i) {
        workers_.emplace_back(&Pool::Serve, this, generation_.load());
      }
    } catch (const std::exception&) {
      // The system has no more threads to give. Fewer workers give the same results.
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  void Serve(uint64_t seen) {
    const auto posted = [&] { return generation_ != seen; };
    while (true) {
      SpinBriefly(posted);
      std::unique_lock lock(mutex_);
      job_posted_.wait(lock, posted);
      seen = generation_;
      if (stopping_) return;
      Job* const job = job_;
      if (job == nullptr) continue;
      ++busy_workers_;
      lock.unlock();
      job->Work();
      lock.lock();
      if (--busy_workers_ == 0) job_finished_.notify_one();
    }
  }

  std::mutex owner_;  // Held for a whole job, and across a fork. Guards the next two.
  std::vector<std::thread> workers_;
  int started_for_ = 1;

  // Turns nested calls away. A thread_local would do, but glibc allocates a new thread's on first
  // use, and aborts if memory has run out.
  std::atomic<bool> running_{false};

  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable job_finished_;
  Job* job_ = nullptr;
  std::atomic<uint64_t> generation_{0};
  std::atomic<int> busy_workers_{0};
  std::atomic<bool> stopping_{false};
};

// Never destroyed: workers may outlive the static destructors.
Pool& pool = *new Pool;

[[maybe_unused]] const int fork_hooks =
    pthread_atfork([] { pool.BeforeFork(); }, [] { pool.AfterFork(); }, [] { pool.AfterFork(); });

int AvailableCpus() {
  if (const int allowed = platform::AllowedCpus(); allowed > 0) return allowed;
  return std::max(1u, std::thread::hardware_concurrency());
}

// As in TensorFlow, it is read at first use, and anything but a positive number counts as unset.
int ThreadsInEnvironment() {
  if (threads_in_environment == kUnread) {
    const char* const text = std::getenv("TF_NUM_INTRAOP_THREADS");
    char* end = nullptr;
    const long number = text == nullptr ? 0 : std::strtol(text, &end, 10);
    threads_in_environment = number > 0 && *end == '\0' ? std::min<long>(number, kMostThreads) : 0;
  }
  return threads_in_environment;
}

}  // namespace

void SetThreadCount(int count) { requested_threads = count; }

int RequestedThreadCount() { return requested_threads; }

int ThreadCount() {
  if (const int requested = requested_threads; requested > 0) return requested;
  if (const int named = ThreadsInEnvironment(); named > 0) return named;
  return cpu_quota > 0 ? std::min(cpu_quota, AvailableCpus()) : AvailableCpus();
}

void RunTasks(int64_t count, void (*run)(const void*, int64_t), const void* body) {
  Job job(count, run, body);
  const int threads = count < 2 ? 1 : ThreadCount();
  if (threads == 1 || !pool.TryRun(job, threads)) job.Work();
  job.RethrowError();
}

}  // namespace tfops
