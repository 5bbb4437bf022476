// The one thread pool of the process.
//
// Threads   Any thread may call ParallelFor. The caller works too, and waits only for workers
//           that took a task. While the pool is busy, other calls (nested ones included) run on
//           their own thread. So tasks must not wait for each other.
// Fork      A hook ends the workers before a fork; each process restarts them when next needed.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tfops {

// Threads that share a large batch, the caller included. 0 leaves it to the environment.
void SetThreadCount(int count);
int RequestedThreadCount();
int ThreadCount();

void RunTasks(int64_t count, void (*run)(const void* body, int64_t task), const void* body);

// Calls body(task) for every task in [0, count). If tasks throw, the exception of the lowest one
// is rethrown, so that errors do not depend on the thread count.
template <class Body>
void ParallelFor(int64_t count, const Body& body) {
  if (count == 1) return body(int64_t{0});
  RunTasks(
      count, [](const void* erased, int64_t task) { (*static_cast<const Body*>(erased))(task); },
      &body);
}

// Calls body(begin, end) for consecutive ranges of `grain` items that cover [0, count).
template <class Body>
void ParallelRanges(int64_t count, int64_t grain, const Body& body) {
  ParallelFor((count + grain - 1) / grain,
              [&](int64_t task) { body(task * grain, std::min(count, (task + 1) * grain)); });
}

}  // namespace tfops
