// Fuzzes the kernel of DecodeCSV. It must stay within its memory, give one answer with AVX2 and
// without, and read a lone number as the C library does.
#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "base/cpu.h"
#include "base/error.h"
#include "base/numbers.h"
#include "require.h"
#include "tensors.h"

namespace tfops {
namespace {

template <class Number>
void CheckFloat(std::string text, Number (*read)(const char*, char**)) {
  Number found;
  const bool is_number = ParseNumber(text, found);
  text.erase(text.find_last_not_of(" \t\n\v\f\r") + 1);  // The C library skips those in front.
  char* end;
  const Number wanted = read(text.c_str(), &end);
  REQUIRE(is_number == (!text.empty() && end == text.c_str() + text.size()));
  REQUIRE(!is_number || BytesOf(found) == BytesOf(wanted));
}

Tensor ChooseDefault(FuzzedDataProvider& input) {
  const DType dtype = input.PickValueInArray(
      {DType::kString, DType::kInt32, DType::kInt64, DType::kFloat32, DType::kFloat64});
  const int64_t count = input.ConsumeBool(), zero = 0;
  if (dtype != DType::kString) return Tensor::Borrow(dtype, {count}, &zero).Copy();
  return ExactStrings(std::vector<std::string>(count, "none")).AsVector().Copy();
}

void Fuzz(FuzzedDataProvider input) {
  std::vector<Tensor> inputs(input.ConsumeIntegralInRange(2, 5));
  Shape selected;
  const int64_t step = input.ConsumeIntegralInRange(0, 2);
  for (size_t i = 1; i < inputs.size(); ++i) {
    inputs[i] = ChooseDefault(input);
    if (step > 0) selected.push_back(step * i - 1);
  }
  Attributes attributes;
  attributes.Set("field_delim",
                 std::string(1, input.PickValueInArray({',', '"', '\n', '\0', '\xff'})));
  attributes.Set("use_quote_delim", int64_t{input.ConsumeBool()});
  attributes.Set("na_value", input.ConsumeRandomLengthString(2));
  attributes.Set("select_cols", selected);
  std::vector<std::string> lines(input.ConsumeIntegralInRange(1, 3));
  for (std::string& line : lines) line = input.ConsumeRandomLengthString();
  const ExactStrings exact(lines);
  inputs[0] = exact.AsVector();

  const auto decode = [&](bool with_avx2) -> std::vector<std::vector<std::string>> {
    AllowAvx2(with_avx2);
    try {
      return RunByName("DecodeCSV", attributes, inputs, inputs.size() - 1);
    } catch (const Error& error) {
      REQUIRE(error.code() == Code::kInvalidArgument);
      return {{error.what()}};
    }
  };
  REQUIRE(decode(true) == decode(false));
  CheckFloat(lines[0], std::strtof);
  CheckFloat(lines[0], std::strtod);
}

}  // namespace
}  // namespace tfops

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tfops::Fuzz({data, size});
  return 0;
}
