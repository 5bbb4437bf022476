// Unpacks Snappy's raw format, in which older versions of TensorFlow compress an index.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tfops {

// Throws DataLoss if `packed` is malformed, or would give more than `longest` bytes.
std::string UnpackSnappy(std::string_view packed, uint64_t longest);

}  // namespace tfops
