#include "records/framing.h"

#include <algorithm>
#include <cstring>

#include "base/host.h"
#include "hash/crc32c.h"

namespace tfops {
namespace {

uint32_t MaskedCrc(std::string_view bytes) { return MaskCrc(Crc32c(bytes)); }

void Reserve(Buffer& buffer, size_t needed, size_t expected) {
  if (needed > buffer.size()) buffer.Resize(std::max({needed, expected, 2 * buffer.size()}));
}

}  // namespace

size_t FramedSize(size_t length) {
  if (length > kLongestRecord) {
    FailArgument("a record has at most ", kLongestRecord, " bytes, but this has ", length);
  }
  return kRecordHeader + length + kRecordFooter;
}

void WriteFramed(std::string_view record, char* out) {
  const KernelScope scope;
  ReleaseHostFor(record.size() / 64);
  Store<uint64_t>(out, record.size());
  Store(out + 8, MaskedCrc({out, 8}));
  char* const copy = out + kRecordHeader;
  CopyShort(copy, record.data(), record.size());
  Store(copy + record.size(), MaskedCrc({copy, record.size()}));
}

bool StartsWithRecord(std::string_view bytes) {
  return bytes.size() >= kRecordHeader &&
         MaskedCrc(bytes.substr(0, 8)) == Load<uint32_t>(&bytes[8]);
}

template <class... Words>
void RecordSplitter::FailRecord(Code code, const Words&... words) const {
  Fail(code, "record ", number_, ", at byte ", position_, ", ", words...);
}

size_t RecordSplitter::Feed(std::string_view piece) {
  const KernelScope scope;
  const size_t size = piece.size();
  while (!piece.empty() && count_ < batch_size_) {
    if (stage_ == Stage::kHeader) {
      if (FillField(piece, kRecordHeader)) BeginRecord();
    } else if (stage_ == Stage::kRecord) {
      const std::string_view bytes = piece.substr(0, missing_);
      piece.remove_prefix(bytes.size());
      ReleaseHostFor((size - piece.size()) / 16);
      AppendToRecord(bytes);
    } else if (FillField(piece, kRecordFooter)) {
      EndRecord();
    }
  }
  return size - piece.size();
}

bool RecordSplitter::FillField(std::string_view& piece, size_t size) {
  const size_t taken = std::min(size - field_size_, piece.size());
  CopyShort(field_ + field_size_, piece.data(), taken);
  piece.remove_prefix(taken);
  field_size_ = field_size_ + taken == size ? 0 : field_size_ + taken;
  return field_size_ == 0;
}

void RecordSplitter::BeginRecord() {
  if (!StartsWithRecord({field_, kRecordHeader})) {
    FailRecord(Code::kDataLoss, "has a length that does not match its CRC");
  }
  missing_ = length_ = Load<uint64_t>(field_);
  if (length_ > kLongestRecord) {
    FailRecord(Code::kInvalidArgument, "has ", length_, " bytes, over the limit of ",
               kLongestRecord);
  }
  crc_ = 0;
  stage_ = Stage::kRecord;
}

void RecordSplitter::AppendToRecord(std::string_view bytes) {
  Reserve(bytes_, used_ + bytes.size() + StringsBuilder::kPadding, expected_bytes_);
  std::memcpy(bytes_.data() + used_, bytes.data(), bytes.size());
  crc_ = Crc32c(bytes, crc_);
  used_ += bytes.size();
  missing_ -= bytes.size();
  if (missing_ == 0) stage_ = Stage::kFooter;
}

void RecordSplitter::EndRecord() {
  if (MaskCrc(crc_) != Load<uint32_t>(field_))
    FailRecord(Code::kDataLoss, "does not match its CRC");
  Reserve(offsets_, (count_ + 2) * sizeof(int64_t), 256);
  reinterpret_cast<int64_t*>(offsets_.data())[++count_] = used_;
  ++number_;
  position_ += kRecordHeader + length_ + kRecordFooter;
  stage_ = Stage::kHeader;
}

void RecordSplitter::EndFile() {
  if (stage_ != Stage::kHeader || field_size_ > 0) FailRecord(Code::kDataLoss, "is cut short");
  number_ = position_ = 0;
}

Tensor RecordSplitter::Take() {
  if (count_ == 0) return StringsBuilder().Finish({0});
  const size_t needed = used_ + StringsBuilder::kPadding;
  if (bytes_.size() > needed + needed / 2) bytes_.Resize(needed);
  // The next batch is likely to be about as long. Room for it at once saves moving it.
  expected_bytes_ = needed + needed / 8;
  used_ = 0;
  return Tensor::AdoptStrings({std::exchange(count_, 0)}, std::move(offsets_), std::move(bytes_));
}

}  // namespace tfops
