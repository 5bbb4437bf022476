// The lengths of strings, and parts of them.
#include <vector>

#include "arrays/walk.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "text/marks.h"
#include "text/utf8.h"
#include "text/writing.h"

namespace tfops {
namespace {

bool CountsCharacters(const Attributes& attributes) {
  return attributes.Bytes("unit") == "UTF8_CHAR";
}

// The bytes that start a character, as TensorFlow counts them: it does not validate the text.
constexpr ByteSet kFirstBytes = [] {
  ByteSet bytes;
  for (int byte = 0; byte < 256; ++byte) {
    if (byte < 0x80 || byte >= 0xc0) bytes.Add(byte);
  }
  return bytes;
}();

// `before(i)` is the number of units before string i.
template <class Before>
Tensor Lengths(const Shape& shape, const Before& before) {
  Tensor lengths = Tensor::Allocate(DType::kInt32, shape);
  ForPieces(lengths.size(), 1, [&](int64_t begin, int64_t end) {
    int32_t* const to = lengths.mutable_data<int32_t>();
    int64_t all_bits = 0;
    for (int64_t i = begin; i < end; ++i) {
      const int64_t length = before(i + 1) - before(i);
      to[i] = length;
      all_bits |= length;
    }
    if (all_bits > INT32_MAX) FailArgument("`input` has a string whose length is beyond int32");
  });
  return lengths;
}

Kernel StringLength(const Attributes& attributes) {
  return [counts_characters = CountsCharacters(attributes)](Inputs in, Outputs out) {
    const Tensor& input = in[0];
    CheckDType("input", input, DType::kString);
    if (!counts_characters) {
      out[0] = Lengths(input.shape(), [text = input.strings()](auto i) { return text.Offset(i); });
      return;
    }
    Marks starts(AllBytes(input), kFirstBytes);
    starts.Count();
    const Scratch<int64_t> ranks(input.size() + 1);
    RankStrings(starts, input, ranks.data());
    out[0] = Lengths(input.shape(), [&](int64_t i) { return ranks[i]; });
  };
}

Tensor StringStrip(const Tensor& input) {
  CheckDType("input", input, DType::kString);
  return EditEach(input, [&](std::string_view text, GrowingWriter& out) {
    while (!text.empty() && kWhitespace.Has(text.front())) text.remove_prefix(1);
    while (!text.empty() && kWhitespace.Has(text.back())) text.remove_suffix(1);
    out.Add(input.strings(), text);
  });
}

// The four below narrow `text`, and return false if it is too short for that.

bool KeepBytes(std::string_view& text, int64_t pos, int64_t len) {
  const int64_t size = text.size();
  if (pos < -size || pos > size) return false;
  text = text.substr(pos < 0 ? size + pos : pos, len);  // A negative length takes the rest.
  return true;
}

bool DropFirstCharacters(std::string_view& text, int64_t count) {
  size_t at = 0;
  for (; count > 0 && at < text.size(); --count) {
    do ++at;
    while (at < text.size() && IsContinuation(text[at]));
  }
  text.remove_prefix(at);
  return count == 0;
}

bool DropLastCharacters(std::string_view& text, int64_t count) {
  size_t at = text.size();
  for (; count > 0 && at > 0; --count) {
    do --at;
    while (at > 0 && IsContinuation(text[at]));
  }
  text = text.substr(0, at);
  return count == 0;
}

bool KeepCharacters(std::string_view& text, int64_t pos, int64_t len) {
  if (pos >= 0) {
    if (!DropFirstCharacters(text, pos)) return false;
    std::string_view rest = text;
    DropFirstCharacters(rest, len);
    text.remove_suffix(rest.size());
    return true;
  }
  if (len < 0 || pos < -static_cast<int64_t>(text.size())) return false;
  const int64_t taken = std::min(len, -pos);
  if (!DropLastCharacters(text, -pos - taken)) return false;
  std::string_view head = text;
  if (!DropLastCharacters(head, taken)) return false;
  text.remove_prefix(head.size());
  return true;
}

// Where each character starts. Many parts of one string would otherwise each walk along it.
class CharacterStarts {
 public:
  CharacterStarts(const Strings& strings, int64_t count) : firsts_(count + 1) {
    for (int64_t i = 0; i < count; ++i) {
      const std::string_view text = strings[i];
      for (size_t at = 0; at < text.size(); ++at) {
        if (at == 0 || !IsContinuation(text[at])) starts_.push_back(at);
      }
      starts_.push_back(text.size());
      firsts_[i + 1] = starts_.size();
    }
  }

  // As KeepCharacters, for the `text` of that string.
  bool Keep(int64_t string, std::string_view& text, int64_t pos, int64_t len) const {
    const int64_t size = firsts_[string + 1] - firsts_[string] - 1;
    if (pos < -size || pos > size || (pos < 0 && len < 0)) return false;
    const int64_t first = pos < 0 ? size + pos : pos;
    const size_t* const start = &starts_[firsts_[string] + first];
    text = text.substr(*start, start[std::clamp<int64_t>(len, 0, size - first)] - *start);
    return true;
  }

 private:
  std::vector<int64_t> firsts_;
  std::vector<size_t> starts_;
};

// For each element of `shape`, the elements of two tensors that broadcast to it.
Scratch<Walk<2>::Offsets> PairUp(const Shape& shape, const Shape& left, const Shape& right) {
  Scratch<Walk<2>::Offsets> pairs(ElementCount(shape));
  if (pairs.size() == 0) return pairs;
  Walk<2> walk;
  WalkBroadcast<2>(walk, shape, {&left, &right});
  const auto steps = walk.steps();
  ForPieces(pairs.size(), 2, [&](int64_t begin, int64_t end) {
    walk.ForRows(begin, end, [&](int64_t position, const auto& at, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        pairs[position + i] = {at[0] + i * steps[0], at[1] + i * steps[1]};
      }
    });
  });
  return pairs;
}

Tensor Substrings(const Tensor& input, const Tensor& pos, const Tensor& len, bool by_character) {
  CheckDType("input", input, DType::kString);
  if (pos.dtype() != DType::kInt32) CheckDType("pos", pos, DType::kInt64);
  CheckDType("len", len, pos.dtype());
  Shape shape = input.shape();
  if (pos.shape() != len.shape() || !Broadcast(shape, pos.shape())) {
    FailArgument("`pos` and `len` must have one shape, which broadcasts with that of `input`, ",
                 Describe(input.shape()), ", but have ", Describe(pos.shape()), " and ",
                 Describe(len.shape()));
  }
  const int64_t count = ElementCount(shape);
  const bool is_one_range = pos.size() == 1;
  const auto pairs = PairUp(is_one_range ? Shape{0} : shape, input.shape(), pos.shape());
  const auto element = [](const Tensor& integers, int64_t i) {
    return WithIntegers(integers, [i](const auto* data) -> int64_t { return data[i]; });
  };
  // Up to 8 walks along each string cost no more than listing its characters.
  const bool is_listed = by_character && count / 8 > input.size();
  if (is_listed) ReleaseHostFor(AllBytes(input).size());
  const CharacterStarts starts(input.strings(), is_listed ? input.size() : 0);
  Tensor parts = WriteGrowing(count, AllBytes(input).size(), [&](int64_t i, GrowingWriter& out) {
    const auto [string, range] = is_one_range ? Walk<2>::Offsets{i, 0} : pairs[i];
    const int64_t first = element(pos, range), length = element(len, range);
    std::string_view text = input.strings()[string];
    const bool fits = is_listed      ? starts.Keep(string, text, first, length)
                      : by_character ? KeepCharacters(text, first, length)
                                     : KeepBytes(text, first, length);
    if (!fits) {
      FailArgument("`pos` ", first, " with `len` ", length, " is out of range for string ", string,
                   " of `input`, ", Quote(input.strings()[string]));
    }
    out.Add(input.strings(), text);
    out.End();
  });
  parts.Reshape(shape);
  return parts;
}

Kernel Substr(const Attributes& attributes) {
  return [by_character = CountsCharacters(attributes)](Inputs in, Outputs out) {
    out[0] = Substrings(in[0], in[1], in[2], by_character);
  };
}

const KernelEntry kKernels[] = {
    {"StringLength", StringLength},
    {"StringStrip", Plain<StringStrip>},
    {"Substr", Substr},
};

}  // namespace
}  // namespace tfops
