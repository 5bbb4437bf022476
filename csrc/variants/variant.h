// Between variants and the scalar tensors that carry them.
#pragma once

#include <memory>
#include <utility>

#include "base/error.h"
#include "base/tensor.h"

namespace tfops {

// `Kind::kName` says what was expected.
template <class Kind>
const Kind& VariantAt(const char* argument, const Tensor& tensor, int64_t index) {
  const bool is_variant = tensor.dtype() == DType::kVariant;
  const Variant* const variant = is_variant ? tensor.data<VariantRef>()[index].get() : nullptr;
  const Kind* const found = dynamic_cast<const Kind*>(variant);
  if (found == nullptr) {
    FailArgument("`", argument, "` must carry ", Kind::kName, ", but is ", Describe(tensor),
                 is_variant ? " of another kind" : "");
  }
  return *found;
}

template <class Kind>
const Kind& VariantIn(const char* argument, const Tensor& tensor) {
  if (tensor.rank() != 0)
    FailArgument("`", argument, "` must be a scalar, but is ", Describe(tensor));
  return VariantAt<Kind>(argument, tensor, 0);
}

template <class Kind>
Tensor Carry(Kind variant) {
  return Tensor::AdoptVariants({}, {std::make_shared<const Kind>(std::move(variant))});
}

}  // namespace tfops
