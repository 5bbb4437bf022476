// Convolution of images with a filter of shape [height, width, channels of a group, outputs].
//
// The pixels under the window at one place are copied into one row, a *patch*. A block of patches
// times the filter is then a matrix product, taken while the block is in cache. Groups of one
// channel are too thin for that, and have a loop of their own.
#include <algorithm>
#include <cstring>

#include "arithmetic/short_floats.h"
#include "arrays/strided.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "nn/window.h"
#include "products/product.h"

namespace tfops {
namespace {

// A block of patches has this size, or more if that gives too few rows to repay packing the filter.
constexpr int64_t kBlockBytes = 64 << 10;
constexpr int64_t kFewestBlockRows = 192;
// BLAS gets blocks of this size, since for each one it waits for its threads.
constexpr int64_t kLargestBlockBytes = 8 << 20;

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

void MultiplyPatches(const Loop& blas, const Sweep& sweep, const Tensor& images,
                     const Tensor& filter, Finish finish, Tensor& result) {
  const int64_t size = SizeOf(images.dtype());
  const int64_t depth = filter.shape()[2], outputs = filter.shape()[3];
  const int64_t groups = sweep.channels / depth, group_outputs = outputs / groups;
  const int64_t places = result.size() / outputs, patch = filter.size() / outputs;
  const Layout layout{places, patch, group_outputs, {patch, 1}, {outputs, 1}, outputs};
  const Product whole{layout,         images.dtype(),         images.bytes(),
                      filter.bytes(), result.mutable_bytes(), finish};
  Walk<3> no_batch;
  if (groups == 1 && VisitsEachPixelAlone(sweep.down) && VisitsEachPixelAlone(sweep.across)) {
    return Multiply(blas, whole, no_batch, 1);
  }

  const int64_t patch_bytes = patch * size;
  int64_t block = std::min(std::max(kLargestBlockBytes / patch_bytes, outputs), places);
  if (!whole.UsesBlas())
    block = std::min(block, std::max(kBlockBytes / patch_bytes, kFewestBlockRows));
  // The places that are left over join the others, since a short block would not repay packing.
  block = (places + places / block - 1) / (places / block);
  const int64_t blocks = (places + block - 1) / block;
  const double cycles = groups * whole.Cycles();
  // The pool takes runs of blocks if there are enough. Otherwise it shares each product.
  const int64_t tasks = whole.UsesBlas() ? 1 : TasksFor(cycles);
  const bool shares_blocks = tasks > 1 && blocks >= tasks;
  ReleaseHostForCycles(cycles);
  ParallelRanges(blocks, shares_blocks ? blocks / tasks : blocks, [&](int64_t first, int64_t last) {
    const Buffer patches(block * patch_bytes);
    for (int64_t begin = first * block; begin < std::min(last * block, places); begin += block) {
      Product part = whole;
      part.rows = std::min(block, places - begin);
      part.a = patches.data();
      for (int64_t group = 0; group < groups; ++group) {
        WritePatches(sweep, images.bytes() + group * depth * size, sweep.channels * size,
                     depth * size, begin, begin + part.rows, patches.data());
        const int64_t column = group * group_outputs;
        part.b = whole.b + column * size;
        part.out = whole.out + (begin * outputs + column) * size;
        part.finish = finish.From(column);
        shares_blocks ? MultiplyHere(part) : Multiply(blas, part, no_batch, 1);
      }
    }
  });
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

// The filter's shape has been checked against the images. `in` may have the bias of `finish`.
Tensor Convolve(const Loops& loops, const Window& window, const Tensor& images,
                const Tensor& filter, Finish finish, Inputs in) {
  const Sweep sweep = window.Over(images, filter.shape()[0], filter.shape()[1]);
  const Shape shape = sweep.ResultShape(filter.shape()[3]);
  const bool has_terms = images.size() > 0 && filter.size() > 0;
  Tensor result =
      has_terms ? Tensor::Allocate(images.dtype(), shape) : Zeros(images.dtype(), shape);
  if (has_terms && result.size() > 0) {
    const bool is_depthwise = filter.shape()[2] == 1 && sweep.channels > 1;
    const bool is_done = is_depthwise && WithFloatType(images.dtype(), [&](auto zero) {
                           using T = decltype(zero);
                           ConvolveEachChannel(sweep, images.data<T>(), filter.data<T>(), result);
                         });
    if (!is_done) {
      const bool finishes = in.size() == 2 || in[2].size() == shape.back();
      MultiplyPatches(loops.For(images.dtype()), sweep, images, filter,
                      finishes ? finish : Finish{}, result);
      if (finishes) return result;
    }
  }
  ApplyFinish(finish, in, result);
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
template <FilterRule checked_filter, Code kNotSpatial, bool kIsFused = false>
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
  const bool relu = kIsFused && attributes.Bool("relu");
  return WithShortFloats([window, relu, loops = attributes.loops](Inputs in, Outputs out) {
    const Finish finish = kIsFused ? ReadFinish(in, relu) : Finish{};
    const Tensor& filter = in[1];
    CheckDType("filter", filter, in[0].dtype());
    Window::CheckRank4("filter", filter);
    if (filter.shape()[0] == 0 || filter.shape()[1] == 0) {
      FailArgument("`filter` must have a height and a width, but is ", Describe(filter));
    }
    out[0] = window.WithChannelsLast("input", in[0], [&](const Tensor& images) {
      return Convolve(loops, window, images, checked_filter(filter, images.shape()[3]), finish, in);
    });
  });
}

// Refuses whatever the ops that it stands for might treat otherwise.
Kernel ConvolveInBlocks(const Attributes& attributes) {
  return [plain = Window(attributes, {}), relu = attributes.Bool("relu"), loops = attributes.loops](
             Inputs all, Outputs out) {
    const Inputs in = all.Part(3, all.size());
    const Finish finish = ReadFinish(in, relu);
    const Shape block = ReadIntegers("block_shape", all[0]);
    const Shape paddings = ReadAllIntegers("paddings", all[1]),
                crops = ReadAllIntegers("crops", all[2]);
    const int64_t axes = block.size();
    const Tensor& filter = in[1];
    bool fits = (axes == 1 || axes == 2) && in[0].rank() == axes + 2 && filter.rank() == 4 &&
                filter.size() > 0 && (axes == 2 || filter.shape()[0] == 1) &&
                all[1].shape() == Shape{axes, 2} && all[2].shape() == Shape{axes, 2};
    for (int64_t i = 0; fits && i < 2 * axes; ++i) {
      fits = 0 <= crops[i] && crops[i] <= paddings[i] && paddings[i] <= INT32_MAX;
    }
    Window window = plain;
    window.padding = Window::Padding::kExplicit;
    for (int64_t i = 0; fits && i < axes; ++i) {
      const int64_t padded = paddings[2 * i] + in[0].shape()[i + 1] + paddings[2 * i + 1];
      const int64_t kept = padded - crops[2 * i] - crops[2 * i + 1];
      fits = 0 < block[i] && block[i] <= INT32_MAX && padded % block[i] == 0 && kept > 0 &&
             filter.shape()[i + 2 - axes] - 1 <= (kept - 1) / block[i];
      const bool is_width = i + 1 == axes;
      (is_width ? window.dilations.width : window.dilations.height) = block[i];
      (is_width ? window.left : window.top) = paddings[2 * i] - crops[2 * i];
      (is_width ? window.right : window.bottom) = paddings[2 * i + 1] - crops[2 * i + 1];
    }
    if (!fits) FailArgument("`block_shape`, ", Describe(block), ", is no plain dilation");
    const Tensor images = axes == 2 ? in[0] : in[0].View(in[0].shape().With(1, 1));
    out[0] = Convolve(loops, window, images, GroupedFilter(filter, images.shape()[3]), finish, in);
    if (axes == 1) out[0].Reshape(out[0].shape().Without(1));
  };
}

const KernelEntry kKernels[] = {
    {"Conv2D", Convolution<GroupedFilter, Code::kUnimplemented>},
    {"_Convolve", Convolution<GroupedFilter, Code::kUnimplemented, true>},
    {"_ConvolveInBlocks", ConvolveInBlocks},
    {"DepthwiseConv2dNative", Convolution<DepthwiseFilter, Code::kInvalidArgument>},
};

}  // namespace
}  // namespace tfops
