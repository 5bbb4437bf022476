// What keeps a tensor's elements alive. Tensors and their views share one.
//
// Threads   Any thread may copy or drop an OwnerRef. Drop the last one outside every lock.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace tfops {

class Owner {
 public:
  Owner() = default;
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;

  // Another library has been given the elements, and may write to them.
  std::atomic<bool> is_lent{false};

 protected:
  virtual ~Owner() = default;
  virtual void Dispose() noexcept { delete this; }

 private:
  friend class OwnerRef;
  std::atomic<int64_t> references_{1};
};

class OwnerRef {
 public:
  OwnerRef() = default;
  explicit OwnerRef(Owner* fresh) : owner_(fresh) {}
  OwnerRef(OwnerRef&& other) noexcept : owner_(std::exchange(other.owner_, nullptr)) {}
  OwnerRef(const OwnerRef& other) : owner_(other.owner_) {
    if (owner_ != nullptr) owner_->references_.fetch_add(1, std::memory_order_relaxed);
  }

  OwnerRef& operator=(OwnerRef other) noexcept {
    std::swap(owner_, other.owner_);
    return *this;
  }

  ~OwnerRef() {
    if (owner_ == nullptr) return;
    // The only reference needs no locked instruction, and most are the only one.
    if (is_sole() || owner_->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      owner_->Dispose();
    }
  }

  Owner* get() const { return owner_; }
  bool is_sole() const { return owner_->references_.load(std::memory_order_acquire) == 1; }

 private:
  Owner* owner_ = nullptr;
};

// An owner that holds any C++ value.
template <class Held>
struct Holder final : Owner {
  Holder() = default;
  explicit Holder(Held value) : held(std::move(value)) {}
  Held held;
};

}  // namespace tfops
