#include "arrays/overwrite.h"

#include <numeric>

#include "arrays/assemble.h"
#include "arrays/gather.h"
#include "arrays/join.h"
#include "kernel/arguments.h"

namespace tfops {
namespace {

// Calls put(row, place) for each row that has a place.
template <class Put>
void ForPlaces(const Tensor& places, int64_t count, const char* argument, Put put) {
  WithIntegers(places, [&, size = places.size()](auto* data) {
    for (int64_t row = 0; row < size; ++row) {
      const int64_t place = data[row];
      if (TFOPS_UNLIKELY(place >= count)) FailIndex(argument, row, place, count);
      if (place >= 0) put(row, place);
    }
  });
}

}  // namespace

Tensor OverwriteRows(Tensor target, int64_t count, const Tensor& rows, const Tensor& places,
                     const char* argument) {
  const int64_t width = rows.shape().Product(places.rank(), rows.rank());
  ReleaseHostFor(places.size() + rows.size() / 16);
  if (target.size() == 0) {
    ForPlaces(places, count, argument, [](int64_t, int64_t) {});
    return target;
  }
  if (SizeOf(rows.dtype()) > 0) {
    WithElementBits(rows.dtype(), [&](auto zero) {
      using T = decltype(zero);
      ForPlaces(places, count, argument, [&](int64_t row, int64_t place) {
        ElementWriter<T> writer{target.mutable_data<T>() + place * width};
        width == 1 ? writer.One(rows.data<T>(), row)
                   : writer.Run(rows.data<T>(), row * width, width);
      });
    });
    return target;
  }
  // Strings cannot be changed in place, so the result is picked from the old rows and the new.
  Tensor sources = Tensor::Allocate(DType::kInt64, {count});
  int64_t* const source = sources.mutable_data<int64_t>();
  std::iota(source, source + count, int64_t{0});
  ForPlaces(places, count, argument, [&](int64_t row, int64_t at) { source[at] = count + row; });
  const Tensor old_rows = target.View({count, width}), new_rows = rows.View({places.size(), width});
  const Tensor* const both[] = {&old_rows, &new_rows};
  return Gather(Concatenate({both, 2}, 0), sources, 0).View(target.shape());
}

}  // namespace tfops
