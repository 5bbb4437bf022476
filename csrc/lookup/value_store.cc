#include "lookup/value_store.h"

#include <algorithm>

#include "base/cpu.h"
#include "lookup/string_rows.h"

namespace tfops {
namespace {

constexpr size_t kLengthBytes = sizeof(uint64_t);

template <class Word>
void CopyInlineRows(const uint64_t* __restrict payloads, const bool* found, int count,
                    const char* defaults, bool per_key, char* __restrict out) {
  const auto* __restrict hits = reinterpret_cast<const uint8_t*>(found);
  const auto copy = [&](auto default_at) {
    for (int i = 0; i < count; ++i) {
      const Word fallback = default_at(i);
      const auto mask = static_cast<Word>(Word{0} - hits[i]);
      Store<Word>(out + i * sizeof(Word), fallback ^ ((payloads[i] ^ fallback) & mask));
    }
  };
  if (per_key) {
    copy([&](int i) { return Load<Word>(defaults + i * sizeof(Word)); });
  } else {
    copy([shared = Load<Word>(defaults)](int) { return shared; });
  }
}

void CopyRow(char* to, const char* from, size_t bytes) {
  if (bytes < 32 || bytes > 512) return CopyShort(to, from, bytes);
  for (size_t done = 0; done + 32 < bytes; done += 32) std::memcpy(to + done, from + done, 32);
  std::memcpy(to + bytes - 32, from + bytes - 32, 32);
}

}  // namespace

ValueStore::ValueStore(DType dtype, int64_t width, RecordHeap heap)
    : dtype_(dtype),
      width_(width),
      row_bytes_(CheckedBytes(width, SizeOf(dtype))),
      heap_(std::move(heap)) {
  if (dtype == DType::kString && width > 0) {
    form_ = Form::kStrings;
  } else {
    form_ = row_bytes_ <= sizeof(uint64_t) ? Form::kInline : Form::kRow;
  }
}

void ValueStore::Reserve(const Tensor& values, int64_t rows, int64_t new_rows) {
  if (form_ == Form::kRow) {
    heap_.Reserve(CheckedBytes(new_rows, RecordHeap::OnlyClass(row_bytes_).bytes), 0);
  } else if (form_ == Form::kStrings) {
    heap_.ReserveEach(rows, [&](int64_t row) {
      return kLengthBytes + PackedRowBytes(values.strings(), row, width_);
    });
  }
}

void ValueStore::PutOtherRow(const Tensor& values, int64_t row, uint64_t& payload, bool is_new) {
  if (form_ == Form::kInline) {
    payload = 0;
    CopyShort(reinterpret_cast<char*>(&payload), values.bytes() + row * row_bytes_, row_bytes_);
  } else if (form_ == Form::kRow) {
    if (is_new) payload = heap_.Allocate(RecordHeap::OnlyClass(row_bytes_));
    CopyRow(heap_.At(payload), values.bytes() + row * row_bytes_, row_bytes_);
  } else {
    if (!is_new) Release(payload);
    const size_t bytes = PackedRowBytes(values.strings(), row, width_);
    payload = heap_.Allocate(RecordHeap::ClassOf(kLengthBytes + bytes));
    Store<uint64_t>(heap_.At(payload), bytes);
    PackRow(values.strings(), row, width_, heap_.At(payload) + kLengthBytes);
  }
}

void ValueStore::Release(uint64_t payload) {
  if (form_ == Form::kRow) {
    heap_.Free(payload, RecordHeap::OnlyClass(row_bytes_));
  } else if (form_ == Form::kStrings) {
    heap_.Free(payload, RecordHeap::ClassOf(kLengthBytes + PackedStrings(payload).size()));
  }
}

std::string_view ValueStore::PackedStrings(uint64_t payload) const {
  const auto length = Load<uint64_t>(heap_.Read(payload, kLengthBytes).data());
  return heap_.Read(payload + kLengthBytes, length);
}

bool ValueStore::Equals(uint64_t payload, const Tensor& values, int64_t row) const {
  if (form_ == Form::kStrings) return PackedStrings(payload) == values.strings()[row];
  return ElementsEqual(dtype_, RowAt(payload), values.bytes() + row * row_bytes_);
}

void ValueStore::CopyRows(const uint64_t* payloads, const bool* found, int64_t first, int count,
                          const Defaults& defaults, char* out) const {
  const size_t bytes = row_bytes_;
  const size_t default_step = defaults.per_key ? bytes : 0;
  const char* const fallback = defaults.values.bytes() + first * default_step;
  out += first * bytes;
  for (int i = 0; form_ == Form::kRow && heap_.borrowed() && i < count; ++i) {
    if (found[i]) heap_.Read(payloads[i], bytes);
  }

  WithBestIsa([&](auto) {
    switch (bytes) {
      case 1:
        return CopyInlineRows<uint8_t>(payloads, found, count, fallback, defaults.per_key, out);
      case 2:
        return CopyInlineRows<uint16_t>(payloads, found, count, fallback, defaults.per_key, out);
      case 4:
        return CopyInlineRows<uint32_t>(payloads, found, count, fallback, defaults.per_key, out);
      case 8:
        return CopyInlineRows<uint64_t>(payloads, found, count, fallback, defaults.per_key, out);
    }
    const auto source = [&](int i) {
      const char* stored =
          form_ == Form::kRow ? heap_.At(payloads[i]) : reinterpret_cast<const char*>(payloads + i);
      return reinterpret_cast<const char*>(
          Select(found[i], reinterpret_cast<uintptr_t>(stored),
                 reinterpret_cast<uintptr_t>(fallback + i * default_step)));
    };
    // The hardware prefetcher takes over within a long row.
    const size_t prefetched = std::min<size_t>(bytes, 512);
    const int distance = static_cast<int>(2048 / std::max<size_t>(prefetched, 64));
    for (int i = -distance; i < count; ++i) {
      if (i + distance < count) {
        const char* row = source(i + distance);
        for (size_t line = 0; line < prefetched; line += 64) Prefetch(row + line);
        if (bytes % 64 != 0) Prefetch(row + prefetched - 1);
      }
      if (i >= 0) CopyRow(out + i * bytes, source(i), bytes);
    }
  });
}

void ValueStore::AppendRows(const uint64_t* payloads, const bool* found, int64_t first, int count,
                            const Defaults& defaults, StringsBuilder& out) const {
  if (width_ == 0) return;
  constexpr int kDistance = 16;
  for (int i = 0; i < count; ++i) {
    if (i + kDistance < count && found[i + kDistance]) Prefetch(heap_.At(payloads[i + kDistance]));
    if (found[i]) {
      UnpackRow(PackedStrings(payloads[i]), width_, out);
      continue;
    }
    const int64_t row = defaults.per_key ? first + i : 0;
    for (int64_t column = 0; column < width_; ++column) {
      out.Append(defaults.values.strings()[row * width_ + column]);
    }
  }
}

}  // namespace tfops
