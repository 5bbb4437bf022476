#include "arrays/strided.h"

#include "arrays/assemble.h"
#include "chains/rows.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

template <class Writer>
void WriteRow(Writer& writer, const typename Writer::Source from, int64_t first, int64_t step,
              int64_t count) {
  if (step == 1) return writer.Run(from, first, count);
  Writer local = writer;  // In registers, since no store can change it.
  for (int64_t i = 0; i < count; ++i) local.One(from, first + i * step);
  writer = local;
}

Tensor Tile(const Tensor& input, const Tensor& multiples) {
  const Shape times = ReadLengths("multiples", multiples);
  if (multiples.rank() != 1 || times.size() != input.shape().size()) {
    FailArgument("`multiples` must have a count for each axis of ", Describe(input), ", but is ",
                 Describe(multiples));
  }
  Shape shape = input.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = CheckedBytes(shape[axis], times[axis]);
  }
  Walk<1> walk;
  if (ElementCount(shape) > 0) {
    const Shape strides = StridesOf(input.shape());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      walk.AddAxis(times[axis], {0});
      walk.AddAxis(input.shape()[axis], {strides[axis]});
    }
  }
  return CopyStrided(input, 0, walk, std::move(shape));
}

Tensor Reverse(const Tensor& tensor, const Tensor& axis) {
  if (axis.rank() != 1) FailArgument("`axis` must be a vector, but is ", Describe(axis));
  const uint64_t reversed = ReadAxes("axis", axis, tensor.rank());
  const Shape strides = StridesOf(tensor.shape());
  Walk<1> walk;
  int64_t first = 0;
  for (int64_t each = 0; each < tensor.rank(); ++each) {
    const bool runs_back = reversed >> each & 1;
    if (runs_back) first += (tensor.shape()[each] - 1) * strides[each];
    walk.AddAxis(tensor.shape()[each], {runs_back ? -strides[each] : strides[each]});
  }
  return CopyStrided(tensor, first, walk, tensor.shape());
}

Tensor BroadcastToShape(const Tensor& input, const Tensor& shape) {
  return BroadcastTo(input, ReadLengths("shape", shape));
}

Tensor Fill(const Tensor& dims, const Tensor& value) {
  if (value.size() != 1) FailArgument("`value` must be a scalar, but is ", Describe(value));
  return BroadcastTo(value.View({}), ReadLengths("dims", dims));
}

Tensor ZerosLike(const Tensor& x) { return Zeros(x.dtype(), x.shape()); }

// Repeats the result of a reduction of `like` along the axes that were reduced.
Tensor Spread(const Tensor& reduced, const Tensor& like, const Tensor& axis) {
  const uint64_t axes = ReadAxes("axis", axis, like.rank());
  Shape kept = like.shape();
  for (size_t each = 0; each < kept.size(); ++each) {
    if (axes >> each & 1) kept[each] = 1;
  }
  Tensor part = reduced;
  part.Reshape(std::move(kept));
  return BroadcastTo(part, like.shape());
}

const KernelEntry kKernels[] = {
    {"ZerosLike", Plain<ZerosLike>},
    {"Tile", Plain<Tile>},
    {"ReverseV2", Plain<Reverse>},
    {"Fill", Plain<Fill>},
    {"BroadcastTo", Plain<BroadcastToShape>},
    {"_Spread", Plain<Spread>},
};

}  // namespace

Tensor CopyStrided(const Tensor& source, int64_t first, const Walk<1>& walk, Shape shape) {
  const int64_t step = walk.steps()[0];
  const bool is_empty = std::find(shape.begin(), shape.end(), 0) != shape.end();
  if (!is_empty && (walk.rank() == 0 || (walk.rank() == 1 && step == 1))) {
    return source.View(std::move(shape), first);
  }
  if (const int64_t size = SizeOf(source.dtype());
      !is_empty && size > 0 && size <= 8 && (step == 0 || step == 1)) {
    Tensor result = Tensor::Allocate(source.dtype(), std::move(shape));
    ForPieces(result.size(), 1, [&](int64_t begin, int64_t end) {
      ReadRows(result.mutable_bytes() + begin * size, source.bytes() + first * size, size, walk,
               begin, end);
    });
    return result;
  }
  return Assemble(source.dtype(), std::move(shape), 1, [&](auto& writer, auto begin, auto end) {
    const auto from = writer.Open(source);
    walk.ForRows(begin, end, [&](int64_t, const auto& at, int64_t count) {
      WriteRow(writer, from, first + at[0], step, count);
    });
  });
}

Tensor BroadcastTo(const Tensor& input, Shape shape) {
  Shape common = shape;
  const int64_t size = ElementCount(shape);
  if (!Broadcast(common, input.shape()) || common != shape) {
    FailArgument("cannot broadcast the shape ", Describe(input.shape()), " to ", Describe(shape));
  }
  Walk<1> walk;
  if (size > 0) WalkBroadcast<1>(walk, shape, {&input.shape()});
  return CopyStrided(input, 0, walk, std::move(shape));
}

Tensor Zeros(DType dtype, Shape shape) {
  if (dtype == DType::kString) {
    StringsBuilder empty;
    empty.Append("");
    return BroadcastTo(empty.Finish({}), std::move(shape));
  }
  if (SizeOf(dtype) == 0) FailArgument("there are no zeros of ", NameOf(dtype));
  Tensor zeros = Tensor::Allocate(dtype, std::move(shape));
  const size_t size = SizeOf(dtype);
  ForPieces(zeros.size(), 1, [&](int64_t begin, int64_t end) {
    std::memset(zeros.mutable_bytes() + begin * size, 0, (end - begin) * size);
  });
  return zeros;
}

Tensor SliceAxis(const Tensor& source, int64_t axis, int64_t begin, int64_t length) {
  Shape shape = source.shape();
  const int64_t inner = shape.Product(axis + 1, shape.size());
  Walk<1> walk;
  walk.AddAxis(shape.Product(0, axis), {shape[axis] * inner});
  walk.AddAxis(length * inner, {1});
  shape[axis] = length;
  return CopyStrided(source, begin * inner, walk, std::move(shape));
}

}  // namespace tfops
