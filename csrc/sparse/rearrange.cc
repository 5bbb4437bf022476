// The kernels that move the entries of sparse tensors.
#include <vector>

#include "arrays/gather.h"
#include "arrays/join.h"
#include "arrays/strided.h"
#include "kernel/arguments.h"
#include "sparse/entries.h"

namespace tfops {
namespace {

// `new_shape`, with its -1 replaced by the length that makes `count` elements.
Shape InferShape(const Tensor& new_shape, const Shape& old_shape) {
  if (new_shape.rank() != 1) {
    FailArgument("`new_shape` must be a vector, but is ", Describe(new_shape));
  }
  const Shape wanted = ReadIntegers("new_shape", new_shape);
  Shape shape = wanted;
  int64_t* const unknown = std::find(shape.begin(), shape.end(), -1);
  if (unknown != shape.end()) *unknown = 1;
  if (std::any_of(shape.begin(), shape.end(), [](int64_t length) { return length < 0; })) {
    FailArgument("`new_shape` may hold one -1 and no other negative length, but is ",
                 Describe(wanted));
  }
  const int64_t count = CountElements("input_shape", old_shape);
  const int64_t known = CountElements("new_shape", shape);
  if (unknown == shape.end() ? known != count : known == 0 || count % known != 0) {
    FailArgument("`new_shape` is ", Describe(wanted), ", which does not fit the ", count,
                 " elements of ", Describe(old_shape));
  }
  if (unknown != shape.end()) *unknown = count / known;
  return shape;
}

void SparseReshape(Inputs in, Outputs out) {
  const Shape old_shape = ReadDenseShape(kInputNames, in[0], nullptr, in[1]);
  const Shape shape = InferShape(in[2], old_shape), strides = StridesOf(shape);
  const Tensor positions = Positions(kInputNames.indices, in[0], old_shape, StridesOf(old_shape));
  const int64_t rank = shape.size();
  out[0] = Tensor::Allocate(DType::kInt64, {positions.size(), rank});
  out[1] = AsVector(shape);
  if (rank == 0) return;
  ForPieces(positions.size(), 4, [&](int64_t begin, int64_t end) {
    int64_t* __restrict next = out[0].mutable_data<int64_t>() + begin * rank;
    const int64_t* const stride = strides.data();
    for (int64_t i = begin; i < end; ++i) {
      uint64_t rest = positions.data<int64_t>()[i];
      for (int64_t axis = 0; axis < rank - 1; ++axis) {
        *next++ = rest / stride[axis];
        rest %= stride[axis];
      }
      *next++ = rest;
    }
  });
}

void SparseReorder(Inputs in, Outputs out) {
  const Shape shape = ReadDenseShape(kInputNames, in[0], &in[1], in[2]);
  out[0] = in[0];
  out[1] = in[1];
  SortEntries(out[0], out[1], shape);
}

// The inputs are three lists of one length, which the declaration has checked.
Kernel SparseConcat(const Attributes& attributes) {
  return [concat_dim = attributes.Int("concat_dim")](Inputs in, Outputs out) {
    const size_t count = in.size() / 3;
    const Inputs indices = in.Part(0, count), values = in.Part(count, 2 * count);
    std::vector<Shape> shapes;
    for (size_t i = 0; i < count; ++i) {
      shapes.push_back(ReadDenseShape({"indices", "values", "shapes"}, indices[i], &values[i],
                                      in[2 * count + i]));
    }
    const int64_t rank = shapes[0].size(), axis = CheckedAxis("concat_dim", concat_dim, rank);
    for (const Shape& shape : shapes) {
      if (shape.size() == shapes[0].size() && shape.Without(axis) == shapes[0].Without(axis))
        continue;
      FailArgument("`shapes` may differ only on axis ", axis, ", but holds ", Describe(shapes[0]),
                   " and ", Describe(shape));
    }

    Tensor joined = Concatenate(indices, 0);
    uint64_t* coordinate = joined.mutable_data<uint64_t>() + axis;
    int64_t length = 0;
    for (size_t i = 0; i < count; ++i) {
      const int64_t entries = values[i].size();
      if (i > 0) {  // With only one input, `joined` is a view of it, and must not be written to.
        for (int64_t entry = 0; entry < entries; ++entry) coordinate[entry * rank] += length;
      }
      coordinate += entries * rank;
      if (__builtin_add_overflow(length, shapes[i][axis], &length)) {
        FailArgument("the sum of `shapes` on axis ", axis, " does not fit in int64");
      }
    }
    Shape shape = shapes[0];
    shape[axis] = length;
    out[0] = std::move(joined);
    out[1] = Concatenate(values, 0);
    out[2] = AsVector(shape);
    SortEntries(out[0], out[1], shape);
  };
}

Shape ReadOnePerAxis(const char* argument, const Tensor& tensor, int64_t rank) {
  if (tensor.shape() != Shape{rank}) {
    FailArgument("`", argument, "` must be a vector with an element for each of the ", rank,
                 " axes, but is ", Describe(tensor));
  }
  return ReadIntegers(argument, tensor);
}

// The window ends where the tensor does, and a negative start puts empty space before it.
void SparseSlice(Inputs in, Outputs out) {
  const Shape shape = ReadDenseShape({"indices", "values", "shape"}, in[0], &in[1], in[2]);
  const int64_t rank = shape.size(), count = in[1].size();
  const Shape start = ReadOnePerAxis("start", in[3], rank);
  Shape size = ReadOnePerAxis("size", in[4], rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (size[axis] < 0) FailArgument("`size` must not be negative, but holds ", size[axis]);
    size[axis] = std::clamp<__int128_t>(__int128_t{shape[axis]} - start[axis], 0, size[axis]);
  }

  ReleaseHostFor(count);
  const Scratch<int64_t> entries(count);
  const int64_t *const first = start.data(), *const lengths = size.data();
  int64_t kept = 0;
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t* const index = in[0].data<uint64_t>() + i * rank;
    bool is_inside = true;
    for (int64_t axis = 0; axis < rank; ++axis) {
      is_inside &= index[axis] - first[axis] < static_cast<uint64_t>(lengths[axis]);
    }
    entries[kept] = i;
    kept += is_inside;
  }
  out[0] = Tensor::Allocate(DType::kInt64, {kept, rank});
  uint64_t* next = out[0].mutable_data<uint64_t>();
  for (int64_t i = 0; i < kept; ++i) {
    const uint64_t* const index = in[0].data<uint64_t>() + entries[i] * rank;
    for (int64_t axis = 0; axis < rank; ++axis) *next++ = index[axis] - first[axis];
  }
  out[1] = Gather(in[1], Tensor::Borrow(DType::kInt64, {kept}, entries.data()), 0);
  out[2] = AsVector(size);
}

// A counting sort by row, in which an empty row counts as one entry.
void SparseFillEmptyRows(Inputs in, Outputs out) {
  const Tensor indices = in[0].Owned();  // The rows are read twice.
  const Tensor &values = in[1], &filler = in[3];
  const Shape shape = ReadDenseShape({"indices", "values", "dense_shape"}, indices, &values, in[2]);
  if (shape.empty()) FailArgument("`dense_shape` must have an axis, but is []");
  if (filler.dtype() != values.dtype() || filler.rank() != 0) {
    FailArgument("`default_value` must be a scalar of ", NameOf(values.dtype()), ", but is ",
                 Describe(filler));
  }
  const int64_t rank = shape.size(), count = values.size(), rows = shape[0];
  const int64_t* const index = indices.data<int64_t>();
  ReleaseHostFor(std::max(count, rows));

  Tensor counters = Zeros(DType::kInt64, {rows});
  int64_t* const next_in_row = counters.mutable_data<int64_t>();
  for (int64_t i = 0; i < count; ++i) {
    const int64_t row = index[i * rank];
    if (TFOPS_UNLIKELY(row < 0 || row >= rows)) {
      FailArgument(DescribeIndex("indices", indices, i), ", which is outside ", Describe(shape));
    }
    ++next_in_row[row];
  }
  const int64_t total = count + std::count(next_in_row, next_in_row + rows, 0);

  out[0] = Tensor::Allocate(DType::kInt64, {total, rank});
  out[2] = Tensor::Allocate(DType::kBool, {rows});
  out[3] = Tensor::Allocate(DType::kInt64, {count});
  Tensor sources = Tensor::Allocate(DType::kInt64, {total});
  int64_t* const new_index = out[0].mutable_data<int64_t>();
  int64_t* const source = sources.mutable_data<int64_t>();
  for (int64_t row = 0, place = 0; row < rows; ++row) {
    const int64_t length = std::exchange(next_in_row[row], place);
    out[2].mutable_data<bool>()[row] = length == 0;
    if (length == 0) {
      std::fill_n(new_index + place * rank, rank, 0);
      new_index[place * rank] = row;
      source[place] = count;
    }
    place += std::max<int64_t>(length, 1);
  }
  for (int64_t i = 0; i < count; ++i) {
    const int64_t place = next_in_row[index[i * rank]]++;
    for (int64_t axis = 0; axis < rank; ++axis)
      new_index[place * rank + axis] = index[i * rank + axis];
    source[place] = i;
    out[3].mutable_data<int64_t>()[i] = place;
  }
  const Tensor last = filler.View({1});
  const Tensor* const both[] = {&values, &last};
  out[1] = Gather(Concatenate({both, 2}, 0), sources, 0);
}

const KernelEntry kKernels[] = {
    {"SparseReshape", Direct<SparseReshape>},
    {"SparseReorder", Direct<SparseReorder>},
    {"SparseConcat", SparseConcat},
    {"SparseSlice", Direct<SparseSlice>},
    {"SparseFillEmptyRows", Direct<SparseFillEmptyRows>},
};

}  // namespace
}  // namespace tfops
