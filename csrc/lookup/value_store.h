// Turns a row of values into an index's 64-bit payload, and back. Rows are bytes here, so one
// engine serves every value dtype.
//
// Layout    up to 8 bytes   the payload is the row
//           wider           the payload is the offset of the row in the heap
//           strings         the payload is the offset of | length | packed row | in the heap
// Threads   As hash_index.h.
// Failure   Reserve comes before a batch of Put calls, which then cannot fail.
#pragma once

#include <cstdint>
#include <cstring>

#include "base/tensor.h"
#include "lookup/record_heap.h"

namespace tfops {

// What a missing key gets: row 0 of `values`, or with `per_key` the row at the key's position.
struct Defaults {
  const Tensor& values;
  bool per_key;
};

class ValueStore {
 public:
  // `width` is the number of elements in a row.
  ValueStore(DType dtype, int64_t width, RecordHeap heap = {});

  std::string_view image() const { return heap_.image(); }

  DType dtype() const { return dtype_; }
  int64_t width() const { return width_; }
  size_t row_bytes() const { return row_bytes_; }

  // Then Put touches only the payload, and may overlap for different ones.
  bool is_inline() const { return form_ == Form::kInline; }

  // Makes room for putting the `rows` rows of `values`, of which at most `new_rows` are new.
  void Reserve(const Tensor& values, int64_t rows, int64_t new_rows);

  void Put(const Tensor& values, int64_t row, uint64_t& payload, bool is_new) {
    if (row_bytes_ == sizeof(uint64_t)) {
      payload = Load<uint64_t>(values.bytes() + row * sizeof(uint64_t));
    } else if (row_bytes_ == sizeof(uint32_t)) {
      payload = Load<uint32_t>(values.bytes() + row * sizeof(uint32_t));
    } else {
      PutOtherRow(values, row, payload, is_new);
    }
  }

  // The bytes of a row of a fixed-size dtype.
  char* RowAt(uint64_t& payload) const {
    return form_ == Form::kRow ? heap_.At(payload) : reinterpret_cast<char*>(&payload);
  }

  void Release(uint64_t payload);

  // Whether a stored scalar equals values[row] as a number: NaN differs from itself.
  bool Equals(uint64_t payload, const Tensor& values, int64_t row) const;

  // Both write the rows for the keys at positions [first, first + count). CopyRows is for
  // fixed-size dtypes, and `out` is the whole result. AppendRows is for strings.
  void CopyRows(const uint64_t* payloads, const bool* found, int64_t first, int count,
                const Defaults& defaults, char* out) const;
  void AppendRows(const uint64_t* payloads, const bool* found, int64_t first, int count,
                  const Defaults& defaults, StringsBuilder& out) const;

 private:
  enum class Form { kInline, kRow, kStrings };

  void PutOtherRow(const Tensor& values, int64_t row, uint64_t& payload, bool is_new);
  std::string_view PackedStrings(uint64_t payload) const;

  DType dtype_;
  int64_t width_;
  size_t row_bytes_;  // 0 for strings.
  Form form_;
  RecordHeap heap_;
};

}  // namespace tfops
