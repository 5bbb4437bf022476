// Deals rows out to several tensors by number, and weaves such tensors together again.
#include <vector>

#include "arrays/gather.h"
#include "arrays/join.h"
#include "arrays/overwrite.h"
#include "arrays/strided.h"
#include "kernel/arguments.h"

namespace tfops {
namespace {

// `data` with one first axis in place of those that it shares with `numbers`.
Tensor AsRows(const Tensor& data, const char* argument, const Tensor& numbers) {
  if (data.rank() < numbers.rank() || data.shape().Part(0, numbers.rank()) != numbers.shape()) {
    FailArgument("the shape of `data`, ", Describe(data.shape()), ", must start with that of `",
                 argument, "`, ", Describe(numbers.shape()));
  }
  return data.View(data.shape().Part(numbers.rank(), data.rank()).With(0, numbers.size()));
}

void DynamicPartition(Inputs in, Outputs out) {
  const Tensor rows = AsRows(in[0], "partitions", in[1]);
  // Read twice, so no other thread may change them.
  const Tensor parts = AsIndices("partitions", in[1]).Owned();
  const int64_t count = out.size();
  std::vector<int64_t> ends(count + 1);
  Tensor order = Tensor::Allocate(DType::kInt64, {parts.size()});
  ReleaseHostFor(parts.size());
  WithIntegers(parts, [&](auto* part) {
    for (int64_t i = 0; i < parts.size(); ++i) {
      if (part[i] < 0 || part[i] >= count) FailIndex("partitions", i, part[i], count);
      ++ends[part[i] + 1];
    }
    for (int64_t each = 1; each < count; ++each) ends[each] += ends[each - 1];
    for (int64_t i = 0; i < parts.size(); ++i) order.mutable_data<int64_t>()[ends[part[i]]++] = i;
  });
  for (int64_t each = 0, begin = 0; each < count; begin = ends[each++]) {
    out[each] = Gather(rows, order.View({ends[each] - begin}, begin), 0);
  }
}

// The inputs are the two lists, which the declaration makes equally long.
void DynamicStitch(Inputs in, Outputs out) {
  const size_t count = in.size() / 2;
  std::vector<Tensor> flat(2 * count);
  std::vector<const Tensor*> items;
  for (size_t i = 0; i < count; ++i) {
    flat[i] = AsIndices("indices", in[i]).View({in[i].size()});
    flat[count + i] = AsRows(in[count + i], "indices", in[i]);
    if (flat[count + i].shape().Without(0) != flat[count].shape().Without(0)) {
      FailArgument("the rows of `data` differ: item 0 is ", Describe(in[count]), " and item ", i,
                   " is ", Describe(in[count + i]));
    }
  }
  for (const Tensor& each : flat) items.push_back(&each);
  const Tensor places = Concatenate({items.data(), count}, 0);
  const Tensor rows = Concatenate({items.data() + count, count}, 0);
  int64_t height = 0;
  WithIntegers(places, [&](auto* place) {
    for (int64_t i = 0; i < places.size(); ++i) {
      if (place[i] < 0) FailArgument("`indices` must not be negative, but holds ", place[i]);
      height = std::max<int64_t>(height, CheckedBytes(place[i], 1) + 1);
    }
  });
  Tensor zeros = Zeros(rows.dtype(), rows.shape().Without(0).With(0, height));
  out[0] = OverwriteRows(std::move(zeros), height, rows, places, "indices");
}

const KernelEntry kKernels[] = {
    {"DynamicPartition", Direct<DynamicPartition>},
    {"DynamicStitch", Direct<DynamicStitch>},
};

}  // namespace
}  // namespace tfops
