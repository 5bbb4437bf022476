// All of Keras's TextVectorization in one op: lower, strip, split, join n-grams, and look up.
//
// Each step is the kernel of another op. One after another on a large batch, they would spend most
// of their time on new pages and cache misses. So a task takes a few texts through all the steps.
#include <algorithm>
#include <array>
#include <vector>

#include "base/host.h"
#include "base/thread_pool.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "lookup/static_table.h"
#include "text/marks.h"

namespace tfops {
namespace {

template <size_t kOutputs, class... Tensors>
std::array<Tensor, kOutputs> Run(const Kernel& kernel, const Tensors&... tensors) {
  const Tensor* const inputs[] = {&tensors...};
  std::array<Tensor, kOutputs> outputs;
  kernel({inputs, sizeof...(tensors)}, {outputs.data(), kOutputs});
  return outputs;
}

Kernel Lowering() {
  Attributes attributes;
  attributes.Set("upper", int64_t{0});
  return KernelEntry::Find("_AsciiCase")(attributes);
}

Kernel PunctuationStripping() {
  Attributes attributes;
  attributes.Set("members",
                 Shape{'!', '0', ':', 'A', '[', 'a', '{', '~' + 1});  // As half-open runs.
  attributes.Set("everywhere", int64_t{1});
  for (const char* flag : {"repeats", "keeps_match"}) attributes.Set(flag, int64_t{0});
  for (const char* text : {"before", "after"}) attributes.Set(text, std::string());
  return KernelEntry::Find("_ReplaceClass")(attributes);
}

Kernel Splitting() {
  Attributes attributes;
  attributes.Set("maxsplit", int64_t{-1});
  return KernelEntry::Find("_SplitToRows")(attributes);
}

Kernel NGramJoining(const Shape& widths) {
  Attributes attributes;
  attributes.Set("ngram_widths", widths);
  attributes.Set("separator", std::string(" "));
  for (const char* pad : {"left_pad", "right_pad"}) attributes.Set(pad, std::string());
  for (const char* off : {"pad_width", "preserve_short_sequences"}) attributes.Set(off, int64_t{0});
  return KernelEntry::Find("StringNGrams")(attributes);
}

// Some consecutive texts, and then their ids.
struct Piece {
  int64_t first_row = 0, rows = 0;
  Tensor ids = {}, splits = {};

  const int64_t* RowStart(int64_t row) const {
    return ids.data<int64_t>() + splits.data<int64_t>()[row];
  }
  int64_t RowLength(int64_t row) const { return RowStart(row + 1) - RowStart(row); }
};

std::vector<Piece> CutIntoPieces(const Tensor& texts) {
  constexpr int64_t kFewestBytes = 1 << 13, kMostBytes = 1 << 15, kBytesPerRow = 8;
  // A modest batch is cut finer, so that all threads end together.
  const int64_t total = AllBytes(texts).size() + kBytesPerRow * texts.size();
  const int64_t piece_bytes = std::clamp(total / (4 * ThreadCount()), kFewestBytes, kMostBytes);
  std::vector<Piece> pieces;
  int64_t bytes = piece_bytes;
  for (int64_t row = 0; row < texts.size(); ++row) {
    if (bytes >= piece_bytes) {
      pieces.push_back({row});
      bytes = 0;
    }
    bytes += texts.strings()[row].size() + kBytesPerRow;
    ++pieces.back().rows;
  }
  return pieces;
}

class Vectorizer {
 public:
  explicit Vectorizer(const Attributes& attributes)
      : lower_(attributes.Bool("lower") ? Lowering() : nullptr),
        strip_(attributes.Bool("strip_punctuation") ? PunctuationStripping() : nullptr),
        split_(Splitting()),
        unknown_id_(attributes.Int("unknown_id")) {
    const Shape& widths = attributes.Ints("ngram_widths");
    if (widths != Shape{1}) join_ = NGramJoining(widths);
  }

  // Calls finish(piece) as soon as each has its ids. It may free them.
  template <class Finish>
  std::vector<Piece> Vectorize(Inputs in, const Finish& finish) const {
    const Table& table = VocabularyOf(in[0]);
    const auto* const fixed = dynamic_cast<const StaticTable*>(&table);
    const Tensor& texts = in[1];
    CheckDType("texts", texts, DType::kString);
    ReleaseHostFor(texts.size() + AllBytes(texts).size());
    // A table that can change is asked once, by this thread, so that the batch sees one state.
    std::vector<Piece> pieces = fixed ? CutIntoPieces(texts) : std::vector{Piece{0, texts.size()}};
    ParallelFor(pieces.size(), [&](int64_t number) {
      Piece& piece = pieces[number];
      auto [tokens, splits] = Tokenize(texts.View({piece.rows}, piece.first_row));
      const Tensor unknown = Tensor::Borrow(DType::kInt64, {}, &unknown_id_);
      piece.ids = fixed ? fixed->FindInTask(tokens, unknown) : table.Find(tokens, unknown, nullptr);
      piece.splits = std::move(splits);
      finish(piece);
    });
    return pieces;
  }

 private:
  static const Table& VocabularyOf(const Tensor& handle) {
    const Table* const table = handle.resource() ? handle.resource()->AsTable() : nullptr;
    if (table == nullptr || table->key_dtype() != DType::kString ||
        table->value_dtype() != DType::kInt64 || !table->key_shape().empty() ||
        !table->value_shape().empty()) {
      FailArgument("`table_handle` must be a table from one string to one int64");
    }
    return *table;
  }

  std::array<Tensor, 2> Tokenize(Tensor texts) const {
    static constexpr int64_t kNoBytes[2] = {};
    if (lower_) texts = Run<1>(lower_, texts)[0];
    if (strip_) texts = Run<1>(strip_, texts)[0];
    const Tensor at_whitespace = Tensor::BorrowStrings({}, {kNoBytes, false, "", 0});
    std::array<Tensor, 2> words = Run<2>(split_, texts, at_whitespace);
    return join_ ? Run<2>(join_, words[0], words[1]) : words;
  }

  Kernel lower_, strip_, split_, join_;
  int64_t unknown_id_;
};

// With no limit if `length` is negative.
void ToRagged(const std::vector<Piece>& pieces, int64_t rows, int64_t length, Outputs out) {
  const int64_t longest = length < 0 ? INT64_MAX : length;
  out[1] = Tensor::Allocate(DType::kInt64, {rows + 1});
  int64_t* const splits = out[1].mutable_data<int64_t>();
  splits[0] = 0;
  for (const Piece& piece : pieces) {
    for (int64_t row = 0, at = piece.first_row; row < piece.rows; ++row, ++at) {
      splits[at + 1] = splits[at] + std::min(piece.RowLength(row), longest);
    }
  }
  out[0] = Tensor::Allocate(DType::kInt64, {splits[rows]});
  int64_t* const ids = out[0].mutable_data<int64_t>();
  ParallelFor(pieces.size(), [&](int64_t number) {
    const Piece& piece = pieces[number];
    for (int64_t row = 0, at = piece.first_row; row < piece.rows; ++row, ++at) {
      std::copy_n(piece.RowStart(row), splits[at + 1] - splits[at], ids + splits[at]);
    }
  });
}

void WritePadded(const Piece& piece, Tensor& padded) {
  const int64_t width = padded.shape()[1];
  int64_t* to = padded.mutable_data<int64_t>() + piece.first_row * width;
  for (int64_t row = 0; row < piece.rows; ++row, to += width) {
    const int64_t length = std::min(piece.RowLength(row), width);
    std::fill(std::copy_n(piece.RowStart(row), length, to), to + width, 0);
  }
}

Kernel TextToRaggedIds(const Attributes& attributes) {
  return [vectorizer = Vectorizer(attributes), length = attributes.Int("length")](Inputs in,
                                                                                  Outputs out) {
    ToRagged(vectorizer.Vectorize(in, [](Piece&) {}), in[1].size(), length, out);
  };
}

Kernel TextToPaddedIds(const Attributes& attributes) {
  return [vectorizer = Vectorizer(attributes), length = attributes.Int("length")](Inputs in,
                                                                                  Outputs out) {
    if (length >= 0) {
      out[0] = Tensor::Allocate(DType::kInt64, {in[1].size(), length});
      ReleaseHostFor(out[0].size());
      vectorizer.Vectorize(in, [&](Piece& piece) {
        WritePadded(piece, out[0]);
        piece = {};
      });
      return;
    }
    const std::vector<Piece> pieces = vectorizer.Vectorize(in, [](Piece&) {});
    int64_t width = 0;
    for (const Piece& piece : pieces) {
      for (int64_t row = 0; row < piece.rows; ++row) width = std::max(width, piece.RowLength(row));
    }
    out[0] = Tensor::Allocate(DType::kInt64, {in[1].size(), width});
    ParallelFor(pieces.size(), [&](int64_t number) { WritePadded(pieces[number], out[0]); });
  };
}

const KernelEntry kKernels[] = {
    {"_TextToRaggedIds", TextToRaggedIds},
    {"_TextToPaddedIds", TextToPaddedIds},
};

}  // namespace
}  // namespace tfops
