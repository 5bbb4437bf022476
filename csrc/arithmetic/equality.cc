// Equal and NotEqual, which take every dtype.
#include "arithmetic/elementwise.h"
#include "arithmetic/short_floats.h"

namespace tfops {
namespace {

bool StringsEqual(const Strings& x, int64_t i, const Strings& y, int64_t j) {
  const int64_t left = x.Offset(i), right = y.Offset(j);
  const int64_t length = x.Offset(i + 1) - left;
  const bool same_length = length == y.Offset(j + 1) - right;
  if (left + 8 <= x.readable && right + 8 <= y.readable) {
    // One word settles most tokens, with no branch that depends on them.
    const uint64_t difference = Load<uint64_t>(x.bytes + left) ^ Load<uint64_t>(y.bytes + right);
    const int agreeing = difference == 0 ? 8 : __builtin_ctzll(difference) / 8;
    const bool may_be_equal = same_length & (agreeing >= std::min<int64_t>(length, 8));
    if (!TFOPS_UNLIKELY(may_be_equal & (length > 8))) return may_be_equal;
  }
  return same_length && x[i] == y[j];
}

// For the dtypes that NumPy has no loop for.
template <class AreEqual>
Tensor Compare(const Tensor& x, const Tensor& y, bool if_equal, const AreEqual& are_equal) {
  Walk<2> walk;
  Tensor result = Tensor::Allocate(DType::kBool, WalkOperands(walk, x, y));
  if (result.size() == 0) return result;
  ForPieces(result.size(), 4, [&](int64_t begin, int64_t end) {
    walk.ForRows(begin, end, [&](int64_t position, const auto at, int64_t count) {
      bool* const out = result.mutable_data<bool>() + position;
      const auto steps = walk.steps();
      const AreEqual local = are_equal;  // In registers, since no store can change it.
      for (int64_t i = 0; i < count; ++i) {
        out[i] = local(at[0] + i * steps[0], at[1] + i * steps[1]) == if_equal;
      }
    });
  });
  return result;
}

Tensor Compare(const Tensor& x, const Tensor& y, bool if_equal) {
  const DType dtype = x.dtype();
  if (dtype == DType::kString) {
    return Compare(x, y, if_equal, [left = x.strings(), right = y.strings()](auto i, auto j) {
      return StringsEqual(left, i, right, j);
    });
  }
  if (SizeOf(dtype) == 0) FailDType("x", x, "numbers or strings");
  return Compare(x, y, if_equal, [&, size = SizeOf(dtype)](int64_t i, int64_t j) {
    return ElementsEqual(dtype, x.bytes() + i * size, y.bytes() + j * size);
  });
}

template <bool kIfEqual>
Kernel Equality(const Attributes& attributes) {
  const bool must_broadcast = attributes.Bool("incompatible_shape_error");
  return WithShortFloats([must_broadcast, loops = attributes.loops](Inputs in, Outputs out) {
    const Tensor &x = in[0], &y = in[1];
    if (!must_broadcast) {
      Shape shape = x.shape();
      if (!Broadcast(shape, y.shape()))
        return void(out[0] = Tensor::Scalar(DType::kBool, !kIfEqual));
    }
    out[0] = loops.Has(x.dtype()) ? RunBinary(loops.For(x.dtype()), x, y, DType::kBool)
                                  : Compare(x, y, kIfEqual);
  });
}

const KernelEntry kKernels[] = {{"Equal", Equality<true>}, {"NotEqual", Equality<false>}};

}  // namespace
}  // namespace tfops
