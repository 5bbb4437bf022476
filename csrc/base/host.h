// Lets a kernel drop the GIL without knowing about Python.
//
// A kernel is entered with the GIL held, because a small call costs less than dropping it. The
// entry point declares a KernelScope before it takes any lock. Code inside calls ReleaseHost when
// it is about to work for long or to wait, and the outermost scope takes the GIL back once every
// lock is released. So no thread waits for the GIL while it holds one of our locks.
#pragma once

#include <cstdint>

#include "base/owner.h"
#include "base/subnormals.h"

namespace tfops {

// Set once, at import. Without hooks, releasing does nothing.
void SetHostHooks(void* (*release)(), void (*resume)(void*), void (*drop)(void*));

// An owner for memory that a Python object holds. It takes over one reference to the object, and
// drops it with the GIL held: within a KernelScope, that waits for the outermost one to end.
OwnerRef HoldHostObject(void* object);

class KernelScope {
 public:
  KernelScope();
  ~KernelScope();
  KernelScope(const KernelScope&) = delete;
  KernelScope& operator=(const KernelScope&) = delete;

 private:
  KeepSubnormals float_mode_;  // As in the pool's workers.
};

// Does nothing outside a KernelScope, or when the GIL is already released.
void ReleaseHost();

// Whether `items` of a few nanoseconds each make it worthwhile to release the GIL.
inline bool IsLongWork(int64_t items) { return items >= 4096; }

inline void ReleaseHostFor(int64_t items) {
  if (IsLongWork(items)) ReleaseHost();
}

}  // namespace tfops
