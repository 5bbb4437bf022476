// The kernels that turn each string into numbers: from its text, or from its bytes.
#include <algorithm>

#include "base/error.h"
#include "base/host.h"
#include "base/numbers.h"
#include "base/thread_pool.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

template <class Number>
Tensor ParseEach(const Tensor& input, DType dtype) {
  CheckDType("string_tensor", input, DType::kString);
  Tensor result = Tensor::Allocate(dtype, input.shape());
  Number* const numbers = result.mutable_data<Number>();
  const Strings strings = input.strings();
  ReleaseHostFor(input.size() + (strings.Offset(input.size()) - strings.Offset(0)) / 8);
  ParallelRanges(input.size(), 8192, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (ParseNumber(strings[i], numbers[i])) continue;
      FailArgument("element ", i, " of `string_tensor` is not a valid ", NameOf(dtype), ": ",
                   Quote(strings[i]));
    }
  });
  return result;
}

Kernel StringToNumber(const Attributes& attributes) {
  const DType dtype = attributes.Type("out_type");
  const auto parse = dtype == DType::kFloat32   ? ParseEach<float>
                     : dtype == DType::kFloat64 ? ParseEach<double>
                     : dtype == DType::kInt32   ? ParseEach<int32_t>
                     : dtype == DType::kInt64   ? ParseEach<int64_t>
                     : dtype == DType::kUInt32  ? ParseEach<uint32_t>
                     : dtype == DType::kUInt64  ? ParseEach<uint64_t>
                                                : nullptr;
  if (parse == nullptr) FailArgument("it has no kernel for ", NameOf(dtype));
  return [=](Inputs in, Outputs out) { out[0] = parse(in[0], dtype); };
}

template <class Word, class Swap>
void SwapEach(char* bytes, int64_t size, Swap swap) {
  for (int64_t at = 0; at < size; at += sizeof(Word)) {
    Store<Word>(bytes + at, swap(Load<Word>(bytes + at)));
  }
}

void SwapBytes(char* bytes, int64_t size, size_t width) {
  if (width == 2) SwapEach<uint16_t>(bytes, size, [](auto x) { return __builtin_bswap16(x); });
  if (width == 4) SwapEach<uint32_t>(bytes, size, [](auto x) { return __builtin_bswap32(x); });
  if (width == 8) SwapEach<uint64_t>(bytes, size, [](auto x) { return __builtin_bswap64(x); });
}

// Reads `length` bytes of each string, with zeros after a shorter one.
Tensor Reinterpret(const Tensor& input, int64_t length, DType dtype, bool little_endian) {
  const int64_t width = SizeOf(dtype);
  if (width == 0) FailArgument("it has no kernel for ", NameOf(dtype));
  if (length % width != 0) {
    FailArgument("a string of ", length, " bytes is not a whole number of ", NameOf(dtype),
                 " values, which take ", width, " each");
  }
  Tensor result = Tensor::Allocate(dtype, input.shape().With(input.rank(), length / width));
  const Strings strings = input.strings();
  ReleaseHostFor(input.size() * (1 + length / 16));
  ParallelRanges(input.size(), 1 + (1 << 19) / (length + 16), [&](int64_t begin, int64_t end) {
    char* const first = result.mutable_bytes() + begin * length;
    char* row = first;
    for (int64_t i = begin; i < end; ++i, row += length) {
      const std::string_view kept = strings[i].substr(0, length);
      CopyShort(row, kept.data(), kept.size());
      std::fill(row + kept.size(), row + length, 0);
    }
    if (!little_endian) SwapBytes(first, row - first, SizeOf(PartOf(dtype)));
    // Other kernels rely on a bool being 0 or 1.
    if (dtype == DType::kBool) std::transform(first, row, first, [](char x) { return x != 0; });
  });
  return result;
}

Kernel DecodeRaw(const Attributes& attributes) {
  const DType dtype = attributes.Type("out_type");
  return [=, little_endian = attributes.Bool("little_endian")](Inputs in, Outputs out) {
    CheckDType("bytes", in[0], DType::kString);
    const Strings strings = in[0].strings();
    const size_t length = in[0].size() > 0 ? strings[0].size() : 0;
    for (int64_t i = 1; i < in[0].size(); ++i) {
      if (strings[i].size() == length) continue;
      FailArgument("the strings of `bytes` must have one length, but element 0 has ", length,
                   " bytes and element ", i, " has ", strings[i].size());
    }
    out[0] = Reinterpret(in[0], length, dtype, little_endian);
  };
}

Kernel DecodePaddedRaw(const Attributes& attributes) {
  const DType dtype = attributes.Type("out_type");
  return [=, little_endian = attributes.Bool("little_endian")](Inputs in, Outputs out) {
    CheckDType("input_bytes", in[0], DType::kString);
    const int64_t length = ReadScalar("fixed_length", in[1]);
    if (length <= 0) FailArgument("`fixed_length` must be positive, but is ", length);
    out[0] = Reinterpret(in[0], length, dtype, little_endian);
  };
}

const KernelEntry kKernels[] = {
    {"StringToNumber", StringToNumber},
    {"DecodeRaw", DecodeRaw},
    {"DecodePaddedRaw", DecodePaddedRaw},
};

}  // namespace
}  // namespace tfops
