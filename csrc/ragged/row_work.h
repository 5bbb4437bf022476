// For the kernels that compute something from each row of a ragged tensor.
#pragma once

#include <algorithm>
#include <type_traits>

#include "arrays/walk.h"
#include "ragged/splits.h"

namespace tfops {

// Totals of integers are kept in 64 bits, since C++ would promote a narrow one to a signed int.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

// Calls body(begin, end) for runs of rows that take about the same work, however long the rows
// are. A value costs `per_value` elements, and a row `per_row` more.
template <class Body>
void ForRows(const Splits& splits, int64_t per_value, int64_t per_row, const Body& body) {
  const auto work_before = [&](int64_t row) { return splits[row] * per_value + row * per_row; };
  const auto first_from = [&](int64_t work) {
    const int64_t* const first = splits.data();
    const auto is_before = [&](const int64_t& split) { return work_before(&split - first) < work; };
    return std::partition_point(first, first + splits.row_count(), is_before) - first;
  };
  ForPieces(work_before(splits.row_count()), 1,
            [&](int64_t begin, int64_t end) { body(first_from(begin), first_from(end)); });
}

}  // namespace tfops
