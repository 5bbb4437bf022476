#include "base/error.h"

#include <new>
#include <stdexcept>

namespace tfops {

std::string Quote(std::string_view bytes, size_t longest) {
  constexpr char kHexDigits[] = "0123456789abcdef";
  std::string text = "'";
  for (const char character : bytes.substr(0, longest)) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte == '\\' || byte == '\'') {
      text += {'\\', character};
    } else if (byte == '\t' || byte == '\n' || byte == '\r') {
      text += byte == '\t' ? "\\t" : byte == '\n' ? "\\n" : "\\r";
    } else if (byte < 0x20 || byte == 0x7f) {
      text += {'\\', 'x', kHexDigits[byte >> 4], kHexDigits[byte & 15]};
    } else {
      text += character;
    }
  }
  return text + (bytes.size() > longest ? Concat("'... (", bytes.size(), " bytes)") : "'");
}

void DescribeCurrentException(int* code, std::string* message) {
  const auto describe = [&](Code kind, const char* text) {
    *code = static_cast<int>(kind);
    *message = text;
  };
  try {
    throw;
  } catch (const Error& error) {
    describe(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    describe(Code::kResourceExhausted, "out of memory");
  } catch (const std::length_error&) {
    describe(Code::kResourceExhausted, "out of memory");
  } catch (const std::exception& error) {
    describe(Code::kInternal, error.what());
  }
}

}  // namespace tfops
