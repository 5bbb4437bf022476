// A row for each of a fixed set of keys, in one of the forms of run_sums.h.
//
// Layout    A perfect hash gives each key the number of its record, so a lookup waits for memory
//           once, and not for an index first. The record of an integer key is | int64 key | row |.
//           That of a string is just the row, and the key is that element of `texts`.
// Threads   Nothing changes, so there is no lock.
// Files     An image may be a mapped file. Whatever it holds, a lookup stays within it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/tensor.h"
#include "embedding/perfect_hash.h"
#include "embedding/row_source.h"
#include "lookup/file_stamp.h"
#include "lookup/key_codec.h"

namespace tfops {

struct FrozenImage {
  Secret secret;
  Tensor pilots;   // uint32
  Tensor records;  // uint8 [size, bytes a record]
  Tensor texts;    // For string keys.
};

// Row i of the uint8 matrix `rows` belongs to keys[i]. No key may repeat.
FrozenImage ArrangeRows(const Tensor& keys, const Tensor& rows);

class FrozenTable final : public RowSource {
 public:
  // The caller keeps alive what `image` borrows.
  FrozenTable(DType key_dtype, Form form, int64_t dim, FrozenImage image);

  // From now on it answers only while `place`, in its mapped file, holds what it does now.
  void Guard(std::string_view place) { stamp_ = {place.data(), std::string(place)}; }

  const FrozenImage& image() const { return image_; }
  int64_t size() const { return numbers_.size; }
  Tensor Keys() const;  // In the order of the records.
  Tensor Contains(const Tensor& keys) const;

  // An unknown key has a row of zeros, or a tag that its row lacks.
  void FindRows(const Tensor& keys, int64_t first, int count, RowBlock& block) const override;
  void CheckIntact() const override { stamp_.Check(); }

 private:
  const char* RowAt(uint64_t number) const { return first_row_ + number * record_bytes_; }
  void ConfirmTexts(const Strings& keys, int64_t first, int count, const uint64_t* numbers,
                    RowBlock& block) const;

  const FrozenImage image_;
  const int64_t record_bytes_;
  const Pages zeros_;
  PerfectHash numbers_;
  const char* first_row_;
  FileStamp stamp_;
};

}  // namespace tfops
