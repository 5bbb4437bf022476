// Codes of 2, 4 or 6 bits as one little-endian stream of bits, which is ONNX's order: the first
// code takes the lowest bits of the first byte.
#pragma once

#include <cstdint>

namespace tfops::subbyte {

// Takes the low bits of each byte. Spare bits of the last byte written are zero.
void Pack(int bits, const char* codes, int64_t count, char* packed);

void Unpack(int bits, const char* packed, int64_t count, char* codes);

}  // namespace tfops::subbyte
