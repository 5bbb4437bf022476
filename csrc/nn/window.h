// A window that slides over the height and width of images, for convolution and pooling.
//
// Kernels see images as [batch, height, width, channels]. A *place* is one position of the window,
// and so one pixel of the result. Places are numbered through the whole batch.
#pragma once

#include <cstdint>

#include "arrays/transpose.h"
#include "kernel/kernel.h"

namespace tfops {

// An attribute that has one number for each axis of the images.
struct PerAxis {
  int64_t batch = 1, height = 1, width = 1, channels = 1;

  bool IsSpatial() const { return batch == 1 && channels == 1; }
};

// Reads it in the order of `data_format`. Each number is positive, and fits in int32.
PerAxis ReadPerAxis(const Attributes& attributes, const char* name);

// How the window moves along one axis.
struct Track {
  int64_t length;  // Of the image.
  int64_t taps;    // The pixels in one window.
  int64_t stride, dilation;
  int64_t before;  // The padding ahead of the image.
  int64_t places;
};

// How it moves over one batch of images.
struct Sweep {
  Shape ResultShape(int64_t depth) const { return {batch, down.places, across.places, depth}; }

  // Calls visit(image number, top, left) for the places in [begin, end). A window that starts in
  // the padding has a negative corner.
  template <class Visit>
  void ForPlaces(int64_t begin, int64_t end, Visit visit) const {
    int64_t column = begin % across.places, row = begin / across.places % down.places;
    int64_t image = begin / across.places / down.places;
    for (; begin < end; ++begin) {
      visit(image, row * down.stride - down.before, column * across.stride - across.before);
      if (++column < across.places) continue;
      column = 0;
      if (++row < down.places) continue;
      row = 0;
      ++image;
    }
  }

  int64_t batch, channels;
  Track down, across;
};

// The attributes that all these ops share, checked.
struct Window {
  enum class Padding { kValid, kSame, kExplicit };

  // `explicit_paddings` is that attribute, or empty for an op that lacks it.
  Window(const Attributes& attributes, const Shape& explicit_paddings);

  Sweep Over(const Tensor& images, int64_t height, int64_t width) const;

  // Returns compute(images), and moves the channels last and back again if they come first.
  template <class Compute>
  Tensor WithChannelsLast(const char* argument, const Tensor& images, Compute compute) const {
    CheckRank4(argument, images);
    if (!channels_first) return compute(images);
    return Permuted(compute(Permuted(images, {0, 2, 3, 1})), {0, 3, 1, 2});
  }

  static void CheckRank4(const char* argument, const Tensor& tensor);

  bool channels_first;
  PerAxis strides, dilations;
  Padding padding;
  int64_t top = 0, bottom = 0, left = 0, right = 0;  // Explicit padding.
};

}  // namespace tfops
