// Writes the arrays of a live table straight from its records, with no copy of them in memory.
//
// Layout    The arrays lie end to end: | waiting | last_steps | keys | values | state |. For string
//           keys, their offsets stand in the place of the keys, and their bytes come last. So each
//           array is aligned if the first is. One that the table lacks takes no room.
#pragma once

#include <cstdint>

#include "embedding/row_store.h"

namespace tfops {

struct WrittenArrays {
  int error = 0;  // The errno of a write that failed.
  int64_t steps = 0;
  int64_t rows = 0;
  int64_t waiting = 0;
  int64_t key_bytes = 0;  // Of string keys.
};

// The caller holds the table's lock.
WrittenArrays WriteArrays(const RowStore& store, DType key_dtype, int64_t dim, int64_t state_width,
                          int descriptor, int64_t offset);

}  // namespace tfops
