// Parsing a batch of records into columns, side by side.
//
// Each task takes a run of records. Numbers whose place is known go straight into the result. For
// any other column the task makes a part, and the parts are joined once their sizes are known.
#pragma once

#include <cstdint>
#include <vector>

#include "base/tensor.h"
#include "base/thread_pool.h"

namespace tfops {

class Parts {
 public:
  // Releases the GIL if the work is long.
  Parts(const Tensor& records, size_t column_count);

  // Calls body(begin, end, parts) for each task, which may set parts[column] to a vector.
  template <class Body>
  void Fill(const Body& body) {
    ParallelFor(tasks_, [&](int64_t task) {
      body(rows_ * task / tasks_, rows_ * (task + 1) / tasks_, parts_.data() + task * columns_);
    });
  }

  // Calls body(column) for each column, side by side if they are long.
  template <class Body>
  void ForEachColumn(const Body& body) const {
    ParallelRanges(columns_, tasks_ > 1 ? 1 : columns_ + 1, [&](int64_t begin, int64_t end) {
      for (int64_t column = begin; column < end; ++column) body(column);
    });
  }

  // The parts of a column as one vector. Call it once, and only if every task made one.
  Tensor Join(size_t column);

 private:
  int64_t rows_, columns_, tasks_;
  std::vector<Tensor> parts_;
};

// The bytes of the strings [begin, end).
inline int64_t ByteCount(const Strings& strings, int64_t begin, int64_t end) {
  return strings.Offset(end) - strings.Offset(begin);
}

// Room for a short string from each of these records.
inline void ReserveTokens(StringsBuilder& builder, const Strings& records, int64_t begin,
                          int64_t end) {
  builder.Reserve(end - begin, std::min(ByteCount(records, begin, end), 16 * (end - begin)));
}

}  // namespace tfops
