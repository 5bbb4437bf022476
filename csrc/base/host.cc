#include "base/host.h"

#include <utility>

namespace tfops {
namespace {

struct ThreadState {
  int depth = 0;
  void* released = nullptr;
};

thread_local ThreadState thread_state;
void* (*release_hook)() = nullptr;
void (*resume_hook)(void*) = nullptr;

}  // namespace

void SetHostHooks(void* (*release)(), void (*resume)(void*)) {
  release_hook = release;
  resume_hook = resume;
}

KernelScope::KernelScope() { ++thread_state.depth; }

KernelScope::~KernelScope() {
  ThreadState& state = thread_state;
  if (--state.depth == 0 && state.released != nullptr) {
    resume_hook(std::exchange(state.released, nullptr));
  }
}

void ReleaseHost() {
  ThreadState& state = thread_state;
  if (state.depth > 0 && state.released == nullptr && release_hook != nullptr) {
    state.released = release_hook();
  }
}

}  // namespace tfops
