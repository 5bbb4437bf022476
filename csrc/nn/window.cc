#include "nn/window.h"

#include <algorithm>

#include "base/error.h"

namespace tfops {
namespace {

// Below this, no product of a window's numbers overflows.
constexpr int64_t kLargest = INT32_MAX;

bool HasChannelsFirst(const Attributes& attributes) {
  return attributes.Bytes("data_format") == "NCHW";
}

bool AllWithin(const Shape& numbers, int64_t lowest) {
  return std::all_of(numbers.begin(), numbers.end(),
                     [&](int64_t each) { return lowest <= each && each <= kLargest; });
}

Window::Padding ReadPadding(const Attributes& attributes) {
  const std::string& name = attributes.Bytes("padding");
  if (name == "SAME") return Window::Padding::kSame;
  return name == "VALID" ? Window::Padding::kValid : Window::Padding::kExplicit;
}

// Fills in `places`, and for SAME padding `before`.
Track Settled(Track track, Window::Padding padding, int64_t after, const char* axis) {
  if (track.taps > kLargest) {
    FailArgument("the window's ", axis, " is ", track.taps, ", but may be at most ", kLargest);
  }
  const int64_t span = (track.taps - 1) * track.dilation + 1;
  if (padding == Window::Padding::kSame) {
    track.places = (track.length + track.stride - 1) / track.stride;
    const int64_t missing = (track.places - 1) * track.stride + span - track.length;
    track.before = std::max<int64_t>(missing, 0) / 2;
    return track;
  }
  const int64_t padded = track.before + track.length + after;
  // As in TensorFlow this rounds towards zero, so a window that is a little too large has no place.
  track.places = (padded - span + track.stride) / track.stride;
  if (track.places < 0) {
    FailArgument("the window spans a ", axis, " of ", span, ", but the input has only ", padded,
                 " with its padding");
  }
  return track;
}

}  // namespace

PerAxis ReadPerAxis(const Attributes& attributes, const char* name) {
  const Shape& numbers = attributes.Ints(name);
  if (numbers.size() != 4 || !AllWithin(numbers, 1)) {
    FailArgument("`", name, "` must be 4 positive int32 numbers, but is ", Describe(numbers));
  }
  if (HasChannelsFirst(attributes)) return {numbers[0], numbers[2], numbers[3], numbers[1]};
  return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

Window::Window(const Attributes& attributes, const Shape& pairs)
    : channels_first(HasChannelsFirst(attributes)),
      strides(ReadPerAxis(attributes, "strides")),
      padding(ReadPadding(attributes)) {
  if (padding != Padding::kExplicit) {
    if (pairs.empty()) return;
    FailArgument("`explicit_paddings` must be empty unless `padding` is EXPLICIT, but is ",
                 Describe(pairs));
  }
  if (pairs.size() != 8 || !AllWithin(pairs, 0)) {
    FailArgument("`explicit_paddings` must be 8 int32 numbers, none negative, but is ",
                 Describe(pairs));
  }
  const int64_t* const spatial = pairs.begin() + (channels_first ? 4 : 2);
  const int64_t* const of_channels = pairs.begin() + (channels_first ? 2 : 6);
  if (pairs[0] + pairs[1] + of_channels[0] + of_channels[1] != 0) {
    FailArgument("`explicit_paddings` may pad only the height and the width, but is ",
                 Describe(pairs));
  }
  top = spatial[0];
  bottom = spatial[1];
  left = spatial[2];
  right = spatial[3];
}

Sweep Window::Over(const Tensor& images, int64_t height, int64_t width) const {
  const Shape& shape = images.shape();
  const Track down{shape[1], height, strides.height, dilations.height, top, 0};
  const Track across{shape[2], width, strides.width, dilations.width, left, 0};
  return {shape[0], shape[3], Settled(down, padding, bottom, "height"),
          Settled(across, padding, right, "width")};
}

void Window::CheckRank4(const char* argument, const Tensor& tensor) {
  if (tensor.rank() != 4) {
    FailArgument("`", argument, "` must have rank 4, but is ", Describe(tensor));
  }
}

}  // namespace tfops
