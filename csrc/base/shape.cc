#include "base/shape.h"

#include "base/error.h"
#include "base/memory.h"

namespace tfops {

void Shape::Spill(int64_t length) {
  if (spilled_.empty()) spilled_.assign(inline_, inline_ + kInline);
  spilled_.push_back(length);
}

Shape Shape::With(size_t axis, int64_t length) const {
  Shape longer = Part(0, axis);
  longer.push_back(length);
  longer.Append(begin() + axis, end());
  return longer;
}

Shape Shape::Without(size_t axis) const {
  Shape shorter = Part(0, axis);
  shorter.Append(begin() + axis + 1, end());
  return shorter;
}

std::string Describe(const Shape& shape) {
  std::string text = "[";
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    text += Concat(axis > 0 ? ", " : "", shape[axis]);
  }
  return text + "]";
}

int64_t ElementCount(const Shape& shape) {
  if (shape.size() > kMaxRank) {
    FailArgument("a tensor has at most ", kMaxRank, " dimensions, but this needs ", shape.size());
  }
  // An empty tensor's other dimensions are checked too, since strides are made from them.
  int64_t count = 1;
  bool empty = false;
  for (const int64_t length : shape) {
    empty |= length == 0;
    if (__builtin_mul_overflow(count, length == 0 ? 1 : length, &count)) {
      FailArgument("the shape ", Describe(shape), " has more than 2**63 - 1 elements");
    }
  }
  CheckedBytes(count, 1);
  return empty ? 0 : count;
}

}  // namespace tfops
