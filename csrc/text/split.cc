// Cuts strings into tokens.
#include <cstring>
#include <numeric>

#include "arrays/walk.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "text/marks.h"
#include "text/writing.h"

namespace tfops {
namespace {

constexpr int kBlock = Marks::kBlock;

// Each of the functions that cut returns the tokens, and fills one row split more than there are
// strings.

// The runs of bytes between separators, none of them empty.
Tensor Words(const Tensor& input, const ByteSet& separators, int64_t* splits) {
  const std::string_view text = AllBytes(input);
  const Strings& strings = input.strings();
  Marks kept(text, separators.Complement()), starts(text.size());
  uint64_t previous = 0;
  for (int64_t n = 0, count = kept.block_count(); n < count; ++n) {
    const uint64_t bits = kept.block(n);
    starts.block(n) = bits & ~(bits << 1 | previous >> (kBlock - 1));
    previous = bits;
  }
  ReleaseHostFor(input.size());
  for (int64_t i = 0, first = strings.Offset(0); i < input.size(); ++i) {
    const int64_t at = strings.Offset(i) - first;
    starts.Set(at, kept.Has(at));
  }

  const int64_t count = starts.Count();
  Buffer offsets((count + 1) * sizeof(int64_t));
  int64_t* const offset = reinterpret_cast<int64_t*>(offsets.data());
  offset[count] = kept.Count();
  ForPieces(kept.block_count(), kBlock / 2, [&](int64_t begin, int64_t end) {
    WithBestIsa([&](auto) {
      // Writing a fixed number at a time spares most blocks a mispredicted branch.
      constexpr int kAtOnce = 14;
      const int64_t* const limit = offset + starts.BeforeBlock(end);
      for (int64_t n = begin; n < end; ++n) {
        const uint64_t kept_bits = kept.block(n);
        const int64_t before = kept.BeforeBlock(n);
        int64_t* to = offset + starts.BeforeBlock(n);
        uint64_t bits = starts.block(n);
        const auto write_next = [&] {
          *to++ = before + __builtin_popcountll(kept_bits & ~bits & (bits - 1));
          bits &= bits - 1;
        };
        if (limit - to >= kAtOnce) {
          for (int i = 0; i < kAtOnce; ++i) write_next();
        }
        while (bits != 0) write_next();
      }
    });
  });
  RankStrings(starts, input, splits);
  return Tensor::AdoptStrings({count}, std::move(offsets), kept.Select(text));
}

// What lies between separators, empty or not. An empty string has one field if `empty_has_field`.
Tensor Fields(const Tensor& input, const ByteSet& separators, bool empty_has_field,
              int64_t* splits) {
  const std::string_view text = AllBytes(input);
  const Strings& strings = input.strings();
  const int64_t first = strings.Offset(0), rows = input.size();
  Marks kept(text, separators.Complement());
  kept.Count();
  RankStrings(kept, input, splits);
  for (int64_t i = 0, last_fields = 0; i <= rows; ++i) {
    splits[i] = strings.Offset(i) - first - splits[i] + last_fields;
    last_fields += i < rows && (empty_has_field || !strings[i].empty());
  }

  Buffer offsets((splits[rows] + 1) * sizeof(int64_t));
  ParallelRanges(rows, RowsPerTask(rows, text.size()), [&](int64_t begin, int64_t end) {
    WithBestIsa([&](auto) {
      int64_t* to = reinterpret_cast<int64_t*>(offsets.data()) + splits[begin];
      int64_t at = strings.Offset(begin) - first, dropped = at - kept.Rank(at);
      int64_t n = at / kBlock;
      uint64_t cuts = ~kept.block(n) >> at % kBlock << at % kBlock;
      for (int64_t i = begin; i < end; ++i) {
        if (splits[i] == splits[i + 1]) continue;
        for (int64_t left = splits[i + 1] - splits[i] - 1; left > 0; --left, cuts &= cuts - 1) {
          while (cuts == 0) cuts = ~kept.block(++n);
          *++to = n * kBlock + __builtin_ctzll(cuts) - dropped++;
        }
        *++to = strings.Offset(i + 1) - first - dropped;
      }
    });
  });
  return Tensor::AdoptStrings({splits[rows]}, std::move(offsets), kept.Select(text));
}

Tensor EachByte(const Tensor& input, int64_t* splits) {
  const std::string_view text = AllBytes(input);
  const int64_t count = text.size();
  ReleaseHostFor(count + input.size());
  Buffer offsets(CheckedBytes(count + 1, sizeof(int64_t))), bytes(count + StringsBuilder::kPadding);
  int64_t* const offset = reinterpret_cast<int64_t*>(offsets.data());
  ForPieces(count, 1, [&](int64_t begin, int64_t end) {
    std::iota(offset + begin + 1, offset + end + 1, begin + 1);
    std::copy(text.begin() + begin, text.begin() + end, bytes.data() + begin);
  });
  const Strings& strings = input.strings();
  for (int64_t i = 0; i <= input.size(); ++i) splits[i] = strings.Offset(i) - strings.Offset(0);
  return Tensor::AdoptStrings({count}, std::move(offsets), std::move(bytes));
}

// The first `most` words, and then the rest if there were as many.
Tensor FirstWords(const Tensor& input, int64_t most, int64_t* splits) {
  const std::string_view text = AllBytes(input);
  const Strings& strings = input.strings();
  const Marks spaces(text, kWhitespace);
  const auto write = [&, first = strings.Offset(0)](int64_t i, GrowingWriter& out) {
    const int64_t end = strings.Offset(i + 1) - first;
    int64_t at = spaces.NextUnmarked(strings.Offset(i) - first, end);
    for (int64_t left = most; left > 0; --left) {
      if (at == end) return;
      const int64_t stop = spaces.Next(at, end);
      out.Add(strings, text.substr(at, stop - at));
      out.End();
      at = spaces.NextUnmarked(stop, end);
    }
    out.Add(text.substr(at, end - at));
    out.End();
  };
  return WriteGrowing(input.size(), text.size(), write, splits);
}

// Cuts at a separator of any length, at most `most` times unless that is negative.
Tensor Parts(const Tensor& input, std::string_view separator, int64_t most, int64_t* splits) {
  const auto write = [&](int64_t i, GrowingWriter& out) {
    std::string_view rest = input.strings()[i];
    for (int64_t cuts = 0; cuts != most && rest.size() >= separator.size(); ++cuts) {
      // Unlike string_view::find, memmem takes linear time.
      const void* found = memmem(rest.data(), rest.size(), separator.data(), separator.size());
      if (found == nullptr) break;
      const size_t length = static_cast<const char*>(found) - rest.data();
      out.Add(input.strings(), rest.substr(0, length));
      out.End();
      rest.remove_prefix(length + separator.size());
    }
    out.Add(rest);
    out.End();
  };
  return WriteGrowing(input.size(), AllBytes(input).size(), write, splits);
}

Tensor CutAtText(const Tensor& input, std::string_view separator, int64_t most, int64_t* splits) {
  if (separator.empty() && most < 0) return Words(input, kWhitespace, splits);
  if (separator.empty() && most > 0) return FirstWords(input, most, splits);
  if (separator.size() == 1 && most < 0) return Fields(input, ByteSet(separator), true, splits);
  return Parts(input, separator, most, splits);
}

Tensor CutAtBytes(const Tensor& input, std::string_view bytes, bool skip_empty, int64_t* splits) {
  if (bytes.empty()) return EachByte(input, splits);
  if (skip_empty) return Words(input, ByteSet(bytes), splits);
  return Fields(input, ByteSet(bytes), false, splits);
}

std::string_view ReadSeparator(const char* argument, const Tensor& tensor) {
  if (tensor.dtype() != DType::kString || tensor.rank() != 0) {
    FailArgument("`", argument, "` must be one string, but is ", Describe(tensor));
  }
  return tensor.strings()[0];
}

// Gives the tokens and their row splits, with a row for each string of any shape.
template <class Cut>
void AsRagged(const Tensor& input, Outputs out, const Cut& cut) {
  CheckDType("input", input, DType::kString);
  out[1] = Tensor::Allocate(DType::kInt64, {input.size() + 1});
  out[0] = cut(out[1].mutable_data<int64_t>());
}

// Gives the indices, the values and the shape of a sparse matrix.
template <class Cut>
void AsSparse(const Tensor& input, Outputs out, const Cut& cut) {
  CheckDType("input", input, DType::kString);
  if (input.rank() != 1) FailArgument("`input` must be a vector, but is ", Describe(input));
  const int64_t rows = input.size();
  const Scratch<int64_t> splits(rows + 1);
  out[1] = cut(splits.data());
  out[0] = Tensor::Allocate(DType::kInt64, {splits[rows], 2});
  ParallelRanges(rows, RowsPerTask(rows, 4 * splits[rows]), [&](int64_t begin, int64_t end) {
    int64_t* to = out[0].mutable_data<int64_t>() + 2 * splits[begin];
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t i = 0, length = splits[row + 1] - splits[row]; i < length; ++i) {
        *to++ = row;
        *to++ = i;
      }
    }
  });
  int64_t shape[] = {rows, 0};
  for (int64_t row = 0; row < rows; ++row) {
    shape[1] = std::max(shape[1], splits[row + 1] - splits[row]);
  }
  out[2] = WriteIntegers("shape", DType::kInt64, {2}, shape);
}

Kernel StringSplit(const Attributes& attributes) {
  return [skip_empty = attributes.Bool("skip_empty")](Inputs in, Outputs out) {
    AsSparse(in[0], out, [&](int64_t* splits) {
      return CutAtBytes(in[0], ReadSeparator("delimiter", in[1]), skip_empty, splits);
    });
  };
}

Kernel StringSplitV2(const Attributes& attributes) {
  return [most = attributes.Int("maxsplit")](Inputs in, Outputs out) {
    AsSparse(in[0], out, [&](int64_t* splits) {
      return CutAtText(in[0], ReadSeparator("sep", in[1]), most, splits);
    });
  };
}

Kernel SplitToRows(const Attributes& attributes) {
  return [most = attributes.Int("maxsplit")](Inputs in, Outputs out) {
    AsRagged(in[0], out, [&](int64_t* splits) {
      return CutAtText(in[0], ReadSeparator("sep", in[1]), most, splits);
    });
  };
}

void SplitToBytes(Inputs in, Outputs out) {
  AsRagged(in[0], out, [&](int64_t* splits) { return EachByte(in[0], splits); });
}

const KernelEntry kKernels[] = {
    {"StringSplit", StringSplit},
    {"StringSplitV2", StringSplitV2},
    {"_SplitToRows", SplitToRows},
    {"_SplitToBytes", Direct<SplitToBytes>},
};

}  // namespace
}  // namespace tfops
