// Products of matrices that lie at any strides, for MatMul, Einsum and convolution.
//
// float32 runs on our own routines (floats.h) and our pool. Other dtypes go to the inner loop of
// NumPy's `matmul`, which reaches BLAS. So do large float32 products without AVX2.
#pragma once

#include "arrays/walk.h"
#include "kernel/kernel.h"
#include "products/floats.h"

namespace tfops {

struct Product : Layout {
  bool UsesBlas() const;
  // About how many cycles it takes, if it is ours.
  double Cycles() const;

  DType dtype;
  const char *a, *b;
  char* out;
  Finish finish;  // Only for float32.
};

// Into how many tasks of the pool to cut this much work.
int64_t TasksFor(double cycles);
void ReleaseHostForCycles(double cycles);

// `batch` walks over `count` products, with their offsets in `a`, `b` and `out`.
void Multiply(const Loop& blas, const Product& product, const Walk<3>& batch, int64_t count);

// One product that does not use BLAS, on this thread. A task of the pool may call it.
void MultiplyHere(const Product& product);

// The inputs of a fused kernel are float32: two factors, and perhaps a bias, which is repeated
// over the elements of the result.
Finish ReadFinish(Inputs in, bool relu);

// For a result whose product could not apply it.
void ApplyFinish(Finish finish, Inputs in, Tensor& result);

}  // namespace tfops
