// The value of a variable. An assignment replaces the whole tensor, so a read needs no copy.
//
// Threads   Every method may be called from any thread.
#pragma once

#include <optional>

#include "base/shared_lock.h"
#include "base/tensor.h"

namespace tfops {

class Variable final : public Resource {
 public:
  bool HasValue() const;
  Tensor Read() const;  // FailedPrecondition until the first assignment.
  void Assign(const Tensor& value);
  // Assigns only if the value is still `expected`, which Read gave.
  bool AssignIf(const Tensor& expected, const Tensor& value);

 private:
  bool Exchange(const Tensor* expected, const Tensor& value);

  mutable SharedLock lock_;
  std::optional<Tensor> value_;
};

}  // namespace tfops
