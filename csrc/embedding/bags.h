// A batch of keys, cut into the bags whose rows are pooled.
//
// Checks    The constructor makes all of them, on a copy of the offsets. So a call that has its
//           Bags cannot be refused for them once it has changed a table.
// Memory    The keys and the weights may borrow from the caller.
#pragma once

#include <cstdint>
#include <optional>

#include "base/tensor.h"

namespace tfops {

enum class Combiner : int { kSum, kMean, kSqrtN };

// A null pointer is an argument that was not given.
struct BagOptions {
  Combiner combiner = Combiner::kSum;
  const Tensor* offsets = nullptr;  // Where each bag starts. Without them, the last axis is a bag.
  bool offsets_have_end = false;    // The number of keys follows the last start.
  const Tensor* weights = nullptr;
  const Tensor* padding_key = nullptr;
};

class Bags {
 public:
  Bags(const Tensor& keys, const BagOptions& options);
  explicit Bags(const Tensor& keys);  // Each key is a bag.

  // The same bags, with places[i] for key i.
  Bags WithKeys(Tensor places) const;

  int64_t count() const { return splits_.size() - 1; }
  const Tensor& keys() const { return keys_; }  // A vector, without the padding.
  const float* weights() const { return weights_ ? weights_->data<float>() : nullptr; }

  // Bag b has the keys in [splits()[b], splits()[b + 1]).
  const int64_t* splits() const { return splits_.data<int64_t>(); }

  // Where key i stood before the padding was dropped.
  int64_t position(int64_t i) const { return positions_ ? positions_->data<int64_t>()[i] : i; }

  // What the weighted sum of a bag is divided by. Where that is 0, the result is zeros.
  bool divides() const { return combiner_ != Combiner::kSum; }
  float Divisor(int64_t bag) const;

  Shape PooledShape(int64_t dim) const;
  void CheckGradient(const Tensor& gradient, int64_t dim) const;

 private:
  void SplitEvenly(Shape shape, int64_t length);
  void SplitAt(const Tensor& offsets, bool have_end);
  void DropPadding(const Tensor& padding_key);

  Combiner combiner_ = Combiner::kSum;
  Shape shape_;
  Tensor keys_;
  Tensor splits_;
  std::optional<Tensor> weights_;
  std::optional<Tensor> positions_;
};

}  // namespace tfops
