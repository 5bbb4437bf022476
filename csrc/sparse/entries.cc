#include "sparse/entries.h"

#include <algorithm>
#include <numeric>

#include "arrays/gather.h"
#include "arrays/walk.h"
#include "count/radix_sort.h"
#include "kernel/arguments.h"

namespace tfops {
namespace {

bool IsCountable(const Shape& shape) {
  int64_t count = 1;
  return std::none_of(shape.begin(), shape.end(), [&](int64_t length) {
    return __builtin_mul_overflow(count, std::max<int64_t>(length, 1), &count);
  });
}

// -1 for an index outside the shape.
int64_t PositionOf(const int64_t* index, int64_t rank, const int64_t* lengths,
                   const int64_t* strides) {
  uint64_t position = 0;
  bool is_inside = true;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const uint64_t coordinate = index[axis];
    is_inside &= coordinate < static_cast<uint64_t>(lengths[axis]);
    position += coordinate * strides[axis];
  }
  return is_inside ? position : -1;
}

// Writes the entries' numbers in row-major order. False if some entry has no position.
bool OrderByPosition(const Tensor& indices, const Shape& shape, int64_t* order) {
  struct Item {
    uint64_t key;
    int64_t entry;
  };
  if (!IsCountable(shape)) return false;
  const int64_t count = indices.shape()[0], rank = shape.size();
  const Shape strides = StridesOf(shape);
  const Scratch<Item> items(count), spare(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t* const index = indices.data<int64_t>() + i * rank;
    const int64_t position = PositionOf(index, rank, shape.data(), strides.data());
    if (position < 0) return false;
    items[i] = {static_cast<uint64_t>(position), i};
  }
  StableSort(items.data(), spare.data(), count);
  for (int64_t i = 0; i < count; ++i) order[i] = items[i].entry;
  return true;
}

// Whether one entry comes before another in row-major order.
auto Precedes(const Tensor& indices) {
  return [data = indices.data<int64_t>(), rank = indices.shape()[1]](int64_t a, int64_t b) {
    return std::lexicographical_compare(data + a * rank, data + (a + 1) * rank, data + b * rank,
                                        data + (b + 1) * rank);
  };
}

}  // namespace

Shape ReadDenseShape(const PartNames& names, const Tensor& indices, const Tensor* values,
                     const Tensor& dense_shape) {
  CheckDType(names.indices, indices, DType::kInt64);
  if (dense_shape.rank() != 1) {
    FailArgument("`", names.shape, "` must be a vector, but is ", Describe(dense_shape));
  }
  if (indices.rank() != 2 || indices.shape()[1] != dense_shape.size()) {
    FailArgument("`", names.indices, "` must be a matrix with a column for each of the ",
                 dense_shape.size(), " axes in `", names.shape, "`, but is ", Describe(indices));
  }
  if (values != nullptr && values->shape() != Shape{indices.shape()[0]}) {
    FailArgument("`", names.values, "` must be a vector with an element for each of the ",
                 indices.shape()[0], " indices, but is ", Describe(*values));
  }
  return ReadLengths(names.shape, dense_shape);
}

int64_t CountElements(const char* argument, const Shape& shape) {
  if (!IsCountable(shape)) {
    FailArgument("`", argument, "` is ", Describe(shape), ", whose product does not fit in int64");
  }
  return shape.Product(0, shape.size());
}

Tensor Positions(const char* argument, const Tensor& indices, const Shape& shape,
                 const Shape& strides) {
  Tensor positions = Tensor::Allocate(DType::kInt64, {indices.shape()[0]});
  ForPieces(positions.size(), 2, [&](int64_t begin, int64_t end) {
    const int64_t rank = shape.size();
    const int64_t *const index = indices.data<int64_t>(), *const lengths = shape.data();
    const int64_t* const steps = strides.data();
    int64_t* __restrict const out = positions.mutable_data<int64_t>();
    for (int64_t i = begin; i < end; ++i) {
      out[i] = PositionOf(index + i * rank, rank, lengths, steps);
      if (TFOPS_UNLIKELY(out[i] < 0)) {
        FailArgument(DescribeIndex(argument, indices, i), ", which is outside ", Describe(shape));
      }
    }
  });
  return positions;
}

void SortEntries(Tensor& indices, Tensor& values, const Shape& shape) {
  const int64_t count = values.size();
  ReleaseHostFor(count);
  int64_t ordered = 1;
  for (const auto precedes = Precedes(indices); ordered < count; ++ordered) {
    if (precedes(ordered, ordered - 1)) break;
  }
  if (ordered >= count) return;

  Tensor order = Tensor::Allocate(DType::kInt64, {count});
  int64_t* const entries = order.mutable_data<int64_t>();
  if (!OrderByPosition(indices, shape, entries)) {
    indices = indices.Owned();  // A sort whose keys change may leave its array.
    std::iota(entries, entries + count, int64_t{0});
    std::stable_sort(entries, entries + count, Precedes(indices));
  }
  indices = Gather(indices, order, 0);
  values = Gather(values, order, 0);
}

Tensor AsVector(const Shape& integers) {
  const int64_t count = integers.size();
  return WriteIntegers("shape", DType::kInt64, {count}, integers.data());
}

std::string DescribeIndex(const char* argument, const Tensor& indices, int64_t entry) {
  const int64_t rank = indices.shape()[1];
  const int64_t* const index = indices.data<int64_t>() + entry * rank;
  return Concat("element ", entry, " of `", argument, "` is ",
                Describe(Shape(index, index + rank)));
}

}  // namespace tfops
