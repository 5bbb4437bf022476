// Strings to code points, and back.
#include <numeric>
#include <type_traits>

#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "ragged/splits.h"
#include "text/encodings.h"
#include "text/marks.h"
#include "text/writing.h"

namespace tfops {
namespace {

// What becomes of a malformed character.
struct Policy {
  explicit Policy(const Attributes& attributes)
      : refuses(attributes.Bytes("errors") == "strict"),
        skips(attributes.Bytes("errors") == "ignore"),
        replacement(attributes.Int("replacement_char")) {}

  void Check() const {
    if (replacement < 0 || replacement > kLastCodePoint) {
      FailArgument("`replacement_char` must be a code point, but is ", replacement);
    }
  }

  bool refuses, skips;
  int64_t replacement;
};

// As in ICU, only the letters and digits of an encoding's name count, in either case.
std::string BareName(std::string_view name) {
  std::string bare;
  for (const char byte : name) {
    if (byte >= '0' && byte <= '9') bare += byte;
    if (static_cast<uint8_t>((byte | 0x20) - 'a') < 26) bare += byte | 0x20;
  }
  return bare;
}

// Big-endian, unless a string starts with a byte-order mark, which is then no character of it.
template <template <bool> class Encoding>
struct ByMark {};

class Decoder {
 public:
  explicit Decoder(const Attributes& attributes)
      : policy_(attributes),
        encoding_(attributes.Bytes("input_encoding")),
        name_(BareName(encoding_)),
        lowest_kept_(attributes.Bool("replace_control_characters") ? 0x20 : 0),
        splits_dtype_(attributes.Type("Tsplits")) {}

  void operator()(Inputs in, Outputs out) const {
    policy_.Check();
    CheckDType("input", in[0], DType::kString);
    if (name_ == "utf8") return Decode(Utf8(), in[0], out);
    if (name_ == "utf16be") return Decode(Utf16<true>(), in[0], out);
    if (name_ == "utf16le") return Decode(Utf16<false>(), in[0], out);
    if (name_ == "utf16") return Decode(ByMark<Utf16>(), in[0], out);
    if (name_ == "utf32be") return Decode(Utf32<true>(), in[0], out);
    if (name_ == "utf32le") return Decode(Utf32<false>(), in[0], out);
    if (name_ == "utf32") return Decode(ByMark<Utf32>(), in[0], out);
    if (name_ == "ascii" || name_ == "usascii") return Decode(OneByte<128>(), in[0], out);
    if (name_ == "latin1" || name_ == "iso88591") return Decode(OneByte<256>(), in[0], out);
    FailArgument("`input_encoding` must be UTF-8, UTF-16 or UTF-32 (with -BE, -LE or neither), ",
                 "US-ASCII or ISO-8859-1, but is ", Quote(encoding_));
  }

 private:
  // Counts each string's characters, and then writes them.
  template <class Encoding>
  void Decode(Encoding encoding, const Tensor& input, Outputs out) const {
    const Strings& strings = input.strings();
    const int64_t rows = input.size(), grain = RowsPerTask(rows, 4.0 * AllBytes(input).size());
    const Scratch<int64_t> splits(rows + 1);
    splits[0] = 0;
    ParallelRanges(rows, grain, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        int64_t count = 0;
        Read(encoding, strings[row], INT64_MAX, [&](int32_t, int64_t) { ++count; });
        splits[row + 1] = count;
      }
    });
    std::partial_sum(splits.data(), splits.data() + rows + 1, splits.data());
    out[0] = WriteIntegers("Tsplits", splits_dtype_, {rows + 1}, splits.data());
    out[1] = Tensor::Allocate(DType::kInt32, {splits[rows]});
    const bool with_starts = out.size() > 2;
    if (with_starts) out[2] = Tensor::Allocate(DType::kInt64, {splits[rows]});

    ParallelRanges(rows, grain, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const int64_t count = splits[row + 1] - splits[row];
        int32_t* points = out[1].mutable_data<int32_t>() + splits[row];
        if (!with_starts) {
          Read(encoding, strings[row], count, [&](int32_t point, int64_t) { *points++ = point; });
          continue;
        }
        int64_t* starts = out[2].mutable_data<int64_t>() + splits[row];
        Read(encoding, strings[row], count, [&](int32_t point, int64_t start) {
          *points++ = point;
          *starts++ = start;
        });
      }
    });
  }

  // Calls visit(point, start) for each character after the first `mark` bytes. It stops after
  // `most`, in case that another thread has changed the text since it was counted.
  template <class Encoding, class Visit>
  void Read(Encoding, std::string_view text, int64_t most, Visit visit, int64_t mark = 0) const {
    const int64_t size = text.size();
    for (int64_t at = mark; at < size && most > 0;) {
      if (Encoding::kExtendsAscii && lowest_kept_ == 0 && std::min(size - at, most) >= 8) {
        const uint64_t word = Load<uint64_t>(&text[at]);
        if (IsAscii(word)) {
          for (int i = 0; i < 8; ++i) visit(word >> 8 * i & 0xff, at + i);
          at += 8, most -= 8;
          continue;
        }
      }
      const auto [point, length] = Encoding::Read(&text[at], text.data() + size);
      if (point == kMalformed && policy_.refuses) {
        FailArgument("`input` is not valid ", encoding_, " at byte ", at, " of ", Quote(text));
      }
      if (point >= lowest_kept_ || !policy_.skips) {
        visit(point >= lowest_kept_ ? point : policy_.replacement, at == mark ? 0 : at);
        --most;
      }
      at += length;
    }
  }

  template <template <bool> class Encoding, class Visit>
  void Read(ByMark<Encoding>, std::string_view text, int64_t most, Visit visit) const {
    constexpr int32_t kMark = 0xfeff;
    if (text.empty()) return;
    const Character little = Encoding<false>::Read(text.data(), text.data() + text.size());
    if (little.point == kMark) return Read(Encoding<false>(), text, most, visit, little.size);
    const Character big = Encoding<true>::Read(text.data(), text.data() + text.size());
    Read(Encoding<true>(), text, most, visit, big.point == kMark ? big.size : 0);
  }

  Policy policy_;
  std::string encoding_, name_;
  int32_t lowest_kept_;
  DType splits_dtype_;
};

// String i has the code points from `split(i)` up to `split(i + 1)`.
template <class Encoding, class Split>
Tensor EncodeRows(const Tensor& values, int64_t rows, const Split& split, const Policy& policy) {
  const bool has_no_form = std::is_same_v<Encoding, Utf8> && IsSurrogate(policy.replacement);
  const int32_t replacement = has_no_form ? kReplacementCharacter : policy.replacement;
  const int32_t* const points = values.data<int32_t>();
  return WriteGrowing(rows, 2.0 * values.size(), [&](int64_t row, GrowingWriter& out) {
    char* const begin = out.Room(4 * (split(row + 1) - split(row)));
    char* to = begin;
    for (int64_t i = split(row), end = split(row + 1); i < end; ++i) {
      const int32_t point = points[i];
      if (IsCharacter(point)) {
        to += Encoding::Write(point, to);
      } else if (policy.refuses) {
        FailArgument("`input_values` has ", point, " at position ", i, ", which is no character");
      } else if (!policy.skips) {
        to += Encoding::Write(replacement, to);
      }
    }
    out.Advance(to - begin);
    out.End();
  });
}

// Without row splits, each code point becomes a string.
template <class Encoding>
Tensor Encode(Inputs in, const Policy& policy) {
  policy.Check();
  const Tensor& values = in[0];
  if (values.dtype() != DType::kInt32 || values.rank() != 1) {
    FailArgument("`input_values` must be a vector of int32, but is ", Describe(values));
  }
  if (in.size() == 1) {
    return EncodeRows<Encoding>(values, values.size(), [](int64_t i) { return i; }, policy);
  }
  const Splits splits = Splits::Covering("input_splits", in[1], values.size());
  const auto split = [&](int64_t i) { return splits[i]; };
  return EncodeRows<Encoding>(values, splits.row_count(), split, policy);
}

Kernel UnicodeDecode(const Attributes& attributes) { return Decoder(attributes); }

Kernel UnicodeEncode(const Attributes& attributes) {
  const std::string& name = attributes.Bytes("output_encoding");
  const auto encode = name == "UTF-8"       ? Encode<Utf8>
                      : name == "UTF-16-BE" ? Encode<Utf16<true>>
                                            : Encode<Utf32<true>>;
  return [encode, policy = Policy(attributes)](Inputs in, Outputs out) {
    out[0] = encode(in, policy);
  };
}

const KernelEntry kKernels[] = {
    {"UnicodeDecode", UnicodeDecode},
    {"UnicodeDecodeWithOffsets", UnicodeDecode},
    {"UnicodeEncode", UnicodeEncode},
};

}  // namespace
}  // namespace tfops
