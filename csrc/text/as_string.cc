// AsString writes numbers as printf does. It uses to_chars, which is faster and has no locale.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <type_traits>

#include "arithmetic/short_floats.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "text/writing.h"

namespace tfops {
namespace {

constexpr int64_t kWidest = 1 << 16;

class Format {
 public:
  explicit Format(const Attributes& attributes)
      : precision_(attributes.Int("precision")),
        width_(std::max<int64_t>(attributes.Int("width"), 0)),
        scientific_(attributes.Bool("scientific")),
        shortest_(attributes.Bool("shortest")),
        fill_(attributes.Bytes("fill")),
        flag_(fill_[0]) {}

  void operator()(Inputs in, Outputs out) const {
    const Tensor& input = in[0];
    Check(input.dtype());
    const auto write_all = [&](auto zero) {
      const auto* const elements = input.data<decltype(zero)>();
      out[0] = WriteEach(input, [&](int64_t i, auto& text) { Write(elements[i], text); });
    };
    if (input.dtype() == DType::kString) {
      out[0] = EditEach(input, [&](auto text, auto& writer) { WriteText(text, writer); });
    } else if (input.dtype() == DType::kBool) {
      out[0] = WriteEach(input, [&](int64_t i, auto& text) {
        text.Add(input.bytes()[i] ? "true" : "false");  // TensorFlow does not pad these.
      });
    } else if (!WithRealType(input.dtype(), write_all) &&
               !WithComplexType(input.dtype(), write_all)) {
      FailDType("input", input, "numbers of 8 bits or more, bools or strings");
    }
  }

 private:
  void Check(DType dtype) const {
    if (fill_.size() > 1 || fill_.find_first_not_of(" +-0#") != std::string::npos) {
      FailArgument("`fill` must be empty or one of ' ', '+', '-', '0' and '#', but is ",
                   Quote(fill_));
    }
    if (width_ > kWidest) FailArgument("`width` must be at most ", kWidest, ", but is ", width_);
    if (precision_ > kWidest) {
      FailArgument("`precision` must be at most ", kWidest, ", but is ", precision_);
    }
    if (scientific_ && shortest_) FailArgument("`scientific` and `shortest` cannot both be True");
    const bool is_whole = dtype == DType::kBool || WithIntegerType(dtype, [](auto) {});
    if (is_whole && (precision_ >= 0 || scientific_ || shortest_)) {
      FailArgument("`precision`, `scientific` and `shortest` do not apply to ", NameOf(dtype),
                   ", but are ", precision_, ", ", scientific_ ? "True" : "False", " and ",
                   shortest_ ? "True" : "False");
    }
  }

  template <class WriteOne>
  Tensor WriteEach(const Tensor& input, const WriteOne& write) const {
    const double bytes = input.size() * std::max<double>({8, 1.0 * width_, 1.0 * precision_});
    Tensor texts = WriteGrowing(input.size(), bytes, [&](int64_t i, GrowingWriter& out) {
      write(i, out);
      out.End();
    });
    texts.Reshape(input.shape());
    return texts;
  }

  void WriteText(std::string_view text, GrowingWriter& out) const {
    if (width_ > 0) text = text.substr(0, precision_);  // TensorFlow cuts only what has a field.
    char* const begin = out.Room(text.size() + width_);
    out.Advance(Pad(begin, begin, std::copy(text.begin(), text.end(), begin), false));
  }

  template <class Part>
  void Write(std::complex<Part> value, GrowingWriter& out) const {
    out.Add("(");
    Write(value.real(), out);
    out.Add(",");
    Write(value.imag(), out);
    out.Add(")");
  }

  template <class Number>
  void Write(Number value, GrowingWriter& out) const {
    constexpr bool kIsFloat = std::is_floating_point_v<Number>;
    // The largest float64 has 309 digits before its point.
    const size_t longest = kIsFloat ? 320 + std::max<int64_t>(precision_, 0) : 21;
    char* const begin = out.Room(longest + width_);
    const bool negative = std::is_signed_v<Number> && (kIsFloat ? std::signbit(value) : value < 0);
    const bool marked = std::is_signed_v<Number> && !negative && (flag_ == '+' || flag_ == ' ');
    *begin = flag_;
    char* end;
    if constexpr (kIsFloat) {
      end = WriteFloat(value, begin + marked, begin + longest);
    } else {
      end = std::to_chars(begin + marked, begin + longest, value).ptr;
    }
    out.Advance(Pad(begin, begin + negative, end, flag_ == '0' && std::isfinite(value)));
  }

  char* WriteFloat(double value, char* begin, char* limit) const {
    using Style = std::chars_format;
    const auto write = [&](Style style, int digits) {
      return std::to_chars(begin, limit, value, style, digits).ptr;
    };
    const int precision = precision_ < 0 ? 6 : precision_;
    char* end = write(shortest_     ? Style::general
                      : scientific_ ? Style::scientific
                                    : Style::fixed,
                      precision);
    if (flag_ != '#' || !std::isfinite(value)) return end;

    // This flag keeps the trailing zeros of the shortest form, and the point in any form.
    if (shortest_) {
      const int decimals = std::max(precision, 1) - 1;
      end = write(Style::scientific, decimals);
      const char* const sign = std::find(begin, end, 'e') + 1;
      int exponent = 0;
      std::from_chars(sign + (*sign == '+'), end, exponent);
      if (exponent >= -4 && exponent <= decimals) end = write(Style::fixed, decimals - exponent);
    }
    if (std::find(begin, end, '.') != end) return end;
    char* const point = std::find(begin, end, 'e');
    std::copy_backward(point, end, end + 1);
    *point = '.';
    return end + 1;
  }

  // Widens the text to the field, and returns its length. Zeros go after the sign, at `digits`.
  size_t Pad(char* begin, char* digits, char* end, bool with_zeros) const {
    const int64_t missing = width_ - (end - begin);
    if (missing <= 0) return end - begin;
    char* const gap = flag_ == '-' ? end : with_zeros ? digits : begin;
    std::copy_backward(gap, end, end + missing);
    std::fill_n(gap, missing, with_zeros ? '0' : ' ');
    return width_;
  }

  int64_t precision_, width_;
  bool scientific_, shortest_;
  std::string fill_;
  char flag_;  // 0 if there is none.
};

Kernel AsString(const Attributes& attributes) { return WithShortFloats(Format(attributes)); }

const KernelEntry kKernels[] = {{"AsString", AsString}};

}  // namespace
}  // namespace tfops
