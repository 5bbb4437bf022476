// One step of the optimizer for each of several tables, from the gradients of pooled rows.
//
// A table's keys are sorted by slot, each with the gradient of its bag and its share of that.
// The shares of a slot are then added up in order of use, just before its update. So nothing
// holds a row for each key, and the result does not depend on the thread count.
//
// Failure   A call that throws leaves every table as it was.
#pragma once

#include <vector>

#include "embedding/row_source.h"
#include "embedding/row_store.h"

namespace tfops {

// gradients[f] is that of the pooled rows of features[f], whose table must be live. Features that
// share a table make one step, and absent keys get their first rows unless they must wait.
// `evicted` is as in pooling.h.
void StepFeatures(const std::vector<Feature>& features, const std::vector<const Tensor*>& gradients,
                  std::vector<Evicted>& evicted);

}  // namespace tfops
