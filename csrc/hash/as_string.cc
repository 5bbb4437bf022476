#include "hash/as_string.h"

#include <algorithm>
#include <charconv>
#include <type_traits>

#include "base/error.h"
#include "base/host.h"

namespace tfops {
namespace {

constexpr int64_t kWidest = 1 << 16;
constexpr size_t kLongestNumber = 21;

template <class Integer>
Tensor Format(const Tensor& integers, size_t width, char flag) {
  const bool marks_positive = std::is_signed_v<Integer> && (flag == '+' || flag == ' ');
  StringsBuilder texts;
  texts.Reserve(integers.size(), CheckedBytes(integers.size(), std::max<size_t>(width, 8)));
  for (int64_t i = 0; i < integers.size(); ++i) {
    const Integer value = integers.data<Integer>()[i];
    char* const text = texts.BeginString(std::max(width, kLongestNumber));
    const bool negative = value < Integer{1} && value != 0;
    const bool marked = marks_positive && !negative;
    *text = flag;
    char* const end = std::to_chars(text + marked, text + kLongestNumber, value).ptr;
    const size_t length = end - text;
    if (length < width) {
      char* const gap = flag == '-' ? end : text + (flag == '0' && negative);
      std::copy_backward(gap, end, text + width);
      std::fill_n(gap, width - length, flag == '0' ? '0' : ' ');
    }
    texts.EndString(std::max(length, width));
  }
  return texts.Finish(integers.shape());
}

}  // namespace

Tensor IntegersAsStrings(const Tensor& integers, int64_t width, const std::string& fill) {
  const KernelScope scope;
  if (fill.size() > 1 || fill.find_first_not_of(" +-0#") != std::string::npos) {
    FailArgument("`fill` must be empty or one of ' ', '+', '-', '0' and '#', but is ", Quote(fill));
  }
  if (width > kWidest) FailArgument("`width` must be at most ", kWidest, ", but is ", width);
  ReleaseHostFor(integers.size());
  const auto format = [&](auto zero) {
    return Format<decltype(zero)>(integers, std::max<int64_t>(width, 0), fill[0]);
  };
  switch (integers.dtype()) {
    case DType::kInt8:
      return format(int8_t{});
    case DType::kInt16:
      return format(int16_t{});
    case DType::kInt32:
      return format(int32_t{});
    case DType::kInt64:
      return format(int64_t{});
    case DType::kUInt8:
      return format(uint8_t{});
    case DType::kUInt16:
      return format(uint16_t{});
    case DType::kUInt32:
      return format(uint32_t{});
    case DType::kUInt64:
      return format(uint64_t{});
    default:
      Fail(Code::kUnimplemented, "`input` must have an integer dtype of 8 to 64 bits, but is ",
           NameOf(integers.dtype()));
  }
}

}  // namespace tfops
