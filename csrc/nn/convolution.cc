// Convolution of images with a filter of shape [height, width, channels of a group, outputs].
//
// The pixels under the window at one place are copied into one row, a *patch*. A block of patches
// times the filter is then a matrix product, which the inner loop of NumPy's `matmul` hands to
// BLAS. Groups of one channel are too thin for that, and have a loop of their own.
#include <algorithm>
#include <cstring>

#include "arithmetic/short_floats.h"
#include "arrays/strided.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "nn/window.h"

namespace tfops {
namespace {

// The size of a block of patches, unless the filter is larger. Blocks are large because for each
// one BLAS repacks the filter and waits for its threads, which on a busy machine takes
// milliseconds.
constexpr int64_t kBlockBytes = 8 << 20;

bool IsInside(int64_t position, const Track& track) {
  return 0 <= position && position < track.length;
}

// Writes the patches of the places in [begin, end). Each pixel gives `depth` bytes, of the `pixel`
// that it has, and `images` points to the first of those.
void WritePatches(const Sweep& sweep, const char* images, int64_t pixel, int64_t depth,
                  int64_t begin, int64_t end, char* out) {
  const Track down = sweep.down, across = sweep.across;
  const bool is_dense = across.dilation == 1 && depth == pixel;
  const int64_t patch_row = across.taps * depth;
  sweep.ForPlaces(begin, end, [&](int64_t image, int64_t top, int64_t left) {
    const bool is_one_run = is_dense && left >= 0 && left + across.taps <= across.length;
    for (int64_t i = 0; i < down.taps; ++i, out += patch_row) {
      const int64_t y = top + i * down.dilation;
      if (!IsInside(y, down)) {
        std::memset(out, 0, patch_row);
        continue;
      }
      const char* const row = images + (image * down.length + y) * across.length * pixel;
      if (is_one_run) {
        std::memcpy(out, row + left * pixel, patch_row);
        continue;
      }
      for (int64_t j = 0; j < across.taps; ++j) {
        const int64_t x = left + j * across.dilation;
        if (IsInside(x, across)) {
          std::memcpy(out + j * depth, row + x * pixel, depth);
        } else {
          std::memset(out + j * depth, 0, depth);
        }
      }
    }
  });
}

bool VisitsEachPixelAlone(const Track& track) {
  return track.taps == 1 && track.stride == 1 && track.places == track.length;
}

void MultiplyPatches(const Loop& matmul, const Sweep& sweep, const Tensor& images,
                     const Tensor& filter, Tensor& result) {
  const int64_t size = SizeOf(images.dtype());
  const int64_t depth = filter.shape()[2], outputs = filter.shape()[3];
  const int64_t groups = sweep.channels / depth, group_outputs = outputs / groups;
  const int64_t places = result.size() / outputs, patch = filter.size() / outputs;
  const int64_t pixel_bytes = sweep.channels * size, patch_bytes = patch * size;
  ReleaseHostFor(std::min<int64_t>(result.size(), 1 << 20) * std::min<int64_t>(patch, 1 << 20) /
                 16);

  const auto multiply = [&](const char* patches, int64_t spacing, int64_t group, int64_t begin,
                            int64_t end) {
    const int64_t column = group * group_outputs * size, row_bytes = outputs * size;
    char* pointers[] = {const_cast<char*>(patches), const_cast<char*>(filter.bytes()) + column,
                        result.mutable_bytes() + begin * row_bytes + column};
    const int64_t counts[] = {1, end - begin, patch, group_outputs};
    // Along the batch, which has one product, and then along the two axes of each array.
    const int64_t steps[] = {0, 0, 0, spacing, size, row_bytes, size, row_bytes, size};
    matmul(pointers, counts, steps);
  };

  if (groups == 1 && VisitsEachPixelAlone(sweep.down) && VisitsEachPixelAlone(sweep.across)) {
    return multiply(images.bytes(), pixel_bytes, 0, 0, places);
  }
  // BLAS has its own threads, so the blocks go in turn.
  const int64_t block = std::min(std::max(kBlockBytes / patch_bytes, outputs), places);
  const Buffer patches(block * patch_bytes);
  for (int64_t begin = 0; begin < places; begin += block) {
    const int64_t end = std::min(begin + block, places);
    for (int64_t group = 0; group < groups; ++group) {
      WritePatches(sweep, images.bytes() + group * depth * size, pixel_bytes, depth * size, begin,
                   end, patches.data());
      multiply(patches.data(), patch_bytes, group, begin, end);
    }
  }
}

// Adds one pixel times its weights. Each channel feeds `fan` outputs.
template <class T>
void AddPixel(const T* __restrict pixel, const T* __restrict weights, int64_t channels, int64_t fan,
              T* __restrict sums) {
  if (fan == 1) {
    for (int64_t c = 0; c < channels; ++c) sums[c] += pixel[c] * weights[c];
    return;
  }
  for (int64_t c = 0; c < channels; ++c) {
    for (int64_t k = c * fan; k < (c + 1) * fan; ++k) sums[k] += pixel[c] * weights[k];
  }
}

template <class T>
void ConvolveEachChannel(const Sweep& sweep, const T* images, const T* filter, Tensor& result) {
  const Track down = sweep.down, across = sweep.across;
  const int64_t channels = sweep.channels, outputs = result.shape()[3], fan = outputs / channels;
  // Padding is multiplied too, since an infinite weight makes NaN of it.
  const Tensor padding = Zeros(result.dtype(), {channels});
  const int64_t work = std::min(down.taps * across.taps * outputs, kTaskElements);
  ForPieces(result.size() / outputs, work, [&](int64_t begin, int64_t end) {
    WithBestIsa([&](auto) {
      T* sums = result.mutable_data<T>() + begin * outputs;
      std::fill_n(sums, (end - begin) * outputs, T{});
      sweep.ForPlaces(begin, end, [&](int64_t image, int64_t top, int64_t left) {
        const T* weights = filter;
        for (int64_t i = 0; i < down.taps; ++i) {
          for (int64_t j = 0; j < across.taps; ++j, weights += outputs) {
            const int64_t y = top + i * down.dilation, x = left + j * across.dilation;
            const T* pixel = padding.data<T>();
            if (IsInside(y, down) && IsInside(x, across)) {
              pixel = images + ((image * down.length + y) * across.length + x) * channels;
            }
            AddPixel(pixel, weights, channels, fan, sums);
          }
        }
        sums += outputs;
      });
    });
  });
}

// The filter's shape has been checked against the images.
Tensor Convolve(const Loops& loops, const Window& window, const Tensor& images,
                const Tensor& filter) {
  const Sweep sweep = window.Over(images, filter.shape()[0], filter.shape()[1]);
  Shape shape = sweep.ResultShape(filter.shape()[3]);
  if (images.size() == 0 || filter.size() == 0) return Zeros(images.dtype(), std::move(shape));
  Tensor result = Tensor::Allocate(images.dtype(), std::move(shape));
  if (result.size() == 0) return result;
  const bool is_depthwise = filter.shape()[2] == 1 && sweep.channels > 1;
  const bool is_done = is_depthwise && WithFloatType(images.dtype(), [&](auto zero) {
                         using T = decltype(zero);
                         ConvolveEachChannel(sweep, images.data<T>(), filter.data<T>(), result);
                       });
  if (!is_done) MultiplyPatches(loops.For(images.dtype()), sweep, images, filter, result);
  return result;
}

// Checks a filter against the number of channels, and returns it in the shape that Convolve takes.
using FilterRule = Tensor (*)(const Tensor& filter, int64_t channels);

Tensor GroupedFilter(const Tensor& filter, int64_t channels) {
  const int64_t depth = filter.shape()[2], outputs = filter.shape()[3];
  if (depth == 0 || channels % depth != 0) {
    FailArgument("`input` has ", channels, " channels, which is no multiple of the ", depth,
                 " that `filter`, ", Describe(filter), ", takes");
  }
  if (channels > 0 && outputs % (channels / depth) != 0) {
    FailArgument("the ", outputs, " outputs of `filter`, ", Describe(filter),
                 ", do not divide among ", channels / depth, " groups of channels");
  }
  return filter;
}

Tensor DepthwiseFilter(const Tensor& filter, int64_t channels) {
  const Shape& shape = filter.shape();
  if (shape[2] != channels) {
    FailArgument("`input` has ", channels, " channels, but `filter`, ", Describe(filter),
                 ", takes ", shape[2]);
  }
  return filter.View({shape[0], shape[1], 1, shape[2] * shape[3]});
}

// TensorFlow's two ops refuse a stride along the batch or the channels with different codes.
template <FilterRule checked_filter, Code kNotSpatial>
Kernel Convolution(const Attributes& attributes) {
  Window window(attributes, attributes.Ints("explicit_paddings"));
  window.dilations = ReadPerAxis(attributes, "dilations");
  if (!window.strides.IsSpatial()) {
    Fail(kNotSpatial, "`strides` must be 1 along the batch and the channels, but is ",
         Describe(attributes.Ints("strides")));
  }
  if (!window.dilations.IsSpatial()) {
    Fail(Code::kUnimplemented, "`dilations` must be 1 along the batch and the channels, but is ",
         Describe(attributes.Ints("dilations")));
  }
  return WithShortFloats([window, loops = attributes.loops](Inputs in, Outputs out) {
    const Tensor& filter = in[1];
    CheckDType("filter", filter, in[0].dtype());
    Window::CheckRank4("filter", filter);
    if (filter.shape()[0] == 0 || filter.shape()[1] == 0) {
      FailArgument("`filter` must have a height and a width, but is ", Describe(filter));
    }
    out[0] = window.WithChannelsLast("input", in[0], [&](const Tensor& images) {
      return Convolve(loops, window, images, checked_filter(filter, images.shape()[3]));
    });
  });
}

const KernelEntry kKernels[] = {
    {"Conv2D", Convolution<GroupedFilter, Code::kUnimplemented>},
    {"DepthwiseConv2dNative", Convolution<DepthwiseFilter, Code::kInvalidArgument>},
};

}  // namespace
}  // namespace tfops
