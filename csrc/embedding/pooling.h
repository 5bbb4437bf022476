// Finds, weights and sums the rows of bags in one pass, for any number of tables.
//
// Threads   Each table is locked for the whole call. The result does not depend on the thread
//           count, nor that of a bag on the rest of the batch.
// Failure   A call that throws leaves every table as it was.
#pragma once

#include <vector>

#include "embedding/row_source.h"
#include "embedding/row_store.h"

namespace tfops {

// Fills the empty `pooled` with each feature's result. Features may share a table. The rows that
// leave one go to evicted[f], for the first feature f that has it. A table that may change also
// sets `found` in its features.
void PoolFeatures(std::vector<Feature>& features, Access access, std::vector<Tensor>& pooled,
                  std::vector<Evicted>& evicted);

// For rows that have been looked up already: key i of the bags has the row rows[places[i]].
Tensor PoolMatrix(const Tensor& rows, const Tensor& places, const Bags& bags);

}  // namespace tfops
