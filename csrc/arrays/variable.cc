#include "arrays/variable.h"

#include <mutex>
#include <shared_mutex>

#include "arrays/gather.h"
#include "base/host.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

Tensor ValueOf(const Tensor& handle, DType dtype) {
  const auto* const variable = dynamic_cast<const Variable*>(handle.resource());
  if (variable == nullptr) FailDType("resource", handle, "the handle of a variable");
  Tensor value = variable->Read();
  if (value.dtype() != dtype) {
    FailArgument("`dtype` is ", NameOf(dtype), ", but the variable holds ", Describe(value));
  }
  return value;
}

// Both keep their elements alive, so no other value can have their address. That of strings
// is the address of their offsets.
bool IsSameValue(const Tensor& left, const Tensor& right) {
  return left.bytes() == right.bytes() && left.strings().offsets == right.strings().offsets &&
         left.shape() == right.shape();
}

Kernel ReadVariable(const Attributes& attributes) {
  return [dtype = attributes.Type("dtype")](Inputs in, Outputs out) {
    out[0] = ValueOf(in[0], dtype);
  };
}

Kernel ResourceGather(const Attributes& attributes) {
  const int64_t batch_dims = attributes.Int("batch_dims");
  return [batch_dims, dtype = attributes.Type("dtype")](Inputs in, Outputs out) {
    out[0] = Gather(ValueOf(in[0], dtype), in[1], batch_dims, batch_dims);
  };
}

const KernelEntry kKernels[] = {{"ReadVariableOp", ReadVariable},
                                {"ResourceGather", ResourceGather}};

}  // namespace

bool Variable::HasValue() const {
  const KernelScope scope;
  const std::shared_lock lock(lock_);
  return value_.has_value();
}

Tensor Variable::Read() const {
  const KernelScope scope;
  const std::shared_lock lock(lock_);
  if (!value_) Fail(Code::kFailedPrecondition, "`resource` is a variable that has no value yet");
  return *value_;
}

void Variable::Assign(const Tensor& value) { Exchange(nullptr, value); }

bool Variable::AssignIf(const Tensor& expected, const Tensor& value) {
  return Exchange(&expected, value);
}

bool Variable::Exchange(const Tensor* expected, const Tensor& value) {
  const KernelScope scope;
  std::optional<Tensor> other = value.Owned();  // The old value dies here, after the lock.
  const std::unique_lock lock(lock_);
  if (expected != nullptr && !(value_ && IsSameValue(*value_, *expected))) return false;
  value_.swap(other);
  return true;
}

}  // namespace tfops
