// A cross has, in each row, a value for each way to pick one value from that row of every column.
// The last column changes fastest. Trained models depend on every bit of the hashes.
#include <algorithm>
#include <charconv>

#include "base/host.h"
#include "base/thread_pool.h"
#include "hash/fingerprint.h"
#include "hash/modulus.h"
#include "hash/siphash.h"
#include "kernel/arguments.h"
#include "kernel/stack_array.h"
#include "ragged/splits.h"
#include "sparse/columns.h"
#include "sparse/entries.h"

namespace tfops {
namespace {

using Columns = std::vector<Column>;

constexpr int64_t kValuesPerTask = 8192;
constexpr int64_t kMostText = int64_t{1} << 36;  // Bytes.

// The numbers are those in tfops/_ops/features/crosses.py.
enum class Rule { kText, kKeyed, kUnkeyed, kSalted };

struct Hashing {
  Rule rule;
  uint64_t key0, key1;
  Modulus buckets;
};

// The row splits of a result.
struct Rows {
  explicit Rows(const Columns& columns)
      : count(columns.empty() ? 0 : columns[0].rows),
        splits(Tensor::Allocate(DType::kInt64, {count + 1})) {
    int64_t* const split = splits.mutable_data<int64_t>();
    split[0] = 0;
    for (int64_t row = 0; row < count; ++row) {
      int64_t length = 1;
      for (const Column& column : columns) {
        // Capped, not refused, since a later column may be empty.
        length = std::min<__int128_t>(__int128_t{length} * column.Length(row), kLargestCross + 1);
      }
      longest = std::max(longest, length);
      split[row + 1] = total += length;
      if (TFOPS_UNLIKELY(total > kLargestCross)) {
        FailArgument("by row ", row, " the cross has more values than the limit of ",
                     kLargestCross);
      }
    }
    ReleaseHostFor(total);
  }

  int64_t Start(int64_t row) const { return splits.data<int64_t>()[row]; }
  int64_t Length(int64_t row) const { return Start(row + 1) - Start(row); }

  // Calls body(begin, end) in the pool for runs of rows with about as many values.
  template <class Body>
  void ForRuns(const Body& body) const {
    const auto first_from = [&, split = splits.data<int64_t>()](int64_t value) {
      return std::lower_bound(split, split + count, value) - split;
    };
    ParallelRanges(total, kValuesPerTask,
                   [&](int64_t begin, int64_t end) { body(first_from(begin), first_from(end)); });
  }

  const int64_t count;
  Tensor splits;
  int64_t total = 0, longest = 0;
};

// Replaces a column's values by the int64s that stand for them.
void HashValues(Column& column, const Hashing& hashing) {
  const Tensor& values = column.values;
  const bool is_text = values.dtype() == DType::kString, is_salted = hashing.rule == Rule::kSalted;
  const bool hashes_integers = is_salted || (hashing.rule == Rule::kUnkeyed && column.kind == 'S');
  if (!is_text && !hashes_integers) return;
  Tensor hashes = Tensor::Allocate(DType::kInt64, {values.size()});
  ParallelRanges(values.size(), kValuesPerTask, [&](int64_t begin, int64_t end) {
    uint64_t* const out = hashes.mutable_data<uint64_t>();
    if (is_text && !is_salted)
      return FingerprintEach(values.strings(), begin, end - begin, out + begin);
    for (int64_t i = begin; i < end; ++i) {
      // TensorFlow hashes only the low four bytes of an integer.
      const auto bytes =
          is_text ? values.strings()[i] : std::string_view(values.bytes() + 8 * i, 4);
      out[i] = is_salted ? SipHash24(bytes, hashing.key0, hashing.key1) : Fingerprint64(bytes);
    }
  });
  column.values = std::move(hashes);
}

// TensorFlow's FingerprintCat64.
uint64_t Chain(uint64_t hash, uint64_t next) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto fold = [](uint64_t bits) { return bits ^ bits >> 47; };
  const uint64_t mixed = hash ^ kFactor ^ fold(next * kFactor) * kFactor;
  return fold(fold(mixed * kFactor) * kFactor);
}

// Each column multiplies the hashes so far in place, so a shared prefix is hashed once.
void HashRow(const Columns& columns, int64_t row, const Hashing& hashing,
             uint64_t* __restrict out) {
  int64_t count = 1;
  out[0] = hashing.key0;
  for (const Column& column : columns) {
    const uint64_t* const values = column.values.data<uint64_t>() + column.Start(row);
    const int64_t length = column.Length(row);
    if (hashing.rule != Rule::kKeyed && &column == &columns[0]) {
      std::copy_n(values, length, out);
    } else if (length == 1) {
      for (int64_t i = 0; i < count; ++i) out[i] = Chain(out[i], values[0]);
    } else {
      for (int64_t i = count - 1; i >= 0; --i) {
        const uint64_t prefix = out[i];
        for (int64_t j = 0; j < length; ++j) out[i * length + j] = Chain(prefix, values[j]);
      }
    }
    count *= length;
  }
}

Tensor CrossAsHashes(Columns& columns, const Rows& rows, const Hashing& hashing) {
  Tensor hashes = Tensor::Allocate(DType::kInt64, {rows.total});
  for (Column& column : columns) HashValues(column, hashing);
  rows.ForRuns([&](int64_t begin, int64_t end) {
    uint64_t* const out = hashes.mutable_data<uint64_t>();
    for (int64_t row = begin; row < end; ++row) {
      if (rows.Length(row) > 0) HashRow(columns, row, hashing, out + rows.Start(row));
    }
    const Modulus buckets = hashing.buckets;
    for (int64_t i = rows.Start(begin), last = rows.Start(end); i < last; ++i)
      out[i] = buckets.Of(out[i]);
  });
  return hashes;
}

// Strings that cannot change between being measured and being copied.
Tensor OwnText(const Tensor& values) {
  if (values.dtype() == DType::kString) return values.Owned();
  constexpr size_t kLongest = 20;
  StringsBuilder text;
  text.Reserve(values.size(), 4 * values.size());
  for (int64_t i = 0; i < values.size(); ++i) {
    char* const digits = text.BeginString(kLongest);
    text.EndString(std::to_chars(digits, digits + kLongest, values.data<int64_t>()[i]).ptr -
                   digits);
  }
  return text.Finish({values.size()});
}

// Where the text of each row starts, and that of the last one ends.
Scratch<int64_t> MeasureText(const Columns& columns, const Rows& rows, size_t separator) {
  Scratch<int64_t> starts(rows.count + 1);
  __int128_t total = starts[0] = 0;
  for (int64_t row = 0; row < rows.count; ++row) {
    const int64_t length = rows.Length(row);
    for (size_t i = 0; length > 0 && i < columns.size(); ++i) {
      const Column& column = columns[i];
      const Strings& text = column.values.strings();
      const int64_t bytes = text.Offset(column.Start(row + 1)) - text.Offset(column.Start(row));
      total += __int128_t{bytes} * (length / column.Length(row));
      if (i > 0) total += __int128_t{length} * separator;
    }
    if (TFOPS_UNLIKELY(total > kMostText)) {
      FailArgument("by row ", row, " the cross has more text than the limit of ", kMostText,
                   " bytes");
    }
    starts[row + 1] = total;
  }
  return starts;
}

Tensor CrossAsText(Columns& columns, const Rows& rows, std::string_view separator) {
  for (Column& column : columns) column.values = OwnText(column.values);
  const Scratch<int64_t> starts = MeasureText(columns, rows, separator.size());
  ReleaseHostFor(starts[rows.count] / 16);
  Buffer offsets((rows.total + 1) * sizeof(int64_t));
  Buffer bytes(starts[rows.count] + StringsBuilder::kPadding);
  int64_t* const ends = reinterpret_cast<int64_t*>(offsets.data()) + 1;
  rows.ForRuns([&](int64_t begin, int64_t end) {
    const int64_t width = columns.size();
    StackArray<int64_t, 8> picks(width);
    char* next = bytes.data() + starts[begin];
    const auto append = [&](std::string_view text) {
      CopyShort(next, text.data(), text.size());
      next += text.size();
    };
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t i = 0; i < width; ++i) picks[i] = columns[i].Start(row);
      for (int64_t value = rows.Start(row); value < rows.Start(row + 1); ++value) {
        for (int64_t i = 0; i < width; ++i) {
          if (i > 0) append(separator);
          append(columns[i].values.strings()[picks[i]]);
        }
        ends[value] = next - bytes.data();
        for (int64_t i = width - 1; i >= 0 && ++picks[i] == columns[i].Start(row + 1); --i) {
          picks[i] = columns[i].Start(row);
        }
      }
    }
  });
  return Tensor::AdoptStrings({rows.total}, std::move(offsets), std::move(bytes));
}

Tensor SparseIndices(const Rows& rows) {
  Tensor indices = Tensor::Allocate(DType::kInt64, {rows.total, 2});
  rows.ForRuns([&](int64_t begin, int64_t end) {
    int64_t* next = indices.mutable_data<int64_t>() + 2 * rows.Start(begin);
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t i = 0, length = rows.Length(row); i < length; ++i) {
        *next++ = row;
        *next++ = i;
      }
    }
  });
  return indices;
}

Hashing ReadHashing(const Attributes& attributes) {
  const int64_t buckets = attributes.Int("num_buckets");
  return {static_cast<Rule>(attributes.Int("rule")), static_cast<uint64_t>(attributes.Int("key0")),
          static_cast<uint64_t>(attributes.Int("key1")),
          Modulus(buckets > 0 ? buckets : INT64_MAX)};
}

// `finish(rows, values, out)` lays the result out.
template <class Finish>
Kernel Cross(const Attributes& attributes, Finish finish) {
  return [finish, hashing = ReadHashing(attributes), kinds = attributes.Bytes("kinds"),
          separator = attributes.Bytes("separator")](Inputs in, Outputs out) {
    Columns columns = ReadColumns(kinds, in);
    const Rows rows(columns);
    finish(rows,
           hashing.rule == Rule::kText ? CrossAsText(columns, rows, separator)
                                       : CrossAsHashes(columns, rows, hashing),
           out);
  };
}

Kernel SparseCross(const Attributes& attributes) {
  return Cross(attributes, [](const Rows& rows, Tensor values, Outputs out) {
    out[0] = SparseIndices(rows);
    out[1] = std::move(values);
    out[2] = AsVector({rows.count, rows.longest});
  });
}

Kernel RaggedCross(const Attributes& attributes) {
  return Cross(attributes,
               [dtype = attributes.Type("Tsplits")](const Rows& rows, Tensor values, Outputs out) {
                 out[0] = std::move(values);
                 out[1] = WriteSplits(rows.splits, dtype);
               });
}

// Of dense columns, whose rows all get as many values.
Kernel DenseCross(const Attributes& attributes) {
  return Cross(attributes, [](const Rows& rows, Tensor values, Outputs out) {
    values.Reshape({rows.count, rows.longest});
    out[0] = std::move(values);
  });
}

const KernelEntry kKernels[] = {{"_CrossToSparse", SparseCross},
                                {"_CrossToRagged", RaggedCross},
                                {"_CrossToDense", DenseCross}};

}  // namespace
}  // namespace tfops
