// CRC-32C (Castagnoli), which TensorFlow's record files and checkpoints use.
#pragma once

#include <cstdint>
#include <string_view>

namespace tfops {

// The CRC of whatever had the CRC `before`, followed by these bytes.
uint32_t Crc32c(std::string_view bytes, uint32_t before = 0);

// The form in which TensorFlow's files hold a CRC.
inline uint32_t MaskCrc(uint32_t crc) { return (crc >> 15 | crc << 17) + 0xa282ead8; }

}  // namespace tfops
