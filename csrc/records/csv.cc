// The kernel of DecodeCSV. Each record is one line, quoted as in RFC 4180.
#include <string>
#include <vector>

#include "base/cpu.h"
#include "base/error.h"
#include "base/numbers.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "records/parts.h"

namespace tfops {
namespace {

struct Dialect {
  char delimiter;
  bool has_quotes;
  std::string missing;
  Shape selected;  // Rising positions. None stands for all.
};

// The first of the two bytes or of a line break, or `end`. Wide loads may reach `readable`.
const char* FindStop(Portable, const char* at, const char* end, const char*, char one, char other) {
  while (at != end && *at != one && *at != other && *at != '\n' && *at != '\r') ++at;
  return at;
}

#if TFOPS_HAS_AVX2
TFOPS_AVX2 const char* FindStop(Avx2, const char* at, const char* end, const char* readable,
                                char one, char other) {
  for (; readable - at >= 32; at += 32) {
    const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at));
    const uint32_t stops = _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(one)) |
                                                _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(other)) |
                                                _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n')) |
                                                _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\r')));
    if (stops != 0 || end - at <= 32) return std::min(at + _tzcnt_u32(stops), end);
  }
  return FindStop(Portable{}, at, end, readable, one, other);
}
#endif

// Parses a run of records, on one thread.
class LineParser {
 public:
  LineParser(const Dialect& dialect, const Strings& records, Inputs defaults, Outputs columns)
      : dialect_(dialect),
        records_(records),
        defaults_(defaults),
        columns_(columns),
        builders_(columns.size()) {}

  void Parse(int64_t begin, int64_t end, Tensor* parts) {
    const auto for_each_string_column = [&](auto body) {
      for (size_t i = 0; i < columns_.size(); ++i) {
        if (defaults_[i].dtype() == DType::kString) body(i);
      }
    };
    for_each_string_column([&](size_t i) { ReserveTokens(builders_[i], records_, begin, end); });
    WithBestIsa([&](auto isa) {
      for (row_ = begin; row_ < end; ++row_) ParseLine(isa, records_[row_]);
    });
    for_each_string_column([&](size_t i) { parts[i] = builders_[i].Finish({end - begin}); });
  }

 private:
  template <class Isa>
  void ParseLine(Isa isa, std::string_view line) {
    const char *at = line.data(), *const end = at + line.size();
    const char* const readable = records_.bytes + records_.readable;
    const char delimiter = dialect_.delimiter, quote = dialect_.has_quotes ? '"' : delimiter;
    const int64_t* const selected = dialect_.selected.empty() ? nullptr : dialect_.selected.data();
    size_t column = 0;
    const auto take = [&](std::string_view field) {
      if (selected != nullptr && selected[column] != position_) return;
      if (column < columns_.size()) Store(column, field);
      ++column;
    };

    for (position_ = 0; at != end;) {
      const char* stop = FindStop(isa, at, end, readable, delimiter, quote);
      std::string_view field(at, stop - at);
      if (stop == at && (*at == '\n' || *at == '\r')) {  // TensorFlow skips these before a field.
        ++at;
        continue;
      }
      if (stop == at && dialect_.has_quotes && *at == '"') {
        stop = Unquote(at, end, field);
      } else if (stop != end && *stop != delimiter) {
        FailField(*stop == '"' ? "has a quote, but is not quoted"
                               : "has a line break, but is not quoted");
      }
      take(field);
      if (selected != nullptr && column == columns_.size()) return;
      ++position_;
      at = stop + (stop != end);
    }
    if (!line.empty() && line.back() == delimiter) take({});
    if (column == columns_.size()) return;
    if (selected != nullptr) {
      FailArgument("record ", row_, " has no field ", selected[column], ": ", Quote(line));
    }
    FailArgument("record ", row_, " has ", column, column == 1 ? " field" : " fields",
                 ", but `record_defaults` has ", columns_.size(), ": ", Quote(line));
  }

  // Reads the field that opens with the quote at `at`, and returns where it ends.
  const char* Unquote(const char* at, const char* end, std::string_view& field) {
    unquoted_.clear();
    for (++at;; at += 2) {
      const auto* quote = static_cast<const char*>(std::memchr(at, '"', end - at));
      if (quote == nullptr) FailField("has no closing quote");
      if (quote + 1 == end || quote[1] == dialect_.delimiter) {
        field = unquoted_.empty() ? std::string_view(at, quote - at) : unquoted_.append(at, quote);
        return quote + 1;
      }
      if (quote[1] != '"') FailField("has a quote that neither ends it nor is doubled");
      unquoted_.append(at, quote + 1);
      at = quote;
    }
  }

  void Store(size_t column, std::string_view field) {
    const Tensor& fallback = defaults_[column];
    const bool is_missing = field.empty() || field == dialect_.missing;
    if (is_missing && fallback.size() == 0) FailField("is missing, and has no default");
    const auto store = [&](auto number) {
      if (is_missing) {
        number = *fallback.data<decltype(number)>();
      } else if (!ParseNumber(field, number)) {
        FailNumber(fallback.dtype(), field);
      }
      columns_[column].mutable_data<decltype(number)>()[row_] = number;
    };
    switch (fallback.dtype()) {
      case DType::kString:
        return builders_[column].Append(is_missing ? fallback.strings()[0] : field);
      case DType::kFloat32:
        return store(float{});
      case DType::kFloat64:
        return store(double{});
      case DType::kInt32:
        return store(int32_t{});
      default:
        return store(int64_t{});
    }
  }

  [[noreturn, gnu::cold, gnu::noinline]] void FailField(const char* fault) const {
    FailArgument("field ", position_, " of record ", row_, " ", fault, ": ", Quote(records_[row_]));
  }

  [[noreturn, gnu::cold, gnu::noinline]] void FailNumber(DType dtype,
                                                         std::string_view field) const {
    // It would be invisible in the message.
    const bool has_mark = field.substr(0, 3) == "\xef\xbb\xbf";
    FailArgument("field ", position_, " of record ", row_, " is not a valid ", NameOf(dtype), ": ",
                 Quote(field), has_mark ? ", which starts with a byte order mark" : "");
  }

  const Dialect& dialect_;
  const Strings records_;
  const Inputs defaults_;
  const Outputs columns_;
  std::vector<StringsBuilder> builders_;
  std::string unquoted_;
  int64_t row_ = 0, position_ = 0;
};

void CheckDefault(size_t column, const Tensor& fallback) {
  const DType dtype = fallback.dtype();
  const bool is_number = dtype == DType::kFloat32 || dtype == DType::kFloat64 ||
                         dtype == DType::kInt32 || dtype == DType::kInt64;
  if ((is_number || dtype == DType::kString) && fallback.rank() <= 1 && fallback.size() <= 1)
    return;
  FailArgument("item ", column,
               " of `record_defaults` must be a scalar or a vector of at most one ",
               "float32, float64, int32, int64 or string, but is ", Describe(fallback));
}

void DecodeLines(const Dialect& dialect, const Tensor& records, Inputs defaults, Outputs columns) {
  CheckDType("records", records, DType::kString);
  if (columns.size() == 0) FailArgument("`record_defaults` is empty");
  if (!dialect.selected.empty() && dialect.selected.size() != columns.size()) {
    FailArgument("`select_cols` has ", dialect.selected.size(),
                 " items, but `record_defaults` has ", columns.size());
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    CheckDefault(i, defaults[i]);
    const DType dtype = defaults[i].dtype();
    if (dtype != DType::kString) columns[i] = Tensor::Allocate(dtype, records.shape());
  }
  Parts parts(records, columns.size());
  parts.Fill([&](int64_t begin, int64_t end, Tensor* own) {
    LineParser(dialect, records.strings(), defaults, columns).Parse(begin, end, own);
  });
  parts.ForEachColumn([&](size_t i) {
    if (defaults[i].dtype() != DType::kString) return;
    columns[i] = parts.Join(i);
    columns[i].Reshape(records.shape());
  });
}

Kernel DecodeCSV(const Attributes& attributes) {
  const std::string& delimiter = attributes.Bytes("field_delim");
  if (delimiter.size() != 1) {
    FailArgument("`field_delim` must be one byte, but is ", Quote(delimiter));
  }
  const Dialect dialect{delimiter[0], attributes.Bool("use_quote_delim"),
                        attributes.Bytes("na_value"), attributes.Ints("select_cols")};
  int64_t previous = -1;
  for (const int64_t position : dialect.selected) {
    if (position <= std::exchange(previous, position)) {
      FailArgument("`select_cols` must rise and not be negative, but is ",
                   Describe(dialect.selected));
    }
  }
  return [=](Inputs in, Outputs out) { DecodeLines(dialect, in[0], in.Part(1, in.size()), out); };
}

const KernelEntry kKernels[] = {{"DecodeCSV", DecodeCSV}};

}  // namespace
}  // namespace tfops
