#include "embedding/table_file.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "embedding/rows.h"

namespace tfops {
namespace {

constexpr size_t kBufferBytes = 128 << 10;

// Fills one stretch of a file. Once `error` is set, by this or another, nothing more is written.
class ArrayWriter {
 public:
  ArrayWriter(int descriptor, int64_t offset, int& error)
      : descriptor_(descriptor), offset_(offset), error_(error), buffer_(kBufferBytes) {}

  void Append(const void* data, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
      part = std::min(size - done, kBufferBytes - used_);
      std::memcpy(buffer_.data() + used_, static_cast<const char*>(data) + done, part);
      used_ += part;
      if (used_ == kBufferBytes) Flush();
    }
  }

  template <class T>
  void Append(T number) {
    Append(&number, sizeof number);
  }

  void Flush() {
    for (size_t done = 0; done < used_ && error_ == 0;) {
      const ssize_t count =
          pwrite(descriptor_, buffer_.data() + done, used_ - done, offset_ + done);
      if (count > 0) {
        done += count;
      } else if (count == 0 || errno != EINTR) {
        error_ = count == 0 ? EIO : errno;
      }
    }
    offset_ += std::exchange(used_, 0);
  }

 private:
  int descriptor_;
  int64_t offset_;
  int& error_;
  Buffer buffer_;
  size_t used_ = 0;
};

}  // namespace

WrittenArrays WriteArrays(const RowStore& store, DType key_dtype, int64_t dim, int64_t state_width,
                          int descriptor, int64_t offset) {
  WrittenArrays written;
  written.steps = store.steps();
  written.waiting = store.waiting() ? store.waiting()->size() : 0;
  const int64_t rows = written.rows = store.size();
  const bool has_strings = key_dtype == DType::kString;
  const auto next_array = [&](int64_t bytes) {
    return ArrayWriter(descriptor, std::exchange(offset, offset + bytes), written.error);
  };
  ArrayWriter waiting = next_array(8 * written.waiting);
  ArrayWriter last_steps = next_array(store.ages() ? 8 * rows : 0);
  ArrayWriter keys = next_array((key_dtype == DType::kInt32 ? 4 : 8) * (rows + has_strings));
  ArrayWriter values = next_array(rows * dim * sizeof(float));
  ArrayWriter state = next_array(rows * state_width * sizeof(float));
  ArrayWriter texts = next_array(0);

  if (store.waiting()) store.waiting()->ForEach([&](uint64_t entry) { waiting.Append(entry); });

  // Records are copied a few keys late, which gives them time to arrive.
  int64_t late_slots[kRowsAhead], seen = 0;
  const auto append_record = [&](int64_t slot) {
    if (store.ages()) last_steps.Append(store.ages()->last_step(slot));
    values.Append(store.record(slot), dim * sizeof(float));
    state.Append(store.record(slot) + dim, state_width * sizeof(float));
  };
  if (has_strings) keys.Append(written.key_bytes);
  store.ForEach([&](auto key, int64_t slot) {
    if (written.error != 0) return;
    if constexpr (std::is_same_v<decltype(key), std::string_view>) {
      texts.Append(key.data(), key.size());
      keys.Append(written.key_bytes += key.size());
    } else if (key_dtype == DType::kInt32) {
      keys.Append<int32_t>(key);
    } else {
      keys.Append<int64_t>(key);
    }
    PrefetchRow(store.record(slot), dim + state_width);
    if (seen >= kRowsAhead) append_record(late_slots[seen % kRowsAhead]);
    late_slots[seen++ % kRowsAhead] = slot;
  });
  for (int64_t i = std::max<int64_t>(0, seen - kRowsAhead); i < seen; ++i) {
    append_record(late_slots[i % kRowsAhead]);
  }
  for (ArrayWriter* each : {&waiting, &last_steps, &keys, &values, &state, &texts}) each->Flush();
  return written;
}

}  // namespace tfops
