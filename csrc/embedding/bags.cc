#include "embedding/bags.h"

#include <algorithm>
#include <cmath>

#include "arrays/grouping.h"
#include "base/error.h"
#include "base/host.h"
#include "kernel/arguments.h"

namespace tfops {

Bags::Bags(const Tensor& keys) : keys_(keys.View({keys.size()})) { SplitEvenly(keys.shape(), 1); }

Bags::Bags(const Tensor& keys, const BagOptions& options) : combiner_(options.combiner) {
  const KernelScope scope;
  CheckKeyDType(keys);
  keys_ = keys.View({keys.size()});
  if (const Tensor* const weights = options.weights) {
    if (weights->dtype() != DType::kFloat32 || weights->shape() != keys.shape()) {
      FailArgument("`weights` must be float32 of the shape of `keys`, ", Describe(keys.shape()),
                   ", but is ", Describe(*weights));
    }
    weights_ = weights->View({keys.size()});
  }
  if (options.offsets == nullptr) {
    if (keys.rank() == 0) FailArgument("`keys` is a scalar, with no axis to pool");
    SplitEvenly(keys.shape().Part(0, keys.rank() - 1), keys.shape().back());
  } else if (keys.rank() == 1) {
    SplitAt(*options.offsets, options.offsets_have_end);
  } else {
    FailArgument("`keys` must be a vector if there are `offsets`, but is ", Describe(keys));
  }
  if (options.padding_key != nullptr) DropPadding(*options.padding_key);
}

void Bags::SplitEvenly(Shape shape, int64_t length) {
  shape_ = std::move(shape);
  const int64_t count = ElementCount(shape_);
  splits_ = Tensor::Allocate(DType::kInt64, {count + 1});
  int64_t* const splits = splits_.mutable_data<int64_t>();
  for (int64_t bag = 0; bag <= count; ++bag) splits[bag] = bag * length;
}

void Bags::SplitAt(const Tensor& offsets, bool have_end) {
  if (offsets.rank() != 1 || offsets.size() < have_end) {
    FailArgument("`offsets` must be a vector", have_end ? " with an end" : "", ", but is ",
                 Describe(offsets));
  }
  const int64_t count = offsets.size() - have_end, key_count = keys_.size();
  shape_ = {count};
  splits_ = Tensor::Allocate(DType::kInt64, {count + 1});
  int64_t* const splits = splits_.mutable_data<int64_t>();
  splits[count] = key_count;
  WithIntegers(AsIndices("offsets", offsets),
               [&](auto* data) { std::copy_n(data, offsets.size(), splits); });
  if (offsets.size() == 0 && key_count > 0) {
    FailArgument("`offsets` is empty, which leaves no bag for the ", key_count, " keys");
  }
  if (splits[0] != 0) FailArgument("`offsets` must start at 0, but starts at ", splits[0]);
  for (int64_t bag = 1; bag <= count; ++bag) {
    if (splits[bag] > key_count) {
      FailArgument("`offsets[", bag, "]` is ", splits[bag], ", but there are only ", key_count,
                   " keys");
    }
    if (splits[bag] < splits[bag - 1]) {
      FailArgument("`offsets` must not fall, but `offsets[", bag, "]` is ", splits[bag], " after ",
                   splits[bag - 1]);
    }
  }
  if (splits[count] != key_count) {
    FailArgument("`offsets` must end at ", key_count, ", the number of keys, but ends at ",
                 splits[count]);
  }
}

void Bags::DropPadding(const Tensor& padding_key) {
  if (padding_key.dtype() != keys_.dtype() || padding_key.rank() != 0) {
    FailArgument("`padding_key` must be one key of ", NameOf(keys_.dtype()), ", but is ",
                 Describe(padding_key));
  }
  ReleaseHostFor(keys_.size());
  Tensor positions = Tensor::Allocate(DType::kInt64, {keys_.size()});
  int64_t* const kept = positions.mutable_data<int64_t>();
  int64_t* const splits = splits_.mutable_data<int64_t>();
  int64_t kept_count = 0;
  const auto keep_others = [&](const auto& keys, const auto padding) {
    for (int64_t bag = 0, i = 0; bag < count(); ++bag) {
      for (const int64_t end = splits[bag + 1]; i < end; ++i) {
        kept[kept_count] = i;
        kept_count += keys[i] != padding;
      }
      splits[bag + 1] = kept_count;
    }
  };
  if (keys_.dtype() == DType::kString) {
    keep_others(keys_.strings(), padding_key.strings()[0]);
  } else {
    WithIntegers(keys_, [&](auto* keys) { keep_others(keys, ReadScalar("", padding_key)); });
  }
  if (kept_count == keys_.size()) return;
  keys_ = PickKeys(keys_, kept, kept_count);
  if (weights_) weights_ = PickKeys(*weights_, kept, kept_count);
  positions_ = std::move(positions);
}

Bags Bags::WithKeys(Tensor places) const {
  if (places.shape() != keys_.shape()) {
    FailArgument("expected a place for each of ", keys_.size(), " keys, but got ",
                 Describe(places));
  }
  Bags renumbered = *this;
  renumbered.keys_ = std::move(places);
  return renumbered;
}

float Bags::Divisor(int64_t bag) const {
  const int64_t begin = splits()[bag], end = splits()[bag + 1];
  const bool squares = combiner_ == Combiner::kSqrtN;
  float total = end - begin;
  if (const float* const each = weights()) {
    total = 0;
    for (int64_t i = begin; i < end; ++i) total += squares ? each[i] * each[i] : each[i];
  }
  return squares ? std::sqrt(total) : total;
}

Shape Bags::PooledShape(int64_t dim) const {
  Shape shape = shape_;
  shape.push_back(dim);
  return shape;
}

void Bags::CheckGradient(const Tensor& gradient, int64_t dim) const {
  if (gradient.dtype() != DType::kFloat32 || gradient.shape() != PooledShape(dim)) {
    FailArgument("the gradient of these bags must be float32", Describe(PooledShape(dim)),
                 ", but is ", Describe(gradient));
  }
}

}  // namespace tfops
