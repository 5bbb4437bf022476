// Integers as decimal text, which is the form in which TensorFlow hashes them.
#pragma once

#include <cstdint>
#include <string>

#include "base/tensor.h"

namespace tfops {

// `fill` is empty or one of printf's flags, and `width` its field width where positive.
Tensor IntegersAsStrings(const Tensor& integers, int64_t width, const std::string& fill);

}  // namespace tfops
