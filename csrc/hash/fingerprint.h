// FarmHash Fingerprint64. Trained models depend on every bit of it, on every platform.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/tensor.h"

namespace tfops {

uint64_t Fingerprint64(std::string_view text);

// Of `count` strings from texts[first]. Several times as quick on words.
void FingerprintEach(const Strings& texts, int64_t first, int64_t count, uint64_t* hashes);

}  // namespace tfops
