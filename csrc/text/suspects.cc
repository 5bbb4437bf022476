// Finds the blocks of keys that hold a NUL, a carriage return, a byte-order mark or anything but
// UTF-8. Decoding every key to find out would take a fifth of a vocabulary's loading.
#include "base/cpu.h"
#include "base/host.h"
#include "base/thread_pool.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

bool Continues(uint8_t byte) { return (byte & 0xC0) == 0x80; }

// Judges a byte by itself and the three before it, with no branch, so that a loop gets vectors.
uint8_t IsOdd(uint8_t third, uint8_t second, uint8_t last, uint8_t byte) {
  const bool must_continue = (last >= 0xC0) | (second >= 0xE0) | (third >= 0xF0);
  const bool is_overlong =
      ((byte & 0xFE) == 0xC0) | ((last == 0xE0) & (byte < 0xA0)) | ((last == 0xF0) & (byte < 0x90));
  const bool is_no_character =
      (byte > 0xF4) | ((last == 0xED) & (byte > 0x9F)) | ((last == 0xF4) & (byte > 0x8F));
  const bool is_mark = (second == 0xEF) & (last == 0xBB) & (byte == 0xBF);
  return (must_continue != Continues(byte)) | is_overlong | is_no_character | is_mark |
         (byte == 0) | (byte == '\r');
}

bool IsSuspect(const Strings& keys, int64_t begin, int64_t end) {
  const uint8_t* const text = reinterpret_cast<const uint8_t*>(keys.bytes) + keys.Offset(begin);
  const int64_t size = keys.Offset(end) - keys.Offset(begin);
  const auto at = [=](int64_t i) -> uint8_t { return i >= 0 && i < size ? text[i] : ' '; };
  uint8_t odd = WithBestIsa([=](auto) {
    uint8_t any = 0;
    for (int64_t i = 3; i < size; ++i) any |= IsOdd(text[i - 3], text[i - 2], text[i - 1], text[i]);
    return any;
  });
  for (const int64_t i : {int64_t{0}, int64_t{1}, int64_t{2}, size}) {
    odd |= IsOdd(at(i - 3), at(i - 2), at(i - 1), at(i));
  }
  // A character that runs from one key into the next is whole in neither.
  for (int64_t key = begin; key < end; ++key) {
    odd |= Continues(at(keys.Offset(key) - keys.Offset(begin)));
  }
  return odd;
}

Kernel SuspectBlocks(const Attributes& attributes) {
  return [block = attributes.Int("block")](Inputs in, Outputs out) {
    CheckDType("keys", in[0], DType::kString);
    const int64_t count = in[0].size();
    out[0] = Tensor::Allocate(DType::kBool, {count == 0 ? 0 : (count - 1) / block + 1});
    ReleaseHostFor(count);
    ParallelFor(out[0].size(), [&](int64_t task) {
      const int64_t begin = task * block, end = begin + std::min(block, count - begin);
      out[0].mutable_data<uint8_t>()[task] = IsSuspect(in[0].strings(), begin, end);
    });
  };
}

const KernelEntry kKernels[] = {{"_SuspectBlocks", SuspectBlocks}};

}  // namespace
}  // namespace tfops
