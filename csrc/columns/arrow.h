// Reads a column through Arrow's C data and C stream interfaces.
//
// Trust     The interfaces give no buffer sizes, so those are the producer's promise. Offsets,
//           views, runs and dictionary indices are checked as far as they can be.
// Memory    One chunk of numbers or of offset strings is borrowed. The rest is copied.
// Nesting   A table or a column of lists is taken apart into flat columns, which the caller joins.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "base/tensor.h"

namespace tfops {

// The three layouts that the interfaces fix. A structure is released if `release` is null.
struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

// A column, or a part of a nested one. It borrows from the ArrowImport that it came from.
// Every method refuses a null with InvalidArgument.
class ArrowColumn {
 public:
  ArrowColumn() = default;
  ArrowColumn(const ArrowSchema* schema, std::vector<ArrowArray> chunks)
      : schema_(schema), chunks_(std::move(chunks)) {}

  int64_t length() const;
  bool is_table() const;
  bool is_list() const;

  // Of a table, or a column of structs.
  int64_t field_count() const { return schema_->n_children; }
  ArrowColumn Field(int64_t index) const;

  // Of a column of lists: the length that its type gives them or -1, each one's length if that is
  // -1, and the items of all.
  int64_t list_size() const;
  Tensor ListLengths() const;
  ArrowColumn Items() const;

  // Of any other column: a vector, which may borrow from it.
  Tensor Read() const;

 private:
  void RefuseNullRows() const;
  Tensor ReadRuns() const;

  const ArrowSchema* schema_ = nullptr;
  std::vector<ArrowArray> chunks_;  // Copies, which are never released.
};

// Owns what a producer has handed over.
class ArrowImport {
 public:
  ArrowImport() = default;
  ArrowImport(const ArrowImport&) = delete;
  ArrowImport& operator=(const ArrowImport&) = delete;
  ~ArrowImport();

  // Call one of these, once. The first takes both structures over; the second drains the stream.
  ArrowColumn TakeArray(ArrowSchema* schema, ArrowArray* array);
  ArrowColumn TakeStream(ArrowArrayStream* stream);

 private:
  ArrowSchema schema_{};
  std::deque<ArrowArray> chunks_;
};

}  // namespace tfops
