#include "hash/crc32c.h"

#include "base/bits.h"
#include "base/cpu.h"
#include "base/platform.h"

namespace tfops {
namespace {

constexpr uint32_t kPolynomial = 0x82f63b78;  // With its bits reversed.

// What some zero bytes make of a state. That is linear, so each byte of it has its own table.
class Zeros {
 public:
  explicit constexpr Zeros(int count) {
    for (int bit = 0; bit < 32; ++bit) {
      uint32_t state = uint32_t{1} << bit;
      for (int i = 0; i < 8 * count; ++i) state = state >> 1 ^ (state & 1 ? kPolynomial : 0);
      uint32_t* const table = tables_[bit / 8];
      for (int lead = 1 << bit % 8, rest = 0; rest < lead; ++rest) {
        table[lead + rest] = table[rest] ^ state;
      }
    }
  }

  uint32_t After(uint32_t state) const {
    return tables_[0][state & 255] ^ tables_[1][state >> 8 & 255] ^ tables_[2][state >> 16 & 255] ^
           tables_[3][state >> 24];
  }

 private:
  uint32_t tables_[4][256] = {};
};

constexpr int kLane = 128;
constexpr Zeros kOneZero(1), kFourZeros(4), kEightZeros(8), kLaneOfZeros(kLane);

struct ByTable {
  static uint64_t Byte(uint64_t state, uint8_t byte) { return kOneZero.After(state ^ byte); }
  static uint64_t Word(uint64_t state, uint64_t word) {
    return kEightZeros.After(state ^ word) ^ kFourZeros.After(word >> 32);
  }
};

// In assembly, since the compilers disagree on how one function may use these instructions.
#if defined(__x86_64__)
struct ByInstruction {
  static bool IsThere() { return UsesAvx2(); }  // Which implies SSE 4.2.
  static uint64_t Byte(uint64_t state, uint8_t byte) {
    asm("crc32b %1, %k0" : "+r"(state) : "r"(byte));
    return state;
  }
  static uint64_t Word(uint64_t state, uint64_t word) {
    asm("crc32q %1, %0" : "+r"(state) : "r"(word));
    return state;
  }
};
#elif defined(__aarch64__)
struct ByInstruction {
  static bool IsThere() { return platform::HasArmCrc32(); }
  static uint64_t Byte(uint64_t state, uint8_t byte) {
    asm(".arch_extension crc\n crc32cb %w0, %w0, %w1" : "+r"(state) : "r"(byte));
    return state;
  }
  static uint64_t Word(uint64_t state, uint64_t word) {
    asm(".arch_extension crc\n crc32cx %w0, %w0, %x1" : "+r"(state) : "r"(word));
    return state;
  }
};
#else
struct ByInstruction : ByTable {
  static bool IsThere() { return false; }
};
#endif

template <class Steps>
uint32_t Extend(uint64_t state, const char* at, const char* end) {
  // A step waits three cycles for the one before, so three lanes run side by side.
  for (; end - at >= 3 * kLane; at += 3 * kLane) {
    uint64_t second = 0, third = 0;
    for (int i = 0; i < kLane; i += 8) {
      state = Steps::Word(state, Load<uint64_t>(at + i));
      second = Steps::Word(second, Load<uint64_t>(at + kLane + i));
      third = Steps::Word(third, Load<uint64_t>(at + 2 * kLane + i));
    }
    state = kLaneOfZeros.After(kLaneOfZeros.After(state) ^ second) ^ third;
  }
  for (; end - at >= 8; at += 8) state = Steps::Word(state, Load<uint64_t>(at));
  for (; at != end; ++at) state = Steps::Byte(state, *at);
  return state;
}

}  // namespace

uint32_t Crc32c(std::string_view bytes, uint32_t before) {
  const auto extend = ByInstruction::IsThere() ? Extend<ByInstruction> : Extend<ByTable>;
  return ~extend(~before, bytes.data(), bytes.data() + bytes.size());
}

}  // namespace tfops
