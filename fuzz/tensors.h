// How the harnesses make tensors and read them.
#pragma once

#include <string>
#include <vector>

#include "base/tensor.h"
#include "kernel/kernel.h"

namespace tfops {

// Strings with no spare byte after them, so that the sanitizer sees any read past their end.
class ExactStrings {
 public:
  explicit ExactStrings(const std::vector<std::string>& strings) {
    std::string joined;
    for (const std::string& each : strings) offsets_.push_back((joined += each).size());
    bytes_ = Buffer(joined.size());
    joined.copy(bytes_.data(), joined.size());
  }

  Tensor AsVector() const {
    const int64_t count = offsets_.size() - 1;
    return Tensor::BorrowStrings({count}, {offsets_.data(), false, bytes_.data(), offsets_.back()});
  }

 private:
  std::vector<int64_t> offsets_ = {0};
  Buffer bytes_;
};

// Numbers are given by their bytes.
inline std::vector<std::string> ElementsOf(const Tensor& tensor) {
  std::vector<std::string> elements;
  const size_t size = SizeOf(tensor.dtype());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    elements.emplace_back(size == 0 ? tensor.strings()[i]
                                    : std::string_view(tensor.bytes() + i * size, size));
  }
  return elements;
}

// The elements of each output.
inline std::vector<std::vector<std::string>> RunByName(const char* op, const Attributes& attributes,
                                                       const std::vector<Tensor>& inputs,
                                                       size_t output_count) {
  std::vector<const Tensor*> pointers;
  for (const Tensor& each : inputs) pointers.push_back(&each);
  std::vector<Tensor> outputs(output_count);
  RunKernel(KernelEntry::Find(op)(attributes), {pointers.data(), pointers.size()},
            {outputs.data(), outputs.size()});
  std::vector<std::vector<std::string>> elements;
  for (const Tensor& each : outputs) elements.push_back(ElementsOf(each));
  return elements;
}

template <class Number>
std::string BytesOf(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

}  // namespace tfops
