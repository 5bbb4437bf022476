#include "base/tensor.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "base/error.h"

namespace tfops {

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
  size_t count = 1;
  bool empty = false;
  for (const int64_t length : shape) {
    empty |= length == 0;
    count = CheckedBytes(count, length == 0 ? 1 : length);
  }
  return empty ? 0 : count;
}

bool Strings::Ascend(int64_t count) const {
  const auto ascend = [count](const auto* at) {
    auto signs = at[0];
    using Unsigned = std::make_unsigned_t<decltype(signs)>;
    for (int64_t i = 0; i < count; ++i) signs |= at[i + 1] | (Unsigned(at[i + 1]) - at[i]);
    return signs >= 0;
  };
  return Offset(count) <= readable &&
         (narrow_offsets ? ascend(static_cast<const int32_t*>(offsets))
                         : ascend(static_cast<const int64_t*>(offsets)));
}

Tensor Tensor::Allocate(DType dtype, Shape shape) {
  Tensor tensor(dtype, std::move(shape));
  tensor.storage_.Resize(CheckedBytes(tensor.size_, SizeOf(dtype)));
  tensor.data_ = tensor.storage_.data();
  return tensor;
}

Tensor Tensor::Adopt(DType dtype, Shape shape, Buffer elements) {
  Tensor tensor = Borrow(dtype, std::move(shape), elements.data());
  tensor.storage_ = std::move(elements);
  return tensor;
}

Tensor Tensor::Borrow(DType dtype, Shape shape, const void* data) {
  Tensor tensor(dtype, std::move(shape));
  if (data != nullptr) tensor.data_ = static_cast<const char*>(data);
  return tensor;
}

Tensor Tensor::BorrowStrings(Shape shape, Strings strings) {
  Tensor tensor(DType::kString, std::move(shape));
  tensor.strings_ = strings;
  return tensor;
}

Tensor Tensor::Copy() const {
  if (dtype_ == DType::kString) {
    StringsBuilder builder;
    builder.AppendAll(strings_, size_);
    return builder.Finish(shape_);
  }
  Tensor copy = Allocate(dtype_, shape_);
  std::memcpy(copy.mutable_bytes(), data_, copy.storage_.size());
  return copy;
}

Tensor Tensor::View(Shape shape, int64_t first) const {
  if (dtype_ != DType::kString) {
    return Borrow(dtype_, std::move(shape), data_ + first * SizeOf(dtype_));
  }
  Strings rest = strings_;
  rest.offsets = static_cast<const char*>(rest.offsets) + first * (rest.narrow_offsets ? 4 : 8);
  return BorrowStrings(std::move(shape), rest);
}

void Tensor::Reshape(Shape shape) {
  if (ElementCount(shape) != size_) {
    FailArgument("cannot give ", size_, " elements the shape ", Describe(shape));
  }
  shape_ = std::move(shape);
}

void StringsBuilder::Reserve(size_t count, size_t bytes) {
  const size_t offset_bytes = CheckedBytes(count + 1, sizeof(int64_t));
  if (offset_bytes > offsets_.size()) offsets_.Resize(offset_bytes);
  if (bytes + kPadding > bytes_.size()) bytes_.Resize(bytes + kPadding);
}

void StringsBuilder::AppendAll(const Strings& strings, int64_t count) {
  const int64_t first = strings.Offset(0);
  const size_t bytes = strings.Offset(count) - first;
  if (used_ + bytes + kPadding > bytes_.size()) Reserve(0, 2 * used_ + bytes);
  Reserve(count_ + count, 0);
  std::memcpy(bytes_.data() + used_, strings.bytes + first, bytes);
  int64_t* const ends = reinterpret_cast<int64_t*>(offsets_.data()) + count_ + 1;
  const Strings source = strings;
  const int64_t shift = used_ - first;
  for (int64_t i = 0; i < count; ++i) ends[i] = source.Offset(i + 1) + shift;
  used_ += bytes;
  count_ += count;
}

void StringsBuilder::Grow(size_t longest) {
  const bool offsets_full = (count_ + 2) * sizeof(int64_t) > offsets_.size();
  const bool bytes_full = used_ + longest + kPadding > bytes_.size();
  Reserve(offsets_full ? 2 * count_ + 1 : 0, bytes_full ? 2 * used_ + longest : 0);
}

Tensor StringsBuilder::Finish(Shape shape) {
  Reserve(count_, used_);
  if (bytes_.size() > 2 * used_ + 4096) bytes_.Resize(used_ + kPadding);
  Store<int64_t>(offsets_.data(), 0);
  std::memset(bytes_.data() + used_, 0, kPadding);

  Tensor tensor(DType::kString, std::move(shape));
  if (tensor.size_ != count()) {
    Fail(Code::kInternal, count(), " strings do not fill the shape ", Describe(tensor.shape_));
  }
  tensor.strings_ = {offsets_.data(), false, bytes_.data(), static_cast<int64_t>(used_ + kPadding)};
  tensor.storage_ = std::move(bytes_);
  tensor.offset_storage_ = std::move(offsets_);
  used_ = count_ = 0;
  return tensor;
}

}  // namespace tfops
