#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "base/tensor.h"

namespace tfops {

// Collects `count` keys as a vector. Strings of up to `bytes` in all need no further memory.
class KeyWriter {
 public:
  KeyWriter(DType dtype, int64_t count, size_t bytes) : dtype_(dtype), shape_{count} {
    if (dtype == DType::kString) {
      strings_.Reserve(count + 1, bytes + StringsBuilder::kPadding);
    } else {
      integers_ = Tensor::Allocate(dtype, shape_);
    }
  }

  void Append(int64_t key) {
    if (dtype_ == DType::kInt32) {
      integers_.mutable_data<int32_t>()[written_++] = static_cast<int32_t>(key);
    } else {
      integers_.mutable_data<int64_t>()[written_++] = key;
    }
  }

  void Append(std::string_view key) { strings_.Append(key); }

  Tensor Finish() {
    return dtype_ == DType::kString ? strings_.Finish(std::move(shape_)) : std::move(integers_);
  }

 private:
  DType dtype_;
  Shape shape_;
  int64_t written_ = 0;
  Tensor integers_;
  StringsBuilder strings_;
};

}  // namespace tfops
