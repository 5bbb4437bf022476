#include "text/writing.h"

#include "text/marks.h"

namespace tfops {

GrowingWriter::GrowingWriter(size_t count, size_t bytes)
    : bytes_(CheckedBytes(bytes, 1) + StringsBuilder::kPadding),
      offsets_(CheckedBytes(count + 1, sizeof(int64_t))) {}

void GrowingWriter::GrowBytes(size_t size) {
  bytes_.Resize(2 * used_ + size + StringsBuilder::kPadding);
}

Tensor GrowingWriter::Finish() {
  if (bytes_.size() > 2 * used_ + 4096) bytes_.Resize(used_ + StringsBuilder::kPadding);
  return Tensor::AdoptStrings({count()}, std::move(offsets_), std::move(bytes_));
}

Tensor JoinPieces(std::vector<Tensor>& pieces) {
  std::vector<Measurer> before(pieces.size() + 1);
  for (size_t n = 0; n < pieces.size(); ++n) {
    before[n + 1].count = before[n].count + pieces[n].size();
    before[n + 1].bytes = before[n].bytes + AllBytes(pieces[n]).size();
  }
  const int64_t count = before.back().count;
  Buffer offsets((count + 1) * sizeof(int64_t));
  Buffer text(before.back().bytes + StringsBuilder::kPadding);
  ParallelFor(pieces.size(), [&](int64_t n) {
    const Tensor piece = std::move(pieces[n]);
    const std::string_view bytes = AllBytes(piece);
    const Strings strings = piece.strings();
    const int64_t shift = before[n].bytes, size = piece.size();
    std::memcpy(text.data() + shift, bytes.data(), bytes.size());
    int64_t* const to = reinterpret_cast<int64_t*>(offsets.data()) + before[n].count;
    for (int64_t i = 1; i <= size; ++i) to[i] = strings.Offset(i) + shift;
  });
  return Tensor::AdoptStrings({count}, std::move(offsets), std::move(text));
}

}  // namespace tfops
