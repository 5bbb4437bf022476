// Two kinds of memory. Both ask for huge pages when large, since page faults otherwise cost more
// than the kernels, and both throw ResourceExhausted and stay as they were when memory runs out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace tfops {

inline constexpr size_t kLargestAllocation = size_t{1} << 56;

[[noreturn]] void FailAllocation(size_t count, size_t size);

// count * size, or ResourceExhausted where no machine could hold that.
inline size_t CheckedBytes(size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > kLargestAllocation) {
    FailAllocation(count, size);
  }
  return bytes;
}

// As malloc.
void* AllocateBytes(size_t size);

// Hands the system the pages that malloc holds free. It is slow, so call it after freeing much.
void ReturnFreedMemory() noexcept;

// Uninitialised memory for tensors and scratch. It comes from malloc, which hands a block that
// was just freed to the next call without new page faults.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size) { Resize(size); }
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Buffer() { std::free(data_); }

  void Resize(size_t size);  // Keeps the contents.
  char* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  char* data_ = nullptr;
  size_t size_ = 0;
};

// A typed Buffer. Unlike std::vector, it does not write the elements first.
template <class T>
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(size_t count) : buffer_(CheckedBytes(count, sizeof(T))) {}
  T* data() const { return reinterpret_cast<T*>(buffer_.data()); }
  size_t size() const { return buffer_.size() / sizeof(T); }
  T& operator[](size_t index) const { return data()[index]; }

 private:
  Buffer buffer_;
};

// Zeroed memory on a cache-line boundary, for tables. Large blocks are mapped directly, so that
// untouched pages cost nothing and freed ones go straight back to the system.
class Pages {
 public:
  Pages() = default;
  explicit Pages(size_t size);
  // Stands for memory that the caller keeps alive, and that is neither written nor grown.
  static Pages Borrow(std::string_view bytes);
  Pages(Pages&& other) noexcept { *this = std::move(other); }
  Pages& operator=(Pages&& other) noexcept {
    std::swap(borrowed_, other.borrowed_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Pages();

  void Grow(size_t size);  // Keeps the contents; the rest is zero.
  // Gives back whole pages whose contents are no longer needed.
  void Discard(size_t offset, size_t size);
  char* data() const { return data_; }
  size_t size() const { return size_; }
  bool borrowed() const { return borrowed_; }

 private:
  bool borrowed_ = false;
  char* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace tfops
