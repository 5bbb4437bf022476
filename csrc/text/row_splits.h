#pragma once

#include <cstdint>

#include "base/host.h"
#include "kernel/arguments.h"

namespace tfops {

// A checked copy of the row splits of `count` values, which no other thread can then change.
inline Scratch<int64_t> ReadRowSplits(const char* argument, const Tensor& tensor, int64_t count) {
  if (tensor.dtype() != DType::kInt32 && tensor.dtype() != DType::kInt64) {
    FailDType(argument, tensor, "int32 or int64");
  }
  if (tensor.rank() != 1 || tensor.size() == 0) {
    FailArgument("`", argument, "` must be a vector that starts with 0, but is ", Describe(tensor));
  }
  ReleaseHostFor(tensor.size());
  Scratch<int64_t> splits(tensor.size());
  WithIntegers(tensor, [&](const auto* given) { std::copy_n(given, tensor.size(), &splits[0]); });
  for (int64_t i = 0, last = tensor.size() - 1; i <= last; ++i) {
    if ((i == 0 ? splits[i] != 0 : splits[i] < splits[i - 1]) ||
        (i == last && splits[i] != count)) {
      FailArgument("`", argument, "` must rise from 0 to the number of values, ", count,
                   ", but has ", splits[i], " at position ", i);
    }
  }
  return splits;
}

}  // namespace tfops
