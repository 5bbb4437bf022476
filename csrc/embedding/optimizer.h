// The update rules, in the order of operations of torch's SGD, Adagrad and SparseAdam, of FBGEMM's
// row-wise Adagrad and of Keras's Ftrl.
//
// Layout    A record is | row | state |. Adagrad's state is the sum of squares. Adam's is the
//           mean, then the mean square. Ftrl's is the sum of squares, then the linear term. Each
//           part has `dim` floats. Row-wise Adagrad has one float, the sum of mean squares.
#pragma once

#include <cstdint>

namespace tfops {

enum class Rule : int { kNone, kSgd, kAdagrad, kAdam, kRowwiseAdagrad, kFtrl };

struct Optimizer {
  Rule rule = Rule::kNone;
  double learning_rate = 0;
  double epsilon = 0;
  double beta_1 = 0;
  double beta_2 = 0;
  double initial_state = 0;  // Of a sum of squares.
  // The rest is Ftrl's.
  double power = 0;
  double l1 = 0;
  double l2 = 0;
  double shrinkage = 0;
  double beta = 0;

  int64_t StateWidth(int64_t dim) const;
  void FillFirstState(float* state, int64_t dim) const;

  // The learning rate with Adam's correction. `step` counts from 1.
  float RateAt(int64_t step) const;

  // Applies each of `count` rows of `gradients` to its record, on this thread. There are `known`
  // records, of which those after `count` are only prefetched, for the next call.
  void Update(float* const* records, int64_t known, const float* gradients, int64_t count,
              int64_t dim, float rate) const;
};

}  // namespace tfops
