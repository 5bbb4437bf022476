#include "base/host.h"

#include <atomic>
#include <utility>

#include "base/cpu.h"

namespace tfops {
namespace {

class HostObject;

struct ThreadState {
  int depth = 0;
  void* released = nullptr;
  HostObject* dropped = nullptr;
};

thread_local ThreadState thread_state;
void* (*release_hook)() = nullptr;
void (*resume_hook)(void*) = nullptr;
void (*drop_hook)(void*) = nullptr;

// A guess: a thread has come back from a kernel, and has not yet released the GIL in another.
alignas(64) std::atomic<bool> host_is_taken{false};

// A thread that finds the GIL taken sleeps, and waking it costs more than a small model's whole
// run. Threads that serve hold the GIL for a microsecond or two, so it pays to wait that out.
void AwaitHost() {
  constexpr int kMostSpins = 256;
  for (int spin = 0; spin < kMostSpins; ++spin) {
    if (!host_is_taken.load(std::memory_order_relaxed) && !host_is_taken.exchange(true)) return;
    Relax();
  }
}

class HostObject final : public Owner {
 public:
  explicit HostObject(void* object) : object_(object) {}

  // Python code that this runs may itself call kernels.
  static void DropAll(ThreadState& state) {
    while (HostObject* const first = state.dropped) {
      state.dropped = first->next_;
      drop_hook(first->object_);
      delete first;
    }
  }

 private:
  void Dispose() noexcept override {
    ThreadState& state = thread_state;
    next_ = std::exchange(state.dropped, this);
    if (state.depth == 0) DropAll(state);
  }

  void* const object_;
  HostObject* next_ = nullptr;
};

}  // namespace

void SetHostHooks(void* (*release)(), void (*resume)(void*), void (*drop)(void*)) {
  release_hook = release;
  resume_hook = resume;
  drop_hook = drop;
}

OwnerRef HoldHostObject(void* object) { return OwnerRef(new HostObject(object)); }

KernelScope::KernelScope() { ++thread_state.depth; }

KernelScope::~KernelScope() {
  ThreadState& state = thread_state;
  if (--state.depth > 0) return;
  if (state.released != nullptr) {
    AwaitHost();
    resume_hook(std::exchange(state.released, nullptr));
  }
  HostObject::DropAll(state);
}

void ReleaseHost() {
  ThreadState& state = thread_state;
  if (state.depth > 0 && state.released == nullptr && release_hook != nullptr) {
    state.released = release_hook();
    host_is_taken.store(false, std::memory_order_relaxed);
  }
}

}  // namespace tfops
