#include "subbyte/packing.h"

#include "subbyte/lanes.h"

namespace tfops::subbyte {
namespace {

// Calls body(isa, width), with the width as a compile-time constant.
template <class Body>
void WithWidth(int bits, const Body& body) {
  WithBestIsa([&](auto isa) {
    if (bits == 2) return body(isa, std::integral_constant<int, 2>{});
    if (bits == 4) return body(isa, std::integral_constant<int, 4>{});
    return body(isa, std::integral_constant<int, 6>{});
  });
}

}  // namespace

void Pack(int bits, const char* codes, int64_t count, char* packed) {
  WithWidth(bits, [=](auto isa, auto width) {
    constexpr int kBits = decltype(width)::value;
    ForEachGroup<8, kBits>(codes, count, packed,
                           [=](const char* from, char* to) { PackGroup<kBits>(isa, from, to); });
  });
}

void Unpack(int bits, const char* packed, int64_t count, char* codes) {
  WithWidth(bits, [=](auto isa, auto width) {
    constexpr int kBits = decltype(width)::value;
    ForEachGroup<kBits, 8>(packed, count, codes,
                           [=](const char* from, char* to) { UnpackGroup<kBits>(isa, from, to); });
  });
}

}  // namespace tfops::subbyte
