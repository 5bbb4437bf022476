#include "base/gather.h"

namespace tfops {

Tensor GatherRows(const Tensor& source, const int64_t* rows, int64_t count, const Tensor* filler) {
  Shape shape = source.shape();
  const int64_t width = ElementCount(Shape(shape.begin() + 1, shape.end()));
  shape[0] = count;
  if (source.dtype() == DType::kString) {
    StringsBuilder result;
    result.Reserve(ElementCount(shape), 8 * ElementCount(shape));
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t column = 0; column < width; ++column) {
        if (rows[i] >= 0) {
          result.Append(source.strings()[rows[i] * width + column]);
        } else {
          result.Append(filler != nullptr ? filler->strings()[column] : std::string_view());
        }
      }
    }
    return result.Finish(std::move(shape));
  }

  Tensor result = Tensor::Allocate(source.dtype(), std::move(shape));
  const size_t bytes = width * SizeOf(source.dtype());
  const Pages zeros(bytes);
  const char* const fill = filler != nullptr ? filler->bytes() : zeros.data();
  for (int64_t i = 0; i < count; ++i) {
    CopyShort(result.mutable_bytes() + i * bytes,
              rows[i] >= 0 ? source.bytes() + rows[i] * bytes : fill, bytes);
  }
  return result;
}

}  // namespace tfops
