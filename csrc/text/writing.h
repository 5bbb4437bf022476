// Two ways for the pool to write a tensor of strings. In both, `write(row, out)` adds the strings
// of one row, each as some calls of `out.Add` and then `out.End()`. `bytes` is about how many
// bytes all the rows read, and decides how they are shared out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/host.h"
#include "base/tensor.h"
#include "base/thread_pool.h"

namespace tfops {

// The number of rows for one task. It releases the GIL if the whole is long work.
inline int64_t RowsPerTask(int64_t rows, double bytes) {
  constexpr double kTaskBytes = 1 << 17, kBytesPerRow = 16;
  const double tasks = (bytes + kBytesPerRow * rows) / kTaskBytes;
  if (tasks > 0.125) ReleaseHost();
  return std::max<int64_t>(1, tasks < 2 || ThreadCount() == 1 ? rows : rows / tasks);
}

// Most tokens move as one wide word, since a branch on their length would often be mispredicted.
inline constexpr int64_t kWideCopy = 16;

// Whether `part`, which lies within the bytes of `source`, can be read as one wide word.
inline bool IsOneWideWord(const Strings& source, std::string_view part) {
  return part.size() <= kWideCopy && part.data() - source.bytes + kWideCopy <= source.readable;
}

// Collects strings whose lengths are not known in advance.
class GrowingWriter {
 public:
  GrowingWriter(size_t count, size_t bytes);  // Both are guesses.

  // Room for up to `size` more bytes of the current string. Advance says how many were written.
  char* Room(size_t size) {
    if (TFOPS_UNLIKELY(used_ + size + StringsBuilder::kPadding > bytes_.size())) GrowBytes(size);
    return bytes_.data() + used_;
  }

  void Advance(size_t size) { used_ += size; }

  void Add(std::string_view text) {
    CopyShort(Room(text.size()), text.data(), text.size());
    Advance(text.size());
  }

  void Add(const Strings& source, std::string_view part) {
    if (!IsOneWideWord(source, part)) return Add(part);
    std::memcpy(Room(part.size()), part.data(), kWideCopy);
    Advance(part.size());
  }

  void End() {
    const size_t place = ++count_ * sizeof(int64_t);
    if (TFOPS_UNLIKELY(place == offsets_.size())) offsets_.Resize(2 * place);
    Store<int64_t>(offsets_.data() + place, used_);
  }

  int64_t count() const { return count_; }
  Tensor Finish();

 private:
  void GrowBytes(size_t size);

  Buffer bytes_, offsets_;
  size_t used_ = 0, count_ = 0;
};

// The strings of several vectors, as one. The pieces are freed on the way.
Tensor JoinPieces(std::vector<Tensor>& pieces);

// For results that depend on what the bytes are: each row is visited once. Returns a vector, and
// fills the `rows` + 1 row splits if they are wanted.
template <class Write>
Tensor WriteGrowing(int64_t rows, double bytes, const Write& write, int64_t* splits = nullptr) {
  const int64_t grain = RowsPerTask(rows, bytes);
  const auto write_rows = [&](int64_t begin, int64_t end) {
    GrowingWriter out(end - begin, rows == 0 ? 0 : bytes * (end - begin) / rows);
    for (int64_t row = begin; row < end; ++row) {
      write(row, out);
      if (splits != nullptr) splits[row + 1] = out.count();
    }
    return out.Finish();
  };
  if (splits != nullptr) splits[0] = 0;
  if (grain >= rows) return write_rows(0, rows);

  std::vector<Tensor> pieces((rows + grain - 1) / grain);
  ParallelRanges(rows, grain, [&](int64_t begin, int64_t end) {
    pieces[begin / grain] = write_rows(begin, end);
  });
  for (int64_t begin = grain; splits != nullptr && begin < rows; begin += grain) {
    for (int64_t row = begin; row < std::min(rows, begin + grain); ++row) {
      splits[row + 1] += splits[begin];
    }
  }
  return JoinPieces(pieces);
}

// One string for each of `input`, from `edit(text, out)`.
template <class Edit>
Tensor EditEach(const Tensor& input, const Edit& edit) {
  const Strings& strings = input.strings();
  const int64_t bytes = strings.Offset(input.size()) - strings.Offset(0);
  Tensor edited = WriteGrowing(input.size(), bytes, [&](int64_t i, GrowingWriter& out) {
    edit(strings[i], out);
    out.End();
  });
  edited.Reshape(input.shape());
  return edited;
}

// The first pass of WriteMeasured.
struct Measurer {
  void Add(std::string_view text) { Grow(text.size()); }
  void Add(const Strings&, std::string_view part) { Add(part); }
  void End() { ++count; }
  void Grow(size_t size) {
    bytes += size;
    if (TFOPS_UNLIKELY(bytes > kLargestAllocation)) FailAllocation(bytes, 1);
  }

  size_t count = 0, bytes = 0;
};

// The second pass.
struct MeasuredWriter {
  void Add(std::string_view text) {
    CopyShort(at, text.data(), text.size());
    at += text.size();
  }

  void Add(const Strings& source, std::string_view part) {
    if (!IsOneWideWord(source, part) || limit - at < kWideCopy) return Add(part);
    std::memcpy(at, part.data(), kWideCopy);
    at += part.size();
  }

  void End() { *++offset = at - start; }

  // Adds and ends each of the strings [begin, end).
  void AddEach(const Strings& source, int64_t begin, int64_t end) {
    const int64_t first = source.Offset(begin), shift = at - start - first;
    Add({source.bytes + first, static_cast<size_t>(source.Offset(end) - first)});
    for (int64_t i = begin; i < end; ++i) *++offset = source.Offset(i + 1) + shift;
  }

  const char* start;
  char* at;
  const char* limit;
  int64_t* offset;
};

// For results whose lengths follow from the offsets alone. Each row is first measured and then
// written in place, so a result that no memory can hold is refused before any of it is made.
template <class Write>
Tensor WriteMeasured(Shape shape, int64_t rows, double bytes, const Write& write) {
  Buffer offsets(CheckedBytes(ElementCount(shape) + 1, sizeof(int64_t)));
  const int64_t grain = RowsPerTask(rows, bytes);
  std::vector<Measurer> before((rows + grain - 1) / grain + 1);
  ParallelRanges(rows, grain, [&](int64_t begin, int64_t end) {
    Measurer out;
    for (int64_t row = begin; row < end; ++row) write(row, out);
    before[begin / grain + 1] = out;
  });
  for (size_t task = 1; task < before.size(); ++task) {
    before[task].count += before[task - 1].count;
    before[task].Grow(before[task - 1].bytes);
  }

  Buffer text(before.back().bytes + StringsBuilder::kPadding);
  ReleaseHostFor(text.size() / 16);
  ParallelRanges(rows, grain, [&](int64_t begin, int64_t end) {
    const Measurer &first = before[begin / grain], &last = before[begin / grain + 1];
    MeasuredWriter out{text.data(), text.data() + first.bytes, text.data() + last.bytes,
                       reinterpret_cast<int64_t*>(offsets.data()) + first.count};
    for (int64_t row = begin; row < end; ++row) write(row, out);
  });
  return Tensor::AdoptStrings(std::move(shape), std::move(offsets), std::move(text));
}

}  // namespace tfops
