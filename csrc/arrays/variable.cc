#include "arrays/variable.h"

#include <mutex>
#include <shared_mutex>

#include "base/host.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

Kernel ReadVariable(const Attributes& attributes) {
  return [dtype = attributes.Type("dtype")](Inputs in, Outputs out) {
    const auto* const variable = dynamic_cast<const Variable*>(in[0].resource());
    if (variable == nullptr) FailDType("resource", in[0], "the handle of a variable");
    out[0] = variable->Read();
    if (out[0].dtype() != dtype) {
      FailArgument("`dtype` is ", NameOf(dtype), ", but the variable holds ", Describe(out[0]));
    }
  };
}

const KernelEntry kRead("ReadVariableOp", ReadVariable);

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
  // `expected` keeps its elements alive, so no other value can have their address.
  if (expected != nullptr &&
      !(value_ && value_->bytes() == expected->bytes() && value_->shape() == expected->shape())) {
    return false;
  }
  value_.swap(other);
  return true;
}

}  // namespace tfops
