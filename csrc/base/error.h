// Kernels report a fault by throwing Error. One translator in the Cython layer picks the Python
// class from the code, and the dispatcher adds the op's name.
#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace tfops {

// The numbers are TensorFlow's error codes.
enum class Code : int {
  kCancelled = 1,
  kInvalidArgument = 3,
  kNotFound = 5,
  kAlreadyExists = 6,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kOutOfRange = 11,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kDataLoss = 15,
};

class Error : public std::exception {
 public:
  Error(Code code, std::string message) : code_(code), message_(std::move(message)) {}
  Code code() const { return code_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  Code code_;
  std::string message_;
};

// Joins text and integers.
template <class... Parts>
std::string Concat(const Parts&... parts) {
  std::string text;
  const auto append = [&](const auto& part) {
    if constexpr (std::is_integral_v<std::decay_t<decltype(part)>>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(Code code, const Parts&... parts) {
  throw Error(code, Concat(parts...));
}

template <class... Parts>
[[noreturn]] void FailArgument(const Parts&... parts) {
  Fail(Code::kInvalidArgument, parts...);
}

// A user's bytes for a message: quoted, shortened, and with control characters escaped. Bytes
// that are not UTF-8 are escaped when the message is decoded.
std::string Quote(std::string_view bytes, size_t longest = 80);

// Describes the exception being handled. Call it only inside a catch block.
void DescribeCurrentException(int* code, std::string* message);

}  // namespace tfops
