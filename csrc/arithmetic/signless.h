// Signed integers are added and multiplied as unsigned ones, which wrap and give the same bits. So
// one compiled loop serves both.
#pragma once

#include <type_traits>

namespace tfops {

template <class T>
using Signless = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                             std::common_type<T>>::type;

}  // namespace tfops
