#include "sparse/columns.h"

#include "base/host.h"
#include "kernel/arguments.h"
#include "sparse/entries.h"

namespace tfops {
namespace {

void SetRows(Column& column, int64_t rows) {
  if (rows > kLargestCross) {
    FailArgument("it has ", rows, " rows, over the limit of ", kLargestCross);
  }
  column.rows = rows;
  ReleaseHostFor(std::max(rows, column.values.size()));
}

Column DenseColumn(const Tensor& values) {
  if (values.rank() != 2) FailArgument("a dense input must be a matrix, but is ", Describe(values));
  Column column{'D', values, 0, {}, values.shape()[1]};
  SetRows(column, values.shape()[0]);
  return column;
}

Column RaggedColumn(const Tensor& values, const Tensor& row_splits) {
  const Tensor splits = AsIndices("ragged_row_splits", row_splits);
  if (values.rank() != 1 || splits.rank() != 1 || splits.size() == 0) {
    FailArgument("a ragged input must have vectors of values and of row splits, but has ",
                 Describe(values), " and ", Describe(splits));
  }
  Column column{'R', values, 0, {}, 0};
  SetRows(column, splits.size() - 1);
  column.starts = Scratch<int64_t>(splits.size());
  int64_t *const first = column.starts.data(), *const last = first + splits.size();
  WithIntegers(splits, [&](auto* data) { std::copy_n(data, splits.size(), first); });
  if (first[0] != 0 || last[-1] != values.size() || !std::is_sorted(first, last)) {
    FailArgument("`ragged_row_splits` must rise from 0 to the number of values, ", values.size());
  }
  return column;
}

Column SparseColumn(const Tensor& indices, const Tensor& values, const Tensor& dense_shape) {
  const Shape shape =
      ReadDenseShape({"indices", "values", "shapes"}, indices, &values, dense_shape);
  if (shape.size() != 2) {
    FailArgument("a sparse input must be a matrix, but has the shape ", Describe(shape));
  }
  Column column{'S', values, 0, {}, 0};
  SetRows(column, shape[0]);
  column.starts = Scratch<int64_t>(column.rows + 1);
  int64_t* const starts = column.starts.data();
  const int64_t rows = column.rows, count = values.size();
  // Each row's end is noted without a branch on where it is, and the empty rows get theirs later.
  std::fill_n(starts, rows + 1, 0);
  for (int64_t i = 0, before = 0; i < count; ++i) {
    const int64_t row = indices.data<int64_t>()[2 * i];
    if (TFOPS_UNLIKELY(row < before || row >= rows)) {
      FailArgument(DescribeIndex("indices", indices, i), ", which is ",
                   row < 0 || row >= rows ? "outside " + Describe(shape)
                                          : "out of order; see sparse.reorder");
    }
    starts[row + 1] = i + 1;
    before = row;
  }
  for (int64_t row = 0; row < rows; ++row) starts[row + 1] = std::max(starts[row + 1], starts[row]);
  return column;
}

// Moves `next` past the column's tensors.
Column ReadColumn(char kind, Inputs parts, size_t& next) {
  const size_t first = next;
  next += kind == 'S' ? 3 : kind == 'R' ? 2 : 1;
  if (next > parts.size()) FailArgument("its tensors are missing");
  const Tensor& values = parts[kind == 'S' ? first + 1 : first];
  if (values.dtype() != DType::kString && values.dtype() != DType::kInt64) {
    FailArgument("its values must be string or int64, but are ", NameOf(values.dtype()));
  }
  if (kind == 'S') return SparseColumn(parts[first], values, parts[first + 2]);
  return kind == 'R' ? RaggedColumn(values, parts[first + 1]) : DenseColumn(values);
}

}  // namespace

std::vector<Column> ReadColumns(std::string_view kinds, Inputs parts) {
  std::vector<Column> columns;
  columns.reserve(kinds.size());
  size_t next = 0;
  for (size_t i = 0; i < kinds.size(); ++i) {
    try {
      columns.push_back(ReadColumn(kinds[i], parts, next));
    } catch (const Error& error) {
      Fail(error.code(), "input ", i, " of the cross: ", error.what());
    }
    if (columns[i].rows != columns[0].rows) {
      FailArgument("the inputs of a cross must have the same number of rows, but input 0 has ",
                   columns[0].rows, " and input ", i, " has ", columns[i].rows);
    }
  }
  return columns;
}

}  // namespace tfops
