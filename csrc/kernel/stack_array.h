#pragma once

#include <cstddef>
#include <memory>

namespace tfops {

// An array whose size is set at run time. Up to kInline items need no allocation.
template <class T, size_t kInline>
class StackArray {
 public:
  StackArray() = default;
  explicit StackArray(size_t size) { Make(size); }
  StackArray(const StackArray&) = delete;
  StackArray& operator=(const StackArray&) = delete;

  ~StackArray() {
    std::destroy_n(items_, size_);
    if (size_ > kInline) std::allocator<T>().deallocate(items_, size_);
  }

  // For an array that is still empty.
  void Make(size_t size) {
    if (size > kInline) items_ = std::allocator<T>().allocate(size);
    std::uninitialized_default_construct_n(items_, size);
    size_ = size;
  }

  size_t size() const { return size_; }
  T* data() { return items_; }
  T& operator[](size_t index) { return items_[index]; }

 private:
  alignas(T) char room_[kInline * sizeof(T)];
  T* items_ = reinterpret_cast<T*>(room_);
  size_t size_ = 0;
};

}  // namespace tfops
