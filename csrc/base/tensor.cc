#include "base/tensor.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <type_traits>

#include "base/error.h"
#include "base/spare_blocks.h"

namespace tfops {
namespace {

// Elements that follow their owner in one block, so that a small tensor costs one malloc. Those of
// a larger one start on a cache line.
class alignas(16) Block final : public Owner {
 public:
  static Block* Make(size_t bytes) {
    const size_t padding = bytes < kSmallestAligned ? 0 : kCacheLine;
    const Allocation room = TakeBlock(sizeof(Block) + padding + bytes);
    return new (room.data) Block(room.size);
  }

  char* elements(size_t bytes) {
    char* const first = reinterpret_cast<char*>(this + 1);
    return first +
           (bytes < kSmallestAligned ? 0 : -reinterpret_cast<uintptr_t>(first) % kCacheLine);
  }

 private:
#ifdef TFOPS_SANITIZED
  static constexpr size_t kSmallestAligned = kLargestAllocation;  // Padding would hide an overrun.
#else
  static constexpr size_t kSmallestAligned = 1024;
#endif
  static constexpr size_t kCacheLine = 64;

  explicit Block(size_t size) : size_(size) {}
  void Dispose() noexcept override { GiveBlockBack({this, size_}); }

  const size_t size_;
};

}  // namespace

std::string Describe(const Tensor& tensor) {
  return NameOf(tensor.dtype()) + Describe(tensor.shape());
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
  const size_t bytes = CheckedBytes(tensor.size_, SizeOf(dtype));
  Block* const block = Block::Make(bytes);
  tensor.owner_ = OwnerRef(block);
  tensor.data_ = block->elements(bytes);
  return tensor;
}

Tensor Tensor::Adopt(DType dtype, Shape shape, Buffer elements) {
  Tensor tensor = Borrow(dtype, std::move(shape), elements.data());
  tensor.owner_ = OwnerRef(new Holder(std::move(elements)));
  return tensor;
}

Tensor Tensor::AdoptStrings(Shape shape, Buffer offsets, Buffer bytes,
                            std::unique_ptr<StringsOwner> owner) {
  Tensor tensor(DType::kString, std::move(shape));
  Store<int64_t>(offsets.data(), 0);
  const int64_t used = Load<int64_t>(offsets.data() + tensor.size_ * sizeof(int64_t));
  std::memset(bytes.data() + used, 0, StringsBuilder::kPadding);
  const int64_t readable = used + StringsBuilder::kPadding;
  tensor.strings_ = {offsets.data(), false, bytes.data(), readable};
  if (owner == nullptr) owner = std::make_unique<StringsOwner>();
  owner->held = {std::move(offsets), std::move(bytes)};
  tensor.owner_ = OwnerRef(owner.release());
  return tensor;
}

Tensor Tensor::AdoptVariants(Shape shape, std::vector<VariantRef> variants) {
  Tensor tensor = Borrow(DType::kVariant, std::move(shape), variants.data());
  tensor.owner_ = OwnerRef(new Holder(std::move(variants)));
  return tensor;
}

Tensor Tensor::Borrow(DType dtype, Shape shape, const void* data) {
  Tensor tensor(dtype, std::move(shape));
  tensor.data_ = data != nullptr ? static_cast<const char*>(data) : kZero;
  return tensor;
}

Tensor Tensor::BorrowStrings(Shape shape, Strings strings) {
  Tensor tensor(DType::kString, std::move(shape));
  tensor.strings_ = strings;
  return tensor;
}

Tensor Tensor::Handle(Resource* resource) {
  Tensor handle(DType::kResource, {});
  handle.data_ = reinterpret_cast<const char*>(resource);
  return handle;
}

Tensor Tensor::Copy() const {
  if (dtype_ == DType::kString) {
    StringsBuilder builder;
    builder.AppendAll(strings_, size_);
    return builder.Finish(shape_);
  }
  if (SizeOf(dtype_) == 0) return *this;  // A handle or variants, which nobody can write to.
  Tensor copy = Allocate(dtype_, shape_);
  std::memcpy(copy.mutable_bytes(), data_, size_ * SizeOf(dtype_));
  return copy;
}

Tensor Tensor::View(Shape shape, int64_t first) const {
  Tensor view(dtype_, std::move(shape));
  view.owner_ = owner_;
  if (dtype_ == DType::kString) {
    const size_t width = strings_.narrow_offsets ? sizeof(int32_t) : sizeof(int64_t);
    view.strings_ = strings_;
    view.strings_.offsets = static_cast<const char*>(strings_.offsets) + first * width;
  } else {
    view.data_ = data_ + first * (dtype_ == DType::kVariant ? sizeof(VariantRef) : SizeOf(dtype_));
  }
  return view;
}

bool Tensor::TryLend() const {
  if (owner_.get() == nullptr || !owner_.is_sole()) return false;
  owner_.get()->is_lent = true;
  return true;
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
  if (owner_ == nullptr) owner_ = std::make_unique<StringsOwner>();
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
  if (ElementCount(shape) != count()) {
    Fail(Code::kInternal, count(), " strings do not fill the shape ", Describe(shape));
  }
  used_ = count_ = 0;
  return Tensor::AdoptStrings(std::move(shape), std::move(offsets_), std::move(bytes_),
                              std::move(owner_));
}

}  // namespace tfops
