#include "lookup/key_codec.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <random>

namespace tfops {
namespace {

uint64_t SystemEntropy() {
  std::random_device device;
  return uint64_t{device()} << 32 | device();
}

std::atomic<uint64_t> random_state{SystemEntropy()};
std::atomic<bool> secret_is_fixed{false};
Secret fixed_secret;

// A child must not repeat its parent's secrets: the two may exchange exported keys.
[[maybe_unused]] const int fork_hook =
    pthread_atfork(nullptr, nullptr, [] { random_state = SystemEntropy(); });

uint64_t NextRandom() {  // SplitMix64
  uint64_t bits = random_state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

}  // namespace

Secret NewSecret() {
  if (secret_is_fixed) return fixed_secret;
  return {NextRandom(), NextRandom() | 1, NextRandom() | 1, NextRandom()};
}

void FixSecret(const uint64_t* secret) {
  if (secret != nullptr) std::copy_n(secret, fixed_secret.size(), fixed_secret.begin());
  secret_is_fixed = secret != nullptr;
}

uint64_t StringCodec::HashLong(std::string_view key) const {
  const auto absorb = [&](uint64_t state, const char* block) {
    return MultiplyFold(Load<uint64_t>(block) ^ secret[0], Load<uint64_t>(block + 8) ^ state);
  };
  const char* const last_block = key.data() + key.size() - 16;
  uint64_t state = secret[3];
  for (const char* block = key.data(); block < last_block; block += 16) {
    state = absorb(state, block);
  }
  return absorb(state, last_block);
}

KeyCode<3> StringCodec::LoadLastKey(std::string_view key) {
  KeyCode<3> code{};
  CopyShort(reinterpret_cast<char*>(code.words), key.data(), key.size());
  return code;
}

}  // namespace tfops
