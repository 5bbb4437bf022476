// The kernels that lay tensors side by side.
#include "arrays/join.h"

#include "arrays/assemble.h"
#include "arrays/strided.h"
#include "kernel/arguments.h"

namespace tfops {
namespace {

[[noreturn]] void FailMismatch(Inputs values, size_t position) {
  FailArgument("the dtypes or shapes of `values` do not match: item 0 is ", Describe(values[0]),
               " and item ", position, " is ", Describe(values[position]));
}

// Each of the `rows` rows of the result is a row of each part in turn.
Tensor Interleave(Inputs parts, int64_t rows, Shape shape) {
  if (parts.size() == 1) return parts[0].View(std::move(shape));
  StackArray<int64_t, 8> widths(parts.size());
  int64_t row_width = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    widths[i] = rows <= 1 ? parts[i].size() : parts[i].size() / rows;
    row_width = CheckedBytes(row_width + widths[i], 1);
  }
  return Assemble(parts[0].dtype(), std::move(shape), 1, [&](auto& writer, auto begin, auto end) {
    int64_t row = begin == 0 ? 0 : begin / row_width, skipped = begin - row * row_width;
    size_t i = 0;
    while (skipped >= widths[i]) skipped -= widths[i++];
    while (begin < end) {
      const int64_t count = std::min(widths[i] - skipped, end - begin);
      writer.Run(writer.Open(parts[i]), row * widths[i] + skipped, count);
      begin += count;
      skipped = 0;
      if (++i == parts.size()) i = 0, ++row;
    }
  });
}

Tensor PadWith(const Tensor& input, const Tensor& paddings, const Tensor& filler) {
  if (paddings.shape() != Shape{input.rank(), 2}) {
    FailArgument("`paddings` must have the shape [", input.rank(), ", 2] for ", Describe(input),
                 ", but is ", Describe(paddings));
  }
  if (filler.dtype() != input.dtype() || filler.rank() != 0) {
    FailArgument("`constant_values` must be a scalar of ", NameOf(input.dtype()), ", but is ",
                 Describe(filler));
  }
  const Shape widths = ReadLengths("paddings", paddings.View({paddings.size()}));
  Shape whole = input.shape();
  for (size_t i = 0; i < widths.size(); ++i) {
    whole[i / 2] = CheckedBytes(whole[i / 2] + CheckedBytes(widths[i], 1), 1);
  }
  if (input.size() == 0) return BroadcastTo(filler, whole);
  Tensor padded = input;
  for (int64_t axis = input.rank() - 1; axis >= 0; --axis) {
    if (whole[axis] == input.shape()[axis]) continue;
    const auto border = [&](int64_t width) {
      Shape shape = padded.shape();
      shape[axis] = width;
      return BroadcastTo(filler, std::move(shape));
    };
    const Tensor before = border(widths[2 * axis]), after = border(widths[2 * axis + 1]);
    const Tensor* const parts[] = {&before, &padded, &after};
    padded = Concatenate({parts, 3}, axis);
  }
  return padded;
}

Tensor Pad(const Tensor& input, const Tensor& paddings) {
  return PadWith(input, paddings, Zeros(input.dtype(), {}));
}

void ConcatV2(Inputs in, Outputs out) {
  out[0] = Concatenate(in.Part(0, in.size() - 1), ReadInteger("axis", in.back()));
}

Kernel BuildPack(const Attributes& attributes) {
  return [axis = attributes.Int("axis")](Inputs in, Outputs out) { out[0] = Pack(in, axis); };
}

const KernelEntry kKernels[] = {
    {"ConcatV2", Direct<ConcatV2>},
    {"Pack", BuildPack},
    {"Pad", Plain<Pad>},
    {"PadV2", Plain<PadWith>},
};

}  // namespace

Tensor Concatenate(Inputs values, int64_t axis) {
  Shape shape = values[0].shape();
  axis = CheckedAxis("axis", axis, shape.size());
  int64_t total = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const Tensor& part = values[i];
    if (part.dtype() != values[0].dtype() || part.rank() != values[0].rank()) {
      FailMismatch(values, i);
    }
    shape[axis] = part.shape()[axis];
    if (part.shape() != shape) FailMismatch(values, i);
    total = CheckedBytes(total + shape[axis], 1);
  }
  shape[axis] = total;
  const int64_t rows = shape.Product(0, axis);
  return Interleave(values, rows, std::move(shape));
}

Tensor Pack(Inputs values, int64_t axis) {
  const Shape& shape = values[0].shape();
  axis = CheckedAxis("axis", axis, shape.size() + 1);
  for (size_t i = 1; i < values.size(); ++i) {
    if (values[i].dtype() != values[0].dtype() || values[i].shape() != shape) {
      FailMismatch(values, i);
    }
  }
  return Interleave(values, shape.Product(0, axis), shape.With(axis, values.size()));
}

}  // namespace tfops
