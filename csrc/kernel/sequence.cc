#include "kernel/sequence.h"

#include <algorithm>

#include "base/host.h"
#include "kernel/stack_array.h"

namespace tfops {
namespace {

// What a node costs beside its elements, in the items of ReleaseHostFor.
constexpr int64_t kNodeCost = 64;

}  // namespace

void Sequence::Begin(int64_t input_count, const Shape& results) {
  input_count_ = input_count;
  results_ = results;
}

void Sequence::Add(const Node& node) {
  nodes_.push_back(node);
  place_count_ = std::max(place_count_, node.first_output + node.output_count - input_count_);
  most_inputs_ = std::max(most_inputs_, node.inputs.size());
}

void Sequence::Run(Inputs inputs, Outputs results, size_t* position) const {
  const KernelScope scope;
  StackArray<Tensor, 16> places(place_count_);
  StackArray<const Tensor*, 16> arguments(most_inputs_);
  int64_t work = nodes_.size() * kNodeCost;
  const bool was_long = was_long_.load(std::memory_order_relaxed);
  if (was_long) ReleaseHost();
  *position = 0;
  for (const Node& node : nodes_) {
    *position = &node - nodes_.data();
    ReleaseHostFor(work);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const int64_t number = node.inputs[i];
      arguments[i] = number < input_count_ ? &inputs[number] : &places[number - input_count_];
    }
    const Outputs outputs(places.data() + (node.first_output - input_count_), node.output_count);
    (*node.kernel)({arguments.data(), node.inputs.size()}, outputs);
    if (outputs.size() > 0) work += std::min<int64_t>(outputs[0].size(), 1 << 20);
    for (const int64_t number : node.dead) places[number - input_count_].SetOwner({});
  }
  if (IsLongWork(work) != was_long) was_long_.store(!was_long, std::memory_order_relaxed);
  for (size_t i = 0; i < results.size(); ++i) {
    Tensor& result = places[results_[i] - input_count_];
    results[i] = result.is_borrowed() ? result.Copy() : std::move(result);
  }
}

}  // namespace tfops
