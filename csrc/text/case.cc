// Lower and upper case. tfops/_ops/strings/case.py chooses the kernel, and supplies its tables.
#include "arrays/walk.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "text/marks.h"
#include "text/utf8.h"
#include "text/writing.h"

namespace tfops {
namespace {

// Flips the case of the 26 letters from `first` on.
inline char Flipped(char byte, char first) {
  return byte ^ (static_cast<uint8_t>(byte - first) < 26 ? 0x20 : 0);
}

// The same for 8 bytes of ASCII. Each sum sets the top bit of the bytes from some letter on.
inline uint64_t FlippedWord(uint64_t word, char first) {
  constexpr uint64_t kEach = 0x0101010101010101;
  const uint64_t letters = (word + kEach * (0x80 - first)) & ~(word + kEach * (0x80 - first - 26));
  return word ^ (letters >> 2 & kEach * 0x20);
}

void FlipAll(const char* from, int64_t size, char first, char* to) {
  for (int64_t i = 0; i < size; ++i) to[i] = Flipped(from[i], first);
}

Tensor FlipLetters(const Tensor& input, char first) {
  CheckDType("input", input, DType::kString);
  const std::string_view text = AllBytes(input);
  Buffer bytes(text.size() + StringsBuilder::kPadding);
  Buffer offsets((input.size() + 1) * sizeof(int64_t));
  constexpr int64_t kStep = 8;  // Bytes that cost as much as one element of other kernels.
  ForPieces(text.size() / kStep + 1, 1, [&](int64_t begin, int64_t end) {
    const std::string_view part = text.substr(begin * kStep, (end - begin) * kStep);
    char* const to = bytes.data() + begin * kStep;
    WithBestIsa([&](auto) { FlipAll(part.data(), part.size(), first, to); });
  });
  ForPieces(input.size() + 1, 1, [&](int64_t begin, int64_t end) {
    const Strings strings = input.strings();
    const int64_t shift = strings.Offset(0);
    int64_t* const to = reinterpret_cast<int64_t*>(offsets.data());
    for (int64_t i = begin; i < end; ++i) to[i] = strings.Offset(i) - shift;
  });
  return Tensor::AdoptStrings(input.shape(), std::move(offsets), std::move(bytes));
}

char FirstToFlip(const Attributes& attributes) { return attributes.Bool("upper") ? 'a' : 'A'; }

Kernel AsciiCase(const Attributes& attributes) {
  return [first = FirstToFlip(attributes)](Inputs in, Outputs out) {
    out[0] = FlipLetters(in[0], first);
  };
}

// Unicode's full case mapping, for no language in particular.
class CaseMapping {
 public:
  // `changes` has rows of a code point and the three that it becomes, filled up with zeros.
  explicit CaseMapping(const Attributes& attributes)
      : first_(FirstToFlip(attributes)),
        cased_(attributes.Ints("cased")),
        ignorable_(attributes.Ints("ignorable")) {
    const Shape& changes = attributes.Ints("changes");
    for (const int64_t* row = changes.begin(); row != changes.end(); row += 4) {
      Text& text = texts_.emplace_back();
      for (int i = 1; i < 4 && row[i] != 0; ++i) {
        text.size += WriteUtf8(row[i], text.bytes + text.size);
      }
      numbers_.resize(std::max<size_t>(numbers_.size(), row[0] + 1));
      numbers_[row[0]] = texts_.size();
    }
  }

  void Apply(std::string_view text, GrowingWriter& out) const {
    text = text.substr(0, text.find('\0'));  // TensorFlow reads it as a C string.
    const char* const end = text.data() + text.size();
    // No character grows to more than three times its bytes.
    char* const start = out.Room(3 * text.size() + sizeof(Text));
    char* to = start;
    for (const char* at = text.data(); at < end;) {
      if (end - at >= 8 && IsAscii(Load<uint64_t>(at))) {
        Store(to, FlippedWord(Load<uint64_t>(at), first_));
        at += 8, to += 8;
        continue;
      }
      const auto [point, size] = ReadUtf8(at, end);
      if (point == kMalformed) {
        to += WriteUtf8(kReplacementCharacter, to);
      } else if (point == kCapitalSigma && first_ == 'A' && EndsWord(text, at)) {
        to += WriteUtf8(kFinalSigma, to);
      } else if (static_cast<size_t>(point) < numbers_.size() && numbers_[point] != 0) {
        const Text& changed = texts_[numbers_[point] - 1];
        Store(to, changed);
        to += changed.size;
      } else {
        to += WriteUtf8(point, to);
      }
      at += size;
    }
    out.Advance(to - start);
  }

 private:
  static constexpr int32_t kCapitalSigma = 0x3a3, kFinalSigma = 0x3c2;

  struct Text {
    char bytes[15] = {};
    uint8_t size = 0;
  };

  // Whether a cased letter comes before the sigma and none after, accents and their like aside.
  // Each search stops at the next sigma at the latest, so all of them together take linear time.
  bool EndsWord(std::string_view text, const char* sigma) const {
    const char *const begin = text.data(), *const end = begin + text.size();
    for (const char* at = sigma + 2; at < end;) {
      const auto [point, size] = ReadUtf8(at, end);
      if (cased_.Has(point)) return false;
      if (!ignorable_.Has(point)) break;
      at += size;
    }
    for (const char* at = sigma; at > begin;) {
      const char* const next = at--;
      while (at > begin && next - at < 4 && IsContinuation(*at)) --at;
      const auto [point, size] = ReadUtf8(at, next);
      if (at + size != next) break;
      if (!ignorable_.Has(point)) return cased_.Has(point);
    }
    return false;
  }

  char first_;
  CodePointSet cased_, ignorable_;  // No point is in both.
  std::vector<uint16_t> numbers_;   // By code point: 0, or one more than its place in `texts_`.
  std::vector<Text> texts_;
};

Kernel UnicodeCase(const Attributes& attributes) {
  return [mapping = CaseMapping(attributes)](Inputs in, Outputs out) {
    CheckDType("input", in[0], DType::kString);
    out[0] = EditEach(in[0], [&](auto text, auto& writer) { mapping.Apply(text, writer); });
  };
}

const KernelEntry kKernels[] = {{"_AsciiCase", AsciiCase}, {"_UnicodeCase", UnicodeCase}};

}  // namespace
}  // namespace tfops
