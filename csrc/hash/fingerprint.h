// FarmHash Fingerprint64. Trained models depend on every bit of it, on every platform.
#pragma once

#include <cstdint>
#include <string_view>

namespace tfops {

uint64_t Fingerprint64(std::string_view text);

}  // namespace tfops
