// The ops that multiply the matrices in the last two axes.
#include "arithmetic/short_floats.h"
#include "arrays/strided.h"
#include "kernel/arguments.h"
#include "products/product.h"

namespace tfops {
namespace {

// The last two axes of an operand.
struct Matrix {
  Matrix(const Tensor& tensor, bool is_transposed)
      : rows(tensor.shape().end()[-2]), columns(tensor.shape().back()), steps{columns, 1} {
    if (!is_transposed) return;
    std::swap(rows, columns);
    std::swap(steps.row, steps.column);
  }

  int64_t rows, columns;
  Steps steps;
};

Tensor Conjugate(const Tensor& x) {
  Tensor result = x.Copy();
  WithFloatType(PartOf(x.dtype()), [&](auto zero) {
    auto* const parts = result.mutable_data<decltype(zero)>();
    for (int64_t i = 0; i < x.size(); ++i) parts[2 * i + 1] = -parts[2 * i + 1];
  });
  return result;
}

Tensor MultiplyMatrices(const Loop& loop, const Tensor& a, bool transpose_a, const Tensor& b,
                        bool transpose_b) {
  if (a.rank() < 2 || b.rank() < 2 || a.dtype() != b.dtype()) {
    FailArgument("the factors need rank 2 or more and one dtype, but are ", Describe(a), " and ",
                 Describe(b));
  }
  Matrix left(a, transpose_a);
  const Matrix right(b, transpose_b);
  if (left.columns != right.rows) {
    FailArgument("the first factor, ", Describe(a), ", gives ", left.columns,
                 " columns, but the second, ", Describe(b), ", gives ", right.rows, " rows");
  }
  const Shape a_batch = a.shape().Part(0, a.rank() - 2), b_batch = b.shape().Part(0, b.rank() - 2);
  Shape batch = a_batch;
  if (!Broadcast(batch, b_batch)) {
    FailArgument("the batches of ", Describe(a), " and ", Describe(b), " do not broadcast");
  }
  Shape shape = batch;
  shape.Append({left.rows, right.columns});
  if (a.size() == 0 || b.size() == 0) return Zeros(a.dtype(), std::move(shape));
  Tensor result = Tensor::Allocate(a.dtype(), std::move(shape));

  int64_t count = batch.Product(0, batch.size());
  Walk<3> matrices;
  if (b.size() == right.rows * right.columns && !transpose_a) {
    left.rows *= std::exchange(count, 1);  // One tall product is quicker than many short ones.
  } else {
    Walk<3> numbers;
    WalkBroadcast<3>(numbers, batch, {&a_batch, &b_batch, &batch});
    for (int axis = 0; axis < numbers.rank(); ++axis) {
      const Walk<3>::Offsets& apart = numbers.strides(axis);
      matrices.AddAxis(numbers.length(axis),
                       {apart[0] * left.rows * left.columns, apart[1] * right.rows * right.columns,
                        apart[2] * left.rows * right.columns});
    }
  }
  const Layout layout{left.rows,  left.columns, right.columns,
                      left.steps, right.steps,  right.columns};
  Multiply(loop, {layout, a.dtype(), a.bytes(), b.bytes(), result.mutable_bytes(), {}}, matrices,
           count);
  return result;
}

Kernel MatMul(const Attributes& attributes) {
  const bool of_a = attributes.Bool("transpose_a"), of_b = attributes.Bool("transpose_b");
  return WithShortFloats([of_a, of_b, loops = attributes.loops](Inputs in, Outputs out) {
    if (in[0].rank() != 2 || in[1].rank() != 2) {
      FailArgument("`a` and `b` must have rank 2, but are ", Describe(in[0]), " and ",
                   Describe(in[1]));
    }
    out[0] = MultiplyMatrices(loops.For(in[0].dtype()), in[0], of_a, in[1], of_b);
  });
}

Kernel BatchMatMul(const Attributes& attributes) {
  const bool of_x = attributes.Bool("adj_x"), of_y = attributes.Bool("adj_y");
  return WithShortFloats([of_x, of_y, loops = attributes.loops](Inputs in, Outputs out) {
    const auto factor = [](const Tensor& x, bool is_adjoint) {
      return is_adjoint && PartOf(x.dtype()) != x.dtype() ? Conjugate(x) : x;
    };
    const Loop& loop = loops.For(in[0].dtype());
    out[0] = MultiplyMatrices(loop, factor(in[0], of_x), of_x, factor(in[1], of_y), of_y);
  });
}

Kernel BatchMatMulOfEqualBatches(const Attributes& attributes) {
  return [broadcasting = BatchMatMul(attributes)](Inputs in, Outputs out) {
    const Shape &x = in[0].shape(), &y = in[1].shape();
    if (x.size() != y.size() || (x.size() > 2 && !std::equal(x.begin(), x.end() - 2, y.begin()))) {
      FailArgument("`x` and `y` must have equal batches, but are ", Describe(in[0]), " and ",
                   Describe(in[1]));
    }
    broadcasting(in, out);
  };
}

const KernelEntry kKernels[] = {
    {"MatMul", MatMul},
    {"BatchMatMul", BatchMatMulOfEqualBatches},
    {"BatchMatMulV2", BatchMatMul},
};

}  // namespace
}  // namespace tfops
