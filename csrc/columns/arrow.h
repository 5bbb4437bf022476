// Reads a column through Arrow's C data and C stream interfaces.
//
// Trust     The interfaces give no buffer sizes, so those are the producer's promise. Offsets,
// views
//           and dictionary indices are checked as far as they can be.
// Memory    One chunk of numbers or of offset strings is borrowed. The rest is copied.
#pragma once

#include <cstdint>
#include <deque>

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

class ArrowColumn {
 public:
  ArrowColumn() = default;
  ArrowColumn(const ArrowColumn&) = delete;
  ArrowColumn& operator=(const ArrowColumn&) = delete;
  ~ArrowColumn();

  // Call one of these, once. The first takes both structures over; the second drains the stream.
  void TakeArray(ArrowSchema* schema, ArrowArray* array);
  void TakeStream(ArrowArrayStream* stream);

  // A vector, which may borrow from this column. A null is InvalidArgument.
  Tensor Read() const;

 private:
  ArrowSchema schema_{};
  std::deque<ArrowArray> chunks_;
};

}  // namespace tfops
