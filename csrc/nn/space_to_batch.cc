// Moves between two forms of one tensor, so that a plain convolution does a dilated one's work.
//
//   space   [batch, lengths..., rest...]
//   batch   [block offsets... * batch, padded lengths / block..., rest...]
//
// Along each blocked axis, position p at block offset k is position p * block + k - before in
// space.
#include <cstring>

#include "arrays/walk.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

struct Blocks {
  // `argument` names `margins`, the paddings or the crops.
  Blocks(const Tensor& input, const Tensor& block_shape, const char* argument,
         const Tensor& margins) {
    if (block_shape.rank() != 1 || block_shape.size() >= input.rank()) {
      FailArgument("`block_shape` must be a vector shorter than the rank of `input`, ",
                   Describe(input), ", but is ", Describe(block_shape));
    }
    if (margins.shape() != Shape{block_shape.size(), 2}) {
      FailArgument("`", argument, "` must have the shape [", block_shape.size(), ", 2], but is ",
                   Describe(margins));
    }
    if (SizeOf(input.dtype()) == 0) FailDType("input", input, "numbers");
    sizes = ReadAllIntegers("block_shape", block_shape);
    for (const int64_t size : sizes) {
      if (size < 1 || __builtin_mul_overflow(count, size, &count)) {
        FailArgument("`block_shape` must be positive, with a product that fits in int64, but is ",
                     Describe(sizes));
      }
    }
    const Shape pairs = ReadAllIntegers(argument, margins);
    for (size_t i = 0; i < pairs.size(); ++i) {
      if (pairs[i] < 0 || pairs[i] > int64_t{kLargestAllocation}) {
        FailArgument("`", argument, "` must be from 0 to 2^56, but is ", Describe(pairs));
      }
      (i % 2 == 0 ? before : after).push_back(pairs[i]);
    }
  }

  Shape sizes, before, after;
  int64_t count = 1;  // Of offsets within a block.
};

int64_t Times(int64_t length, int64_t factor) {
  int64_t product;
  if (__builtin_mul_overflow(length, factor, &product)) {
    FailArgument("`block_shape` multiplies a length of ", length, " by ", factor,
                 ", which is beyond int64");
  }
  return product;
}

// A *row* has the axes that follow the blocked ones. For each row of the batch form, this calls
// visit(its byte offset, that in the space form or -1 if it lies in the margins, its bytes).
template <class Visit>
void ForRows(const Blocks& blocks, const Shape& space, const Tensor& batched, Visit visit) {
  const Shape& shape = batched.shape();
  const size_t last = blocks.sizes.size();
  const int64_t row_size = shape.Product(last + 1, shape.size());
  const int64_t bytes = row_size * SizeOf(batched.dtype());
  // A line is the rows along the last blocked axis.
  ForPieces(shape.Product(0, last), shape[last] * row_size, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      const int64_t item = line / shape.Product(1, last);
      int64_t offsets = item / space[0], positions = line;
      const int64_t step = blocks.sizes[last - 1];
      const int64_t first = offsets % step - blocks.before[last - 1];
      offsets /= step;
      int64_t base = item % space[0] * space.Product(1, last + 1);
      bool is_inside = true;
      for (size_t axis = last - 1; axis > 0 && is_inside; --axis) {
        const int64_t size = blocks.sizes[axis - 1];
        const int64_t at =
            positions % shape[axis] * size + offsets % size - blocks.before[axis - 1];
        is_inside = 0 <= at && at < space[axis];
        if (is_inside) base += at * space.Product(axis + 1, last + 1);
        positions /= shape[axis];
        offsets /= size;
      }
      const int64_t rows = shape[last], length = is_inside ? space[last] : 0;
      for (int64_t row = 0; row < rows; ++row) {
        const int64_t at = first + row * step;
        visit((line * rows + row) * bytes, 0 <= at && at < length ? (base + at) * bytes : -1,
              bytes);
      }
    }
  });
}

Tensor SpaceToBatchND(const Tensor& input, const Tensor& block_shape, const Tensor& paddings) {
  const Blocks blocks(input, block_shape, "paddings", paddings);
  if (blocks.sizes.empty()) return input;
  Shape shape = input.shape();
  shape[0] = Times(shape[0], blocks.count);
  for (size_t i = 0; i < blocks.sizes.size(); ++i) {
    const int64_t padded = blocks.before[i] + shape[i + 1] + blocks.after[i];
    if (padded % blocks.sizes[i] != 0) {
      FailArgument("axis ", i + 1, " of `input` has a padded length of ", padded,
                   ", which is no multiple of `block_shape`[", i, "], ", blocks.sizes[i]);
    }
    shape[i + 1] = padded / blocks.sizes[i];
  }
  Tensor result = Tensor::Allocate(input.dtype(), std::move(shape));
  if (result.size() == 0) return result;
  ForRows(blocks, input.shape(), result, [&](int64_t in_batch, int64_t in_space, int64_t bytes) {
    if (in_space < 0) {
      std::memset(result.mutable_bytes() + in_batch, 0, bytes);
    } else {
      std::memcpy(result.mutable_bytes() + in_batch, input.bytes() + in_space, bytes);
    }
  });
  return result;
}

Tensor BatchToSpaceND(const Tensor& input, const Tensor& block_shape, const Tensor& crops) {
  const Blocks blocks(input, block_shape, "crops", crops);
  if (blocks.sizes.empty()) return input;
  Shape shape = input.shape();
  if (shape[0] % blocks.count != 0) {
    FailArgument("the batch of `input`, ", Describe(input),
                 ", is no multiple of the product of `block_shape`, ", blocks.count);
  }
  shape[0] /= blocks.count;
  for (size_t i = 0; i < blocks.sizes.size(); ++i) {
    const int64_t whole = Times(shape[i + 1], blocks.sizes[i]);
    const int64_t cropped = blocks.before[i] + blocks.after[i];
    if (cropped > whole) {
      FailArgument("`crops` takes ", cropped, " from axis ", i + 1, ", which has only ", whole);
    }
    shape[i + 1] = whole - cropped;
  }
  Tensor result = Tensor::Allocate(input.dtype(), std::move(shape));
  if (result.size() == 0) return result;
  ForRows(blocks, result.shape(), input, [&](int64_t in_batch, int64_t in_space, int64_t bytes) {
    if (in_space < 0) return;
    std::memcpy(result.mutable_bytes() + in_space, input.bytes() + in_batch, bytes);
  });
  return result;
}

const KernelEntry kKernels[] = {
    {"SpaceToBatchND", Plain<SpaceToBatchND>},
    {"BatchToSpaceND", Plain<BatchToSpaceND>},
};

}  // namespace
}  // namespace tfops
