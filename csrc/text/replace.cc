// The regexes that need no general engine: a literal, a class of characters, and for a full match a
// sequence of classes. tfops/_ops/strings/simple_patterns.py recognises them. They match as RE2
// does, in malformed text too.
#include <array>
#include <cstring>
#include <vector>

#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "text/marks.h"
#include "text/utf8.h"
#include "text/writing.h"

namespace tfops {
namespace {

// What takes the place of a match: `before`, and if `keeps_match` the match and `after`.
struct Rewrite {
  explicit Rewrite(const Attributes& attributes)
      : before(attributes.Bytes("before")),
        after(attributes.Bytes("after")),
        keeps_match(attributes.Bool("keeps_match")),
        everywhere(attributes.Bool("everywhere")) {}

  // `find(rest)` returns the first match in the rest of a string, or an empty view.
  template <class Find>
  Tensor Apply(const Tensor& input, const Find& find) const {
    return EditEach(input, [&](std::string_view rest, GrowingWriter& out) {
      do {
        const std::string_view match = find(rest);
        if (match.empty()) break;
        const size_t skipped = match.data() - rest.data();
        out.Add(input.strings(), {rest.data(), skipped});
        out.Add(before);
        if (keeps_match) {
          out.Add(input.strings(), match);
          out.Add(after);
        }
        rest.remove_prefix(skipped + match.size());
      } while (everywhere);
      out.Add(rest);
    });
  }

  std::string before, after;
  bool keeps_match, everywhere;
};

class CharacterClass {
 public:
  CharacterClass(const Shape& bounds, bool repeats) : members_(bounds), repeats_(repeats) {
    is_ascii_ = bounds.empty() || bounds.back() <= 0x80;
    has_all_wide_ = !is_ascii_ && bounds.back() > kLastCodePoint && bounds.end()[-2] <= 0x80;
    for (int byte = 0; byte < 0x80; ++byte) {
      if (members_.Has(byte)) first_bytes_.Add(byte);
    }
    for (int byte = 0xc2; !is_ascii_ && byte <= 0xf4; ++byte) first_bytes_.Add(byte);
  }

  bool is_ascii() const { return is_ascii_; }
  bool repeats() const { return repeats_; }
  const ByteSet& first_bytes() const { return first_bytes_; }

  // The length of the match at the start of `text`, or 0.
  size_t MatchAt(std::string_view text) const {
    size_t length = 0;
    while (length < text.size()) {
      const int size = MemberAt(text.substr(length));
      length += size;
      if (size == 0 || !repeats_) break;
    }
    return length;
  }

 private:
  // RE2 takes surrogates as characters. If a class has all that is not ASCII, it also takes
  // overlong forms of three and four bytes, and those past U+10FFFF.
  int MemberAt(std::string_view text) const {
    const uint8_t lead = text[0];
    if (!first_bytes_.Has(lead)) return 0;
    if (lead < 0x80) return 1;
    const size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (size > text.size()) return 0;
    uint32_t point = lead & (0x7f >> size);
    for (size_t i = 1; i < size; ++i) {
      if (!IsContinuation(text[i])) return 0;
      point = point << 6 | (text[i] & 0x3f);
    }
    const bool is_overlong = (size == 3 && point < 0x800) || (size == 4 && point < 0x10000);
    return has_all_wide_ || (!is_overlong && members_.Has(point)) ? size : 0;
  }

  CodePointSet members_;
  ByteSet first_bytes_;
  bool repeats_, is_ascii_, has_all_wide_;
};

Tensor DeleteBytes(const Tensor& input, const ByteSet& unwanted) {
  const std::string_view text = AllBytes(input);
  Marks kept(text, unwanted.Complement());
  if (kept.Count() == static_cast<int64_t>(text.size())) return input;
  Buffer offsets((input.size() + 1) * sizeof(int64_t));
  RankStrings(kept, input, reinterpret_cast<int64_t*>(offsets.data()));
  return Tensor::AdoptStrings(input.shape(), std::move(offsets), kept.Select(text));
}

Tensor ReplaceMembers(const Tensor& input, const CharacterClass& members, const Rewrite& rewrite) {
  const std::string_view all = AllBytes(input);
  const Marks candidates(all, members.first_bytes());
  const auto find = [&](std::string_view rest) -> std::string_view {
    const int64_t begin = rest.data() - all.data(), end = begin + rest.size();
    for (int64_t at = begin; (at = candidates.Next(at, end)) < end; ++at) {
      // A candidate of an ASCII class is a member.
      const size_t length = !members.is_ascii() ? members.MatchAt(rest.substr(at - begin))
                            : members.repeats() ? candidates.NextUnmarked(at, end) - at
                                                : 1;
      if (length > 0) return rest.substr(at - begin, length);
    }
    return {};
  };
  return rewrite.Apply(input, find);
}

Kernel ReplaceClass(const Attributes& attributes) {
  const CharacterClass members(attributes.Ints("members"), attributes.Bool("repeats"));
  const Rewrite rewrite(attributes);
  const bool deletes_bytes =
      members.is_ascii() && rewrite.everywhere && rewrite.before.empty() && !rewrite.keeps_match;
  return [=](Inputs in, Outputs out) {
    CheckDType("input", in[0], DType::kString);
    out[0] = deletes_bytes ? DeleteBytes(in[0], members.first_bytes())
                           : ReplaceMembers(in[0], members, rewrite);
  };
}

Kernel ReplaceLiteral(const Attributes& attributes) {
  return [literal = attributes.Bytes("literal"), rewrite = Rewrite(attributes)](Inputs in,
                                                                                Outputs out) {
    CheckDType("input", in[0], DType::kString);
    const auto find = [&](std::string_view rest) -> std::string_view {
      if (rest.size() < literal.size()) return {};
      const void* found = memmem(rest.data(), rest.size(), literal.data(), literal.size());
      return {static_cast<const char*>(found), found == nullptr ? 0 : literal.size()};
    };
    out[0] = rewrite.Apply(in[0], find);
  };
}

template <class Test>
Tensor TestEach(const Tensor& input, const Test& test) {
  CheckDType("input", input, DType::kString);
  Tensor results = Tensor::Allocate(DType::kBool, input.shape());
  const int64_t grain = RowsPerTask(input.size(), AllBytes(input).size());
  ParallelRanges(input.size(), grain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      results.mutable_data<bool>()[i] = test(input.strings()[i]);
  });
  return results;
}

// Up to 62 steps, each a class that may be optional and may repeat. Every way to match is followed
// at once: bit i of the state says that step i may come next, and the bit after the last that the
// text so far matches.
class ClassSequence {
 public:
  // `members` has, for each step, the number of its bounds and then those.
  explicit ClassSequence(const Attributes& attributes)
      : optional_(attributes.Int("optional")), repeated_(attributes.Int("repeated")) {
    const Shape& members = attributes.Ints("members");
    for (const int64_t* at = members.begin(); at != members.end(); at += *at + 1) {
      const uint64_t bit = uint64_t{1} << steps_.size();
      const CharacterClass& step = steps_.emplace_back(Shape(at + 1, at + 1 + *at), false);
      for (int byte = 0; byte < 0x80; ++byte) {
        if (step.first_bytes().Has(byte)) steps_of_ascii_[byte] |= bit;
      }
    }
  }

  bool Matches(std::string_view text) const {
    uint64_t state = WithSkips(1), last_taken = ~uint64_t{0};
    for (size_t at = 0; at < text.size() && state != 0;) {
      const uint8_t lead = text[at];
      const uint64_t taken =
          lead < 0x80 ? state & steps_of_ascii_[lead] : TakeWide(state, text.substr(at));
      at += lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
      if (taken == last_taken) continue;  // So a run of one step does not wait for its state.
      state = WithSkips(taken << 1 | (taken & repeated_));
      last_taken = taken;
    }
    return state >> steps_.size() & 1;
  }

 private:
  // The carry of the sum runs through each stretch of optional steps.
  uint64_t WithSkips(uint64_t state) const {
    return state | ((optional_ + (state & optional_)) ^ optional_);
  }

  // Those of the steps in `state` that take the first character.
  uint64_t TakeWide(uint64_t state, std::string_view text) const {
    uint64_t taken = 0;
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (state >> i & 1 && steps_[i].MatchAt(text) > 0) taken |= uint64_t{1} << i;
    }
    return taken;
  }

  std::vector<CharacterClass> steps_;
  std::array<uint64_t, 0x80> steps_of_ascii_{};
  uint64_t optional_, repeated_;
};

Kernel MatchSequence(const Attributes& attributes) {
  return [sequence = ClassSequence(attributes)](Inputs in, Outputs out) {
    out[0] = TestEach(in[0], [&](std::string_view text) { return sequence.Matches(text); });
  };
}

Kernel MatchLiteral(const Attributes& attributes) {
  return [literal = attributes.Bytes("literal")](Inputs in, Outputs out) {
    out[0] = TestEach(in[0], [&](std::string_view text) { return text == literal; });
  };
}

const KernelEntry kKernels[] = {
    {"_ReplaceClass", ReplaceClass},
    {"_ReplaceLiteral", ReplaceLiteral},
    {"_MatchSequence", MatchSequence},
    {"_MatchLiteral", MatchLiteral},
};

}  // namespace
}  // namespace tfops
