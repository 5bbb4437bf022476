// Element-wise addition for Accumulate. Integers wrap, as they do in TensorFlow's Add.
#pragma once

#include <cstdint>

#include "base/bits.h"
#include "base/dtype.h"
#include "base/error.h"

namespace tfops {

using AddRow = void (*)(char* sums, const char* terms, size_t bytes);

template <class Number>
void AddNumbers(char* sums, const char* terms, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(Number)) {
    Store<Number>(sums + at, Load<Number>(sums + at) + Load<Number>(terms + at));
  }
}

inline AddRow AdderFor(DType dtype) {
  switch (dtype) {
    case DType::kInt8:
    case DType::kUInt8:
      return AddNumbers<uint8_t>;
    case DType::kInt16:
    case DType::kUInt16:
      return AddNumbers<uint16_t>;
    case DType::kInt32:
    case DType::kUInt32:
      return AddNumbers<uint32_t>;
    case DType::kInt64:
    case DType::kUInt64:
      return AddNumbers<uint64_t>;
    case DType::kFloat32:
    case DType::kComplex64:
      return AddNumbers<float>;
    case DType::kFloat64:
    case DType::kComplex128:
      return AddNumbers<double>;
    default:
      Fail(Code::kUnimplemented, "cannot add to values of ", NameOf(dtype),
           "; use an integer, float32, float64 or complex dtype");
  }
}

}  // namespace tfops
