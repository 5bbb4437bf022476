#include "kernel/kernel.h"

#include "base/error.h"
#include "base/host.h"

namespace tfops {

const Loop& Loops::For(DType dtype) const {
  if (!Has(dtype)) FailArgument("it has no kernel for ", NameOf(dtype));
  return loops_[static_cast<int>(dtype)];
}

const Attributes::Value& Attributes::Find(const char* name) const {
  for (const auto& [known, value] : values_) {
    if (known == name) return value;
  }
  Fail(Code::kInternal, "the declaration has no attribute `", name, "`");
}

KernelEntry::KernelEntry(const char* name, Builder build) noexcept
    : name_(name), build_(build), next_(std::exchange(first_, this)) {}

KernelEntry::Builder KernelEntry::Find(std::string_view name) {
  for (const KernelEntry* entry = first_; entry != nullptr; entry = entry->next_) {
    if (entry->name_ == name) return entry->build_;
  }
  Fail(Code::kInternal, "there is no native kernel ", Quote(name));
}

void RunKernel(const Kernel& kernel, Inputs inputs, Outputs outputs) {
  const KernelScope scope;
  kernel(inputs, outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].is_borrowed()) outputs[i] = outputs[i].Copy();
  }
}

}  // namespace tfops
