#include "base/dtype.h"

#include <cstdint>
#include <cstring>

namespace tfops {
namespace {

bool IsNan(const DTypeTraits& traits, uint64_t bits) {
  const uint64_t magnitude = bits & traits.magnitude_mask;
  return magnitude > traits.largest_number ||
         (traits.minus_zero_is_nan && magnitude == 0 && bits != 0);
}

}  // namespace

bool ElementsEqual(DType dtype, const void* left, const void* right) {
  const DTypeTraits& traits = TraitsOf(dtype);
  if (traits.magnitude_mask == 0) return std::memcmp(left, right, traits.size) == 0;
  const size_t lane_size = traits.size / traits.lanes;
  for (size_t offset = 0; offset < traits.size; offset += lane_size) {
    uint64_t a = 0;
    uint64_t b = 0;
    std::memcpy(&a, static_cast<const char*>(left) + offset, lane_size);
    std::memcpy(&b, static_cast<const char*>(right) + offset, lane_size);
    if (IsNan(traits, a) || IsNan(traits, b)) return false;
    if (a != b && ((a | b) & traits.magnitude_mask) != 0) return false;
  }
  return true;
}

bool MakeCanonical(DType dtype, void* element) {
  const DTypeTraits& traits = TraitsOf(dtype);
  if (traits.magnitude_mask == 0) return true;
  const size_t lane_size = traits.size / traits.lanes;
  for (size_t offset = 0; offset < traits.size; offset += lane_size) {
    char* const lane = static_cast<char*>(element) + offset;
    uint64_t bits = 0;
    std::memcpy(&bits, lane, lane_size);
    if (IsNan(traits, bits)) return false;
    if ((bits & traits.magnitude_mask) == 0) std::memset(lane, 0, lane_size);
  }
  return true;
}

}  // namespace tfops
