// What kernels take and return: a dtype, a shape and contiguous row-major elements.
//
// Strings   size + 1 offsets into one byte buffer, as in Arrow. Our own offsets are 64-bit;
//           borrowed ones may be 32-bit and need not start at 0.
// Variants  Each element is a shared pointer to an immutable value, such as a list of tensors.
// Handles   A scalar of dtype resource points to a Resource, which its Python object keeps alive.
// Memory    A copy or a view of a tensor shares its Owner. A tensor without one borrows from the
//           caller, so whatever outlives the call keeps Owned() of it.
// Threads   Another thread may write to a borrowed array during a call. The result is then
//           unspecified, but a kernel must stay within its own memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/bits.h"
#include "base/dtype.h"
#include "base/memory.h"
#include "base/owner.h"
#include "base/shape.h"

namespace tfops {

class Table;

// What a handle refers to, if kernels use it.
class Resource {
 public:
  virtual ~Resource() = default;
  virtual Table* AsTable() { return nullptr; }  // A dynamic_cast would show in a small lookup.
};

// What an element of dtype variant carries.
class Variant {
 public:
  virtual ~Variant() = default;
};

using VariantRef = std::shared_ptr<const Variant>;

using StringsOwner = Holder<std::pair<Buffer, Buffer>>;

struct Strings {
  const void* offsets = nullptr;
  bool narrow_offsets = false;
  const char* bytes = nullptr;
  int64_t readable = 0;  // How far into `bytes` a wide load may reach.

  int64_t Offset(int64_t index) const {
    return narrow_offsets ? static_cast<const int32_t*>(offsets)[index]
                          : static_cast<const int64_t*>(offsets)[index];
  }

  std::string_view operator[](int64_t index) const {
    const int64_t begin = Offset(index);
    return {bytes + begin, static_cast<size_t>(Offset(index + 1) - begin)};
  }

  // Whether the offsets of `count` strings never fall, and lie within [0, readable].
  bool Ascend(int64_t count) const;
};

class Tensor {
 public:
  Tensor() = default;  // A float32 zero.

  // The elements are uninitialised. Not for strings or variants.
  static Tensor Allocate(DType dtype, Shape shape);
  static Tensor Adopt(DType dtype, Shape shape, Buffer elements);
  // `offsets` are int64, and `bytes` end in StringsBuilder::kPadding spare ones. Given an `owner`,
  // it allocates nothing.
  static Tensor AdoptStrings(Shape shape, Buffer offsets, Buffer bytes,
                             std::unique_ptr<StringsOwner> owner = nullptr);
  static Tensor AdoptVariants(Shape shape, std::vector<VariantRef> variants);
  static Tensor Borrow(DType dtype, Shape shape, const void* data);
  static Tensor BorrowStrings(Shape shape, Strings strings);
  static Tensor Handle(Resource* resource);  // Null for one that only Python uses.

  template <class T>
  static Tensor Scalar(DType dtype, T value) {
    Tensor scalar = Allocate(dtype, {});
    *scalar.mutable_data<T>() = value;
    return scalar;
  }

  Tensor Copy() const;
  // Itself, or a copy if someone else may change the elements.
  Tensor Owned() const { return is_borrowed() || is_lent() ? Copy() : *this; }
  // The elements from `first` on, under another shape.
  Tensor View(Shape shape, int64_t first = 0) const;
  void Reshape(Shape shape);  // The element count must stay.
  void SetOwner(OwnerRef owner) { owner_ = std::move(owner); }

  bool is_borrowed() const {
    return owner_.get() == nullptr && data_ != kZero && dtype_ != DType::kResource;
  }
  bool is_lent() const { return owner_.get() != nullptr && owner_.get()->is_lent; }
  // Marks the elements as lent, unless another tensor has them too.
  bool TryLend() const;

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t rank() const { return shape_.size(); }
  int64_t size() const { return size_; }
  const Strings& strings() const { return strings_; }
  const char* bytes() const { return data_; }
  // Null unless this is a handle to a native resource.
  Resource* resource() const {
    return dtype_ == DType::kResource ? const_cast<Resource*>(data<Resource>()) : nullptr;
  }

  template <class T>
  const T* data() const {
    return reinterpret_cast<const T*>(data_);
  }

  // These two are for the kernel that allocated the tensor.
  char* mutable_bytes() { return const_cast<char*>(data_); }

  template <class T>
  T* mutable_data() {
    return reinterpret_cast<T*>(mutable_bytes());
  }

 private:
  alignas(16) static constexpr char kZero[16] = {};

  Tensor(DType dtype, Shape&& shape)
      : dtype_(dtype), shape_(std::move(shape)), size_(ElementCount(shape_)), data_(nullptr) {}

  DType dtype_ = DType::kFloat32;
  Shape shape_;
  int64_t size_ = 1;
  const char* data_ = kZero;
  Strings strings_;
  OwnerRef owner_;
};

std::string Describe(const Tensor& tensor);  // "float32[2, 3]"

class StringsBuilder {
 public:
  // Readable bytes after the last string, so that lookups can load short keys as whole words.
  static constexpr size_t kPadding = 32;

  StringsBuilder() = default;

  // Both are hints; the builder grows as needed. Within them, not even Finish allocates.
  void Reserve(size_t count, size_t bytes);

  // Returns room for the next string, of at most `longest` bytes. EndString gives its length.
  char* BeginString(size_t longest) {
    if (TFOPS_UNLIKELY(used_ + longest + kPadding > bytes_.size() ||
                       (count_ + 2) * sizeof(int64_t) > offsets_.size())) {
      Grow(longest);
    }
    return bytes_.data() + used_;
  }

  void EndString(size_t length) {
    used_ += length;
    reinterpret_cast<int64_t*>(offsets_.data())[++count_] = used_;
  }

  void Append(const char* bytes, size_t length) {
    CopyShort(BeginString(length), bytes, length);
    EndString(length);
  }

  void Append(std::string_view text) { Append(text.data(), text.size()); }

  void AppendAll(const Strings& strings, int64_t count);

  // Appends code points as UTF-8. Returns false, appending nothing, if one has no encoding.
  template <class Unit>
  bool AppendCodePoints(const Unit* points, size_t count);

  int64_t count() const { return count_; }

  // `shape` must hold count() elements.
  Tensor Finish(Shape shape);

 private:
  void Grow(size_t longest);

  Buffer bytes_;
  Buffer offsets_;
  std::unique_ptr<StringsOwner> owner_;
  size_t used_ = 0;
  size_t count_ = 0;
};

template <class Unit>
bool StringsBuilder::AppendCodePoints(const Unit* points, size_t count) {
  char* const begin = BeginString(4 * count);
  char* out = begin;
  for (size_t i = 0; i < count; ++i) {
    const uint32_t point = points[i];
    if (point < 0x80) {
      *out++ = static_cast<char>(point);
      continue;
    }
    if (point < 0x800) {
      *out++ = static_cast<char>(0xc0 | point >> 6);
    } else {
      if ((point >= 0xd800 && point < 0xe000) || point > 0x10ffff) return false;
      if (point < 0x10000) {
        *out++ = static_cast<char>(0xe0 | point >> 12);
      } else {
        *out++ = static_cast<char>(0xf0 | point >> 18);
        *out++ = static_cast<char>(0x80 | (point >> 12 & 0x3f));
      }
      *out++ = static_cast<char>(0x80 | (point >> 6 & 0x3f));
    }
    *out++ = static_cast<char>(0x80 | (point & 0x3f));
  }
  EndString(out - begin);
  return true;
}

// Calls body with a pointer to the elements of an int32 or int64 tensor.
template <class Body>
auto WithIntegers(const Tensor& tensor, Body body) {
  return tensor.dtype() == DType::kInt32 ? body(tensor.data<int32_t>())
                                         : body(tensor.data<int64_t>());
}

}  // namespace tfops
