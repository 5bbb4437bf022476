#pragma once

#include <cstdint>

#include "base/tensor.h"

namespace tfops {

// Puts each row of `rows`, in order, at the row of `target` that its element of `places` names. A
// negative place drops its row, and one of `count` or more is an error that names `argument`.
//
// `target` has `count` rows like those of `rows`, and is the caller's own: it may be written to.
// The shape of `rows` starts with that of `places`, which are int32 or int64.
Tensor OverwriteRows(Tensor target, int64_t count, const Tensor& rows, const Tensor& places,
                     const char* argument);

}  // namespace tfops
