#include "base/numbers.h"

#include <locale.h>
#include <stdlib.h>

#include <charconv>
#include <cmath>
#include <string>
#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace tfops {
namespace {

bool IsSpace(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

template <class Number>
bool FromChars(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

template <class Number>
bool WithStrtod(std::string_view text, Number& number) {
  static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  char* end;
  if constexpr (std::is_same_v<Number, float>) {
    number = strtof_l(terminated.c_str(), &end, c_locale);
  } else {
    number = strtod_l(terminated.c_str(), &end, c_locale);
  }
  return end == terminated.c_str() + terminated.size();
}

}  // namespace

template <class Number>
bool ParseAnyNumber(std::string_view text, Number& number) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  if (text.empty()) return false;
  if constexpr (std::is_integral_v<Number>) {
    if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
    return FromChars(text, number);
  } else {
#ifdef __cpp_lib_to_chars
    // It is several times quicker, but refuses rare forms and drops the payload of a NaN.
    if (FromChars(text, number) && !std::isnan(number)) return true;
#endif
    return WithStrtod(text, number);
  }
}

template bool ParseAnyNumber(std::string_view, int32_t&);
template bool ParseAnyNumber(std::string_view, int64_t&);
template bool ParseAnyNumber(std::string_view, uint32_t&);
template bool ParseAnyNumber(std::string_view, uint64_t&);
template bool ParseAnyNumber(std::string_view, float&);
template bool ParseAnyNumber(std::string_view, double&);

}  // namespace tfops
