// The framing of a TFRecord file, which is its records end to end and nothing else:
//
//   length: 8 bytes | masked CRC of those: 4 | the record | masked CRC of the record: 4
//
// This parses plain memory. The caller reads and decompresses.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "base/tensor.h"

namespace tfops {

inline constexpr size_t kRecordHeader = 12, kRecordFooter = 4;
inline constexpr uint64_t kLongestRecord = (uint64_t{1} << 31) - 1;  // As for a protobuf message.

// The bytes that a record takes in a file. Throws if it is over the limit.
size_t FramedSize(size_t length);
void WriteFramed(std::string_view record, char* out);

// Whether the bytes start with a length and its CRC.
bool StartsWithRecord(std::string_view bytes);

// Cuts the pieces of files into batches of records, and checks every CRC.
//
// Memory    It holds one batch. That grows as bytes arrive, whatever length a header claims.
// Threads   One at a time.
// Failure   An error says where in the file the record is. Take then gives the records before it.
class RecordSplitter {
 public:
  explicit RecordSplitter(int64_t batch_size) : batch_size_(batch_size) {}

  // Returns how many bytes it used, which is all of them unless the batch is full.
  size_t Feed(std::string_view piece);
  // Throws if the file ends within a record.
  void EndFile();

  int64_t count() const { return count_; }
  // The whole records so far. No record may be under way, unless the reading ends here.
  Tensor Take();

 private:
  enum class Stage { kHeader, kRecord, kFooter };

  // Moves bytes into `field_`, and returns whether it now has `size` of them.
  bool FillField(std::string_view& piece, size_t size);
  void BeginRecord();
  void AppendToRecord(std::string_view bytes);
  void EndRecord();
  template <class... Words>
  [[noreturn]] void FailRecord(Code code, const Words&... words) const;

  const int64_t batch_size_;
  Buffer bytes_, offsets_;
  size_t used_ = 0, expected_bytes_ = 0;
  int64_t count_ = 0;

  Stage stage_ = Stage::kHeader;
  char field_[kRecordHeader];
  size_t field_size_ = 0;
  uint64_t length_ = 0, missing_ = 0;
  uint32_t crc_ = 0;
  uint64_t number_ = 0, position_ = 0;  // Of the record, in its file.
};

}  // namespace tfops
