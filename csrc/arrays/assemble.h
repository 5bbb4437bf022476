// Builds a tensor of any dtype from the elements of others, so that a kernel which only moves data
// is written once.
//
// The kernel gives a function emit(writer, begin, end), which writes the items [begin, end) of the
// result in order. A writer has:
//
//   Open(tensor)              what the next two take as `from`
//   One(from, i)              writes element i
//   Run(from, first, count)   writes `count` consecutive elements
//
// Large results are split over the pool. For strings each piece is emitted twice: once to measure
// its bytes, and once to copy them to their final place.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

#include "arrays/walk.h"
#include "base/error.h"
#include "base/tensor.h"
#include "kernel/stack_array.h"

namespace tfops {

template <class T>
struct ElementWriter {
  using Source = const T*;
  static constexpr bool kIsPlain = std::is_trivially_copyable_v<T>;

  static Source Open(const Tensor& tensor) { return tensor.data<T>(); }
  void One(Source from, int64_t i) { *next++ = from[i]; }

  void Run(Source from, int64_t first, int64_t count) {
    if constexpr (kIsPlain) {
      const size_t bytes = count * sizeof(T);
      char* const to = reinterpret_cast<char*>(next);
      const char* const source = reinterpret_cast<const char*>(from + first);
      if (bytes >= 16 && bytes <= 32) {  // Too short to be worth a call.
        std::memcpy(to, source, 16);
        std::memcpy(to + bytes - 16, source + bytes - 16, 16);
      } else {
        CopyShort(to, source, bytes);
      }
    } else {
      std::copy_n(from + first, count, next);
    }
    next += count;
  }

  T* next;
};

struct StringMeasurer {
  using Source = Strings;
  static constexpr bool kIsPlain = false;

  static Source Open(const Tensor& tensor) { return tensor.strings(); }
  void One(const Source& from, int64_t i) { Run(from, i, 1); }
  void Run(const Source& from, int64_t first, int64_t count) {
    bytes += from.Offset(first + count) - from.Offset(first);
  }

  size_t bytes = 0;
};

// The second pass can differ from the first only if another thread writes to a borrowed input.
[[noreturn]] inline void FailChangedInput() {
  Fail(Code::kAborted, "an input changed while it was being read");
}

struct StringWriter {
  using Source = Strings;
  static constexpr bool kIsPlain = false;
  static constexpr int64_t kWide = 16;

  static Source Open(const Tensor& tensor) { return tensor.strings(); }

  void One(const Source& from, int64_t i) {
    const int64_t begin = from.Offset(i), length = from.Offset(i + 1) - begin;
    // One wide copy, since a branch on a token's length would be mispredicted.
    if (TFOPS_UNLIKELY(length > kWide || begin + kWide > from.readable || used + kWide > limit)) {
      return Run(from, i, 1);
    }
    std::memcpy(bytes + used, from.bytes + begin, kWide);
    *ends++ = used += length;
  }

  void Run(const Source from, int64_t first, int64_t count) {
    const int64_t begin = from.Offset(first), length = from.Offset(first + count) - begin;
    if (length > limit - used) FailChangedInput();
    CopyShort(bytes + used, from.bytes + begin, length);
    const int64_t shift = used - begin;
    int64_t* const out = ends;
    for (int64_t i = 0; i < count; ++i) out[i] = from.Offset(first + i + 1) + shift;
    ends += count;
    used += length;
  }

  int64_t* ends;
  char* bytes;
  int64_t used;
  int64_t limit;
};

template <class Emit>
Tensor AssembleStrings(Shape&& shape, int64_t width, const Emit& emit) {
  const int64_t size = ElementCount(shape), count = size == 0 ? 0 : size / width;
  Buffer offsets(CheckedBytes(size + 1, sizeof(int64_t)));
  ReleaseHostFor(size);
  const int64_t grain = std::max<int64_t>(1, kTaskElements / 4 / std::max<int64_t>(width, 1));
  StackArray<size_t, 4> starts((count + grain - 1) / grain + 1);
  ParallelRanges(count, grain, [&](int64_t begin, int64_t end) {
    StringMeasurer measurer;
    emit(measurer, begin, end);
    starts[begin / grain + 1] = measurer.bytes;
  });
  starts[0] = 0;
  for (size_t i = 1; i < starts.size(); ++i) starts[i] = CheckedBytes(starts[i] + starts[i - 1], 1);
  const size_t total = starts[starts.size() - 1];
  Buffer bytes(total + StringsBuilder::kPadding);
  ReleaseHostFor(total / 16);
  int64_t* const ends = reinterpret_cast<int64_t*>(offsets.data()) + 1;
  ParallelRanges(count, grain, [&](int64_t begin, int64_t end) {
    const int64_t start = starts[begin / grain], limit = starts[begin / grain + 1];
    StringWriter writer{ends + begin * width, bytes.data(), start, limit};
    emit(writer, begin, end);
    if (writer.used != limit) FailChangedInput();
  });
  return Tensor::AdoptStrings(std::move(shape), std::move(offsets), std::move(bytes));
}

// Stands for any dtype of that size. Complex numbers are aligned only as their parts are.
template <class Word, size_t kAlignment>
struct __attribute__((packed, may_alias, aligned(kAlignment))) Bits {
  Word word;
};

// Calls body with a value of a type that has the size of the dtype's elements.
template <class Body>
void WithElementBits(DType dtype, Body body) {
  switch (SizeOf(dtype)) {
    case 1:
      return body(uint8_t{});
    case 2:
      return body(uint16_t{});
    case 4:
      return body(uint32_t{});
    case 8:
      return body(Bits<uint64_t, 4>{});
    case 16:
      return body(Bits<__uint128_t, 8>{});
    default:
      FailArgument("a tensor of ", NameOf(dtype), " has no elements to move");
  }
}

// An item is `width` elements. An empty result emits nothing.
template <class Emit>
Tensor Assemble(DType dtype, Shape shape, int64_t width, const Emit& emit) {
  if (dtype == DType::kString) return AssembleStrings(std::move(shape), width, emit);
  if (dtype == DType::kVariant) {
    std::vector<VariantRef> variants(ElementCount(shape));
    ElementWriter<VariantRef> writer{variants.data()};
    if (!variants.empty()) emit(writer, int64_t{0}, static_cast<int64_t>(variants.size()) / width);
    return Tensor::AdoptVariants(std::move(shape), std::move(variants));
  }
  Tensor result = Tensor::Allocate(dtype, std::move(shape));
  WithElementBits(dtype, [&](auto zero) {
    using T = decltype(zero);
    if (result.size() == 0) return;
    const int64_t count = width == 1 ? result.size() : result.size() / width;
    ForPieces(count, width, [&](int64_t begin, int64_t end) {
      ElementWriter<T> writer{result.mutable_data<T>() + begin * width};
      emit(writer, begin, end);
    });
  });
  return result;
}

}  // namespace tfops
