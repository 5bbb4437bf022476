// The largest or the mean of the pixels under a window, for each channel. Padding does not count.
#include <algorithm>

#include "arithmetic/short_floats.h"
#include "arrays/walk.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "nn/window.h"

namespace tfops {
namespace {

// As in TensorFlow, it starts from the lowest finite number and passes over NaN.
template <class T>
struct Largest {
  T start;
  static T Add(T largest, T x) { return x > largest ? x : largest; }
  static T Finish(T largest, int64_t) { return largest; }
};

template <class T>
struct Mean {
  T start = 0;
  static T Add(T sum, T x) { return sum + x; }
  static T Finish(T sum, int64_t count) { return sum / static_cast<T>(count); }
};

// The part of a window that lies within its image.
template <class T>
struct Region {
  const T* corner;
  int64_t height, width, row_size, channels;
};

// Folds runs of kLanes channels, which stay in registers, from `channel` on. Returns the next one.
template <int kLanes, class T, class Fold>
int64_t FoldChannels(const Region<T>& region, Fold fold, int64_t channel, T* out) {
  for (; channel + kLanes <= region.channels; channel += kLanes) {
    T lanes[kLanes];
    for (T& lane : lanes) lane = fold.start;
    for (int64_t y = 0; y < region.height; ++y) {
      for (int64_t x = 0; x < region.width; ++x) {
        const T* const pixel = region.corner + y * region.row_size + x * region.channels + channel;
#pragma GCC unroll 4  // Unrolled any further, it is no longer vectorised.
        for (int k = 0; k < kLanes; ++k) lanes[k] = fold.Add(lanes[k], pixel[k]);
      }
    }
    for (int k = 0; k < kLanes; ++k) {
      out[channel + k] = fold.Finish(lanes[k], region.height * region.width);
    }
  }
  return channel;
}

template <class T, class Fold>
Tensor Pool(const Sweep& sweep, const Tensor& images, Fold fold) {
  const Track down = sweep.down, across = sweep.across;
  const int64_t channels = sweep.channels, row_size = across.length * channels;
  Tensor result = Tensor::Allocate(images.dtype(), sweep.ResultShape(channels));
  if (result.size() == 0) return result;
  if (images.size() == 0) FailArgument("`input`, ", Describe(images), ", has no pixels to pool");
  const int64_t pixels = std::min(down.taps, down.length) * std::min(across.taps, across.length);
  const int64_t work = std::min(pixels * channels, kTaskElements);
  ForPieces(result.size() / channels, work, [&](int64_t begin, int64_t end) {
    WithBestIsa([&](auto) {
      T* out = result.mutable_data<T>() + begin * channels;
      sweep.ForPlaces(begin, end, [&](int64_t image, int64_t top, int64_t left) {
        const int64_t y = std::max<int64_t>(top, 0), x = std::max<int64_t>(left, 0);
        const Region<T> region{
            images.data<T>() + (image * down.length + y) * row_size + x * channels,
            std::min(top + down.taps, down.length) - y,
            std::min(left + across.taps, across.length) - x, row_size, channels};
        int64_t channel = FoldChannels<32>(region, fold, 0, out);
        channel = FoldChannels<8>(region, fold, channel, out);
        FoldChannels<1>(region, fold, channel, out);
        out += channels;
      });
    });
  });
  return result;
}

// `dtype` is that of the op's input, which `images` may have been widened from.
Tensor PoolLargest(const Sweep& sweep, const Tensor& images, DType dtype) {
  Tensor result;
  const bool is_real = WithRealType(images.dtype(), [&](auto zero) {
    using T = decltype(zero);
    result = Pool<T>(sweep, images, Largest<T>{FarthestFromWinning<true, T>(dtype)});
  });
  if (!is_real) FailDType("input", images, "real numbers");
  return result;
}

PerAxis ReadWindowSize(const Attributes& attributes, const Window& window) {
  const PerAxis size = ReadPerAxis(attributes, "ksize");
  if (size.batch != 1 || window.strides.batch != 1 || size.channels != window.strides.channels) {
    Fail(Code::kUnimplemented,
         "`ksize` and `strides` must be 1 along the batch and equal along the channels, but are ",
         Describe(attributes.Ints("ksize")), " and ", Describe(attributes.Ints("strides")));
  }
  return size;
}

// Pools runs of `run` channels, by taking each run for an image.
Tensor PoolChannels(const Tensor& images, int64_t run, DType dtype) {
  Shape shape = images.shape();
  if (shape[3] % run != 0) {
    Fail(Code::kUnimplemented, "`ksize` takes ", run, " channels at a time, but `input` has ",
         shape[3]);
  }
  shape[3] /= run;
  const Sweep runs{images.size() / run, 1, {1, 1, 1, 1, 0, 1}, {run, run, 1, 1, 0, 1}};
  return PoolLargest(runs, images, dtype).View(shape);
}

Kernel MaxPool(const Attributes& attributes) {
  const Window window(attributes, attributes.Ints("explicit_paddings"));
  const PerAxis size = ReadWindowSize(attributes, window);
  const bool is_spatial = size.height * size.width > 1 ||
                          window.strides.height * window.strides.width > 1 ||
                          window.padding == Window::Padding::kExplicit;
  if (size.channels > 1 && is_spatial) {
    Fail(Code::kUnimplemented, "`ksize` is ", Describe(attributes.Ints("ksize")),
         ", but pooling of channels allows no window, stride or padding along the other axes");
  }
  if (std::max(window.top, window.bottom) >= size.height ||
      std::max(window.left, window.right) >= size.width) {
    FailArgument("`explicit_paddings`, ", Describe(attributes.Ints("explicit_paddings")),
                 ", must be smaller than `ksize`, ", Describe(attributes.Ints("ksize")));
  }
  return [window, size](Inputs in, Outputs out) {
    const auto run = [&, dtype = in[0].dtype()](Inputs wide, Outputs pooled) {
      pooled[0] = window.WithChannelsLast("input", wide[0], [&](const Tensor& images) {
        if (size.channels > 1) return PoolChannels(images, size.channels, dtype);
        return PoolLargest(window.Over(images, size.height, size.width), images, dtype);
      });
    };
    if (!IsShortFloat(in[0].dtype())) return run(in, out);
    RunThroughFloat32(std::cref(run), in, out);
  };
}

Kernel AvgPool(const Attributes& attributes) {
  const Window window(attributes, {});
  const PerAxis size = ReadWindowSize(attributes, window);
  if (size.channels > 1) {
    Fail(Code::kUnimplemented, "`ksize` must be 1 along the channels, but is ",
         Describe(attributes.Ints("ksize")));
  }
  return WithShortFloats([window, size](Inputs in, Outputs out) {
    out[0] = window.WithChannelsLast("value", in[0], [&](const Tensor& images) {
      const Sweep sweep = window.Over(images, size.height, size.width);
      Tensor result;
      const bool is_float = WithFloatType(images.dtype(), [&](auto zero) {
        result = Pool<decltype(zero)>(sweep, images, Mean<decltype(zero)>{});
      });
      if (!is_float) FailDType("value", images, "floats");
      return result;
    });
  });
}

const KernelEntry kKernels[] = {{"MaxPool", MaxPool}, {"AvgPool", AvgPool}};

}  // namespace
}  // namespace tfops
