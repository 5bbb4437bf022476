// The kernels that report a shape, or give the same elements another. None copies.
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

// A handle is one Python object, so a kernel cannot make another.
const Tensor& WithElements(const char* argument, const Tensor& tensor) {
  if (tensor.dtype() == DType::kResource) FailDType(argument, tensor, "a tensor with elements");
  return tensor;
}

Tensor Identity(const Tensor& input) { return WithElements("input", input); }

// The product of the positive lengths, or -1 if it overflows.
int64_t PositiveProduct(const Shape& shape) {
  int64_t product = 1;
  for (const int64_t length : shape) {
    if (length > 0 && __builtin_mul_overflow(product, length, &product)) return -1;
  }
  return product;
}

Tensor Reshape(const Tensor& tensor, const Tensor& given) {
  Shape shape = ReadIntegers("shape", given);
  int64_t* open = nullptr;
  bool has_zero = false;
  for (int64_t& length : shape) {
    if (length < -1 || (length == -1 && open != nullptr)) {
      FailArgument("`shape` may have one -1 and no other negative, but is ", Describe(shape));
    }
    if (length == -1) open = &length;
    has_zero |= length == 0;
  }
  const int64_t known = PositiveProduct(shape);
  // Beside a 0 any length would do. Leaving out the zeros keeps the width of an empty batch.
  const int64_t size = has_zero ? PositiveProduct(tensor.shape()) : tensor.size();
  const int64_t missing = open == nullptr ? 1 : size / known;
  if (known < 0 || tensor.size() != (has_zero ? 0 : known * missing)) {
    FailArgument("a tensor of shape ", Describe(tensor.shape()), " cannot get `shape` ",
                 Describe(shape));
  }
  if (open != nullptr) *open = missing;
  return WithElements("tensor", tensor).View(std::move(shape));
}

Tensor ExpandDims(const Tensor& input, const Tensor& axis) {
  const int64_t place = CheckedAxis("axis", ReadInteger("axis", axis), input.rank() + 1);
  return WithElements("input", input).View(input.shape().With(place, 1));
}

Kernel Squeeze(const Attributes& attributes) {
  return [axes = attributes.Ints("axis")](Inputs in, Outputs out) {
    const Shape& old = in[0].shape();
    uint64_t dropped = axes.empty() ? ~uint64_t{0} : 0;
    for (const int64_t given : axes) {
      const int64_t axis = CheckedAxis("axis", given, old.size());
      if (old[axis] != 1) {
        FailArgument("`axis` ", Describe(axes), " must have length 1 in the shape ", Describe(old));
      }
      dropped |= uint64_t{1} << axis;
    }
    Shape shape;
    for (size_t axis = 0; axis < old.size(); ++axis) {
      if (old[axis] != 1 || !(dropped >> axis & 1)) shape.push_back(old[axis]);
    }
    out[0] = WithElements("input", in[0]).View(std::move(shape));
  };
}

// Serves Shape and ShapeN.
Kernel Shapes(const Attributes& attributes) {
  return [dtype = attributes.Type("out_type")](Inputs in, Outputs out) {
    for (size_t i = 0; i < out.size(); ++i) {
      out[i] = WriteIntegers("out_type", dtype, {in[i].rank()}, in[i].shape().data());
    }
  };
}

Kernel Size(const Attributes& attributes) {
  return [dtype = attributes.Type("out_type")](Inputs in, Outputs out) {
    const int64_t size = in[0].size();
    out[0] = WriteIntegers("out_type", dtype, {}, &size);
  };
}

Tensor Rank(const Tensor& input) { return Tensor::Scalar<int32_t>(DType::kInt32, input.rank()); }

const KernelEntry kKernels[] = {
    {"Identity", Plain<Identity>}, {"Reshape", Plain<Reshape>}, {"ExpandDims", Plain<ExpandDims>},
    {"Squeeze", Squeeze},          {"Shape", Shapes},           {"Size", Size},
    {"Rank", Plain<Rank>},
};

}  // namespace
}  // namespace tfops
