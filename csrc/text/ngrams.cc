// StringNGrams: the windows of each row of tokens, each joined into one string.
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "ragged/splits.h"
#include "text/marks.h"
#include "text/writing.h"

namespace tfops {
namespace {

// An n-gram repeats each token n times, so the width bounds how much the text can grow.
constexpr int64_t kWidestNGram = 1024;

class NGrams {
 public:
  explicit NGrams(const Attributes& attributes)
      : separator_(attributes.Bytes("separator")),
        left_pad_(attributes.Bytes("left_pad")),
        right_pad_(attributes.Bytes("right_pad")),
        widths_(attributes.Ints("ngram_widths")),
        pad_width_(attributes.Int("pad_width")),
        preserves_short_(attributes.Bool("preserve_short_sequences")) {}

  void operator()(Inputs in, Outputs out) const {
    CheckWidths();
    const Tensor& data = in[0];
    CheckDType("data", data, DType::kString);
    if (data.rank() != 1) FailArgument("`data` must be a vector, but is ", Describe(data));
    const Splits splits = Splits::Covering("data_splits", in[1], data.size());
    // Without any token, TensorFlow gives not even the n-grams that are all padding.
    const int64_t rows = data.size() == 0 ? 0 : in[1].size() - 1;

    out[1] = Tensor::Allocate(in[1].dtype(), in[1].shape());
    int64_t count = 0;
    WithIntegerType(in[1].dtype(), [&](auto zero) {
      auto* const ends = out[1].mutable_data<decltype(zero)>();
      std::fill_n(ends, out[1].size(), zero);
      for (int64_t row = 0; row < rows; ++row) {
        ForWidths(splits[row + 1] - splits[row], [&](int64_t, int64_t, int64_t n) { count += n; });
        ends[row + 1] = count;
      }
    });
    CheckPositionType("data_splits", in[1].dtype(), count + 1);

    const double bytes = AllBytes(data).size() + 16.0 * count;
    out[0] = WriteMeasured({count}, rows, bytes, [&](int64_t row, auto& writer) {
      WriteRow(data.strings(), splits[row], splits[row + 1], writer);
    });
  }

 private:
  void CheckWidths() const {
    if (widths_.size() > kWidestNGram) {
      FailArgument("`ngram_widths` may list ", kWidestNGram, " widths, but has ", widths_.size());
    }
    for (const int64_t width : widths_) {
      if (width < 1 || width > kWidestNGram) {
        FailArgument("`ngram_widths` must be from 1 to ", kWidestNGram, ", but one is ", width);
      }
    }
    if (pad_width_ > kWidestNGram) {
      FailArgument("`pad_width` must be at most ", kWidestNGram, ", but is ", pad_width_);
    }
  }

  // Calls visit(width, pads on each side, count) for the n-grams of a row of `length` tokens.
  template <class Visit>
  void ForWidths(int64_t length, const Visit& visit) const {
    bool has_any = false;
    for (const int64_t width : widths_) {
      const int64_t pads = pad_width_ < 0 ? width - 1 : std::min(pad_width_, width - 1);
      const int64_t count = length + 2 * pads - width + 1;
      if (count <= 0) continue;
      visit(width, pads, count);
      has_any = true;
    }
    if (has_any || !preserves_short_ || length == 0) return;
    if (pad_width_ < 0) {
      FailArgument("`pad_width` is ", pad_width_, ", which needs a width in `ngram_widths`");
    }
    visit(length + 2 * pad_width_, pad_width_, 1);
  }

  // Each window lies within [begin - pads, end + pads), and is padding where it is outside the row.
  void WriteRow(const Strings tokens, int64_t begin, int64_t end, MeasuredWriter& writer) const {
    MeasuredWriter out = writer;  // Copies stay in registers, which a store of bytes cannot alias.
    const std::string_view separator = separator_;
    ForWidths(end - begin, [&](int64_t width, int64_t pads, int64_t count) {
      if (width == 1) return out.AddEach(tokens, begin, end);
      for (int64_t first = begin - pads; first < begin - pads + count; ++first) {
        if (separator.size() == 1 && first >= begin && first + width <= end) {  // The usual kind.
          out.Add(tokens, tokens[first]);
          for (int64_t i = first + 1; i < first + width; ++i) {
            *out.at++ = separator[0];
            out.Add(tokens, tokens[i]);
          }
          out.End();
          continue;
        }
        for (int64_t i = first; i < first + width; ++i) {
          if (i > first) out.Add(separator);
          if (i >= begin && i < end) {
            out.Add(tokens, tokens[i]);
          } else {
            out.Add(i < begin ? left_pad_ : right_pad_);
          }
        }
        out.End();
      }
    });
    writer = out;
  }

  // The same in at most one step for each n-gram, however wide.
  void WriteRow(const Strings& tokens, int64_t begin, int64_t end, Measurer& out) const {
    ForWidths(end - begin, [&](int64_t width, int64_t pads, int64_t count) {
      const size_t separators = CheckedBytes(width - 1, separator_.size());
      out.count += count;
      if (pads == 0 && width < count) {  // The tokens in place i of all windows lie end to end.
        out.Grow(CheckedBytes(count, separators));
        for (int64_t i = begin; i < begin + width; ++i) {
          out.Grow(tokens.Offset(i + count) - tokens.Offset(i));
        }
        return;
      }
      for (int64_t first = begin - pads; first < begin - pads + count; ++first) {
        const int64_t from = std::max(first, begin), to = std::min(first + width, end);
        out.Grow(tokens.Offset(to) - tokens.Offset(from) + separators +
                 (from - first) * left_pad_.size() + (first + width - to) * right_pad_.size());
      }
    });
  }

  std::string separator_, left_pad_, right_pad_;
  Shape widths_;
  int64_t pad_width_;
  bool preserves_short_;
};

Kernel StringNGrams(const Attributes& attributes) { return NGrams(attributes); }

const KernelEntry kKernels[] = {{"StringNGrams", StringNGrams}};

}  // namespace
}  // namespace tfops
