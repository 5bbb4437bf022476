// The kernels that take a part of a tensor, or split it into parts.
#include "arrays/assemble.h"
#include "arrays/strided.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

// Bit i of each is about item i of the key.
struct Masks {
  explicit Masks(const Attributes& attributes)
      : begin(attributes.Int("begin_mask")),
        end(attributes.Int("end_mask")),
        ellipsis(attributes.Int("ellipsis_mask")),
        new_axis(attributes.Int("new_axis_mask")),
        shrink(attributes.Int("shrink_axis_mask")) {}

  uint64_t begin, end, ellipsis, new_axis, shrink;
};

// What a key selects from a tensor of some shape.
class Selection {
 public:
  // `key` is the inputs `begin`, `end` and `strides`.
  Selection(const Shape& whole, Inputs key, const Masks& masks) : whole_(whole) {
    const Shape begins = ReadIntegers("begin", key[0]), ends = ReadIntegers("end", key[1]);
    const Shape steps = ReadIntegers("strides", key[2]);
    const size_t count = steps.size();
    if (begins.size() != count || ends.size() != count || count > kMaxRank) {
      FailArgument("`begin`, `end` and `strides` must be short vectors of one length, but have ",
                   begins.size(), ", ", ends.size(), " and ", count, " elements");
    }
    const uint64_t items = count == kMaxRank ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
    if (masks.ellipsis & (masks.ellipsis - 1)) FailArgument("the key has more than one ellipsis");
    const size_t named = __builtin_popcountll(items & ~masks.ellipsis & ~masks.new_axis);
    if (named > whole.size()) {
      FailArgument("the key has too many parts for a tensor of shape ", Describe(whole));
    }
    for (size_t i = 0; i < count; ++i) {
      if (masks.ellipsis >> i & 1) {
        TakeWholeAxes(whole.size() - named);
      } else if (masks.new_axis >> i & 1) {
        shape.push_back(1);
      } else if (steps[i] == 0) {
        FailArgument("the step of a slice must not be zero, but item ", i, " of `strides` is");
      } else if (masks.shrink >> i & 1) {
        TakeIndex(begins[i], steps[i]);
      } else {
        TakeRange(masks.begin >> i & 1 ? nullptr : &begins.data()[i],
                  masks.end >> i & 1 ? nullptr : &ends.data()[i], steps[i]);
      }
    }
    TakeWholeAxes(whole.size() - axis_);
  }

  Shape shape;
  int64_t first = 0;
  Walk<1> walk;

 private:
  int64_t NextStride() { return whole_.Product(++axis_, whole_.size()); }

  void TakeWholeAxes(size_t count) {
    while (count-- > 0) TakeRange(nullptr, nullptr, 1);
  }

  void TakeIndex(int64_t index, int64_t step) {
    const int64_t length = whole_[axis_];
    if (step < 0) FailArgument("the step of a single index must be positive, but is ", step);
    if (index < -length || index >= length) {
      FailArgument("the index ", index, " is out of range for axis ", axis_,
                   " of a tensor of shape ", Describe(whole_));
    }
    first += (index < 0 ? index + length : index) * NextStride();
  }

  // As Python's slices. A null bound is left out.
  void TakeRange(const int64_t* begin, const int64_t* end, int64_t step) {
    const int64_t length = whole_[axis_];
    const int64_t lowest = step > 0 ? 0 : -1, highest = lowest + length;
    const auto place = [&](const int64_t* bound, int64_t otherwise) {
      if (bound == nullptr) return otherwise;
      return std::clamp(*bound < 0 ? *bound + length : *bound, lowest, highest);
    };
    const int64_t start = place(begin, step > 0 ? lowest : highest);
    const int64_t stop = place(end, step > 0 ? highest : lowest);
    step = std::clamp(step, -length - 1, length + 1);
    const int64_t span = step > 0 ? stop - start : start - stop, size = std::abs(step);
    const int64_t count = span <= 0 ? 0 : size == 1 ? span : (span + size - 1) / size;
    const int64_t stride = NextStride();
    first += start * stride;
    shape.push_back(count);
    walk.AddAxis(count, {step * stride});
  }

  const Shape& whole_;
  size_t axis_ = 0;
};

Kernel StridedSlice(const Attributes& attributes) {
  return [masks = Masks(attributes)](Inputs in, Outputs out) {
    Selection part(in[0].shape(), in.Part(1, 4), masks);
    out[0] = CopyStrided(in[0], part.first, part.walk, std::move(part.shape));
  };
}

// Zeros of a shape, with `dy` where the key selects.
Kernel StridedSliceGrad(const Attributes& attributes) {
  return [masks = Masks(attributes)](Inputs in, Outputs out) {
    const Tensor& dy = in[4];
    Tensor whole = Zeros(dy.dtype(), ReadLengths("shape", in[0]));
    const Selection part(whole.shape(), in.Part(1, 4), masks);
    if (part.shape != dy.shape()) {
      FailArgument("`dy` must have the shape ", Describe(part.shape), ", but is ", Describe(dy));
    }
    WithElementBits(dy.dtype(), [&](auto zero) {
      using T = decltype(zero);
      if (dy.size() == 0) return;
      T* const target = whole.mutable_data<T>() + part.first;
      const T* const source = dy.data<T>();
      const int64_t step = part.walk.steps()[0];
      part.walk.ForRows(0, dy.size(), [&](int64_t position, const auto& at, int64_t count) {
        for (int64_t i = 0; i < count; ++i) target[at[0] + i * step] = source[position + i];
      });
    });
    out[0] = std::move(whole);
  };
}

Tensor Slice(const Tensor& input, const Tensor& begin, const Tensor& size) {
  const Shape& whole = input.shape();
  const Shape starts = ReadLengths("begin", begin), strides = StridesOf(whole);
  Shape shape = ReadIntegers("size", size);
  if (starts.size() != whole.size() || shape.size() != whole.size()) {
    FailArgument("`begin` and `size` need an element for each axis of ", Describe(input),
                 ", but have ", starts.size(), " and ", shape.size());
  }
  Walk<1> walk;
  int64_t first = 0;
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    const int64_t room = whole[axis] - starts[axis];
    if (room < 0 || shape[axis] < -1 || shape[axis] > room) {
      FailArgument("`begin` ", starts[axis], " and `size` ", shape[axis],
                   " are out of range for axis ", axis, " of ", Describe(input));
    }
    if (shape[axis] == -1) shape[axis] = room;
    first += starts[axis] * strides[axis];
    walk.AddAxis(shape[axis], {strides[axis]});
  }
  return CopyStrided(input, first, walk, std::move(shape));
}

Kernel Unpack(const Attributes& attributes) {
  return [given = attributes.Int("axis")](Inputs in, Outputs out) {
    const Tensor& value = in[0];
    const int64_t axis = CheckedAxis("axis", given, value.rank());
    if (value.shape()[axis] != static_cast<int64_t>(out.size())) {
      FailArgument("`num` is ", out.size(), ", but axis ", given, " of ", Describe(value),
                   " has length ", value.shape()[axis]);
    }
    for (size_t i = 0; i < out.size(); ++i) {
      out[i] = SliceAxis(value, axis, i, 1);
      out[i].Reshape(value.shape().Without(axis));
    }
  };
}

void Split(Inputs in, Outputs out) {
  const Tensor& value = in[1];
  const int64_t axis = CheckedAxis("axis", ReadInteger("axis", in[0]), value.rank());
  const int64_t count = out.size(), length = value.shape()[axis] / count;
  if (length * count != value.shape()[axis]) {
    FailArgument("`num_split` is ", count, ", which does not divide axis ", axis, " of ",
                 Describe(value));
  }
  for (int64_t i = 0; i < count; ++i) out[i] = SliceAxis(value, axis, i * length, length);
}

void SplitV(Inputs in, Outputs out) {
  const Tensor& value = in[0];
  const int64_t axis = CheckedAxis("axis", ReadInteger("axis", in[2]), value.rank());
  const Shape sizes = ReadIntegers("size_splits", in[1]);
  int64_t rest = value.shape()[axis], open_sizes = 0;
  bool fits = sizes.size() == out.size();
  for (const int64_t size : sizes) {
    fits = fits && size >= -1 && size <= rest;
    open_sizes += size == -1;
    if (fits && size > 0) rest -= size;
  }
  if (!fits || open_sizes > 1 || (open_sizes == 0 && rest != 0)) {
    FailArgument("`size_splits` must be ", out.size(), " sizes, at most one of them -1, that add",
                 " up to axis ", axis, " of ", Describe(value), ", but is ", Describe(sizes));
  }
  int64_t begin = 0;
  for (size_t i = 0; i < out.size(); ++i) {
    const int64_t length = sizes[i] == -1 ? rest : sizes[i];
    out[i] = SliceAxis(value, axis, begin, length);
    begin += length;
  }
}

const KernelEntry kKernels[] = {
    {"StridedSlice", StridedSlice}, {"StridedSliceGrad", StridedSliceGrad},
    {"Slice", Plain<Slice>},        {"Unpack", Unpack},
    {"Split", Direct<Split>},       {"SplitV", Direct<SplitV>},
};

}  // namespace
}  // namespace tfops
