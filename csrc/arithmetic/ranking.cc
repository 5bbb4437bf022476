// The kernels that find elements by their order. Of equal elements the first wins, and NaN loses to
// every number.
#include <type_traits>
#include <vector>

#include "arithmetic/candidate.h"
#include "arithmetic/cast.h"
#include "arithmetic/few_largest.h"
#include "arithmetic/row_folds.h"
#include "arithmetic/short_floats.h"
#include "arrays/walk.h"
#include "kernel/arguments.h"

namespace tfops {
namespace {

// A scan looks closer only at a block of this many elements that holds a better one.
constexpr int64_t kScanBlock = 256;

template <bool kLargest, class T>
bool Beats(T x, T y) {
  return kLargest ? x > y : x < y;
}

template <bool kLargest, class T>
int64_t BestInRow(const T* row, int64_t length) {
  constexpr int64_t kBlock = 4 * kScanBlock;
  T best = kLargest ? Lowest<T>() : Highest<T>();
  int64_t first = 0;
  for (int64_t begin = 0; begin < length; begin += kBlock) {
    const T found = ExtremeOf<kLargest>(row + begin, std::min(kBlock, length - begin));
    if (Beats<kLargest>(found, best)) best = found, first = begin;
  }
  for (; first + kFoldLanes <= length; first += kFoldLanes) {
    int matches = 0;
#pragma GCC unroll 4  // As in FoldInLanes.
    for (int64_t i = 0; i < kFoldLanes; ++i) matches += row[first + i] == best;
    if (matches) break;
  }
  for (int64_t i = first; i < length; ++i) {
    if (row[i] == best) return i;
  }
  return 0;
}

// For `count` neighbouring columns, at most kScanBlock, of rows that are `width` apart. Short rows
// are taken several at a turn, each in lanes of its own.
template <bool kLargest, class T>
void BestInColumns(const T* rows, int64_t length, int64_t width, int64_t count, int64_t* places) {
  const int64_t group = count == width && length > kScanBlock ? kScanBlock / width : 1;
  T best[kScanBlock];
  int64_t turns[kScanBlock];
  std::fill_n(best, group * count, kLargest ? Lowest<T>() : Highest<T>());
  std::fill_n(turns, group * count, 0);
  for (int64_t row = 0; row < length; row += group) {
    const T* const x = rows + row * width;
    for (int64_t i = 0, lanes = std::min(group, length - row) * count; i < lanes; ++i) {
      if (Beats<kLargest>(x[i], best[i])) best[i] = x[i], turns[i] = row;
    }
  }
  std::copy_n(turns, count, places);
  for (int64_t lane = count; lane < group * count; ++lane) {
    const int64_t i = lane % count, place = turns[lane] + lane / count;
    if (Beats<kLargest>(best[lane], best[i]) || (best[lane] == best[i] && place < places[i])) {
      best[i] = best[lane], places[i] = place;
    }
  }
}

template <bool kLargest>
Kernel ArgBest(const Attributes& attributes) {
  return WithShortFloats([dtype = attributes.Type("output_type")](Inputs in, Outputs out) {
    const Tensor& input = in[0];
    const int64_t axis = CheckedAxis("dimension", ReadScalar("dimension", in[1]), input.rank());
    const int64_t length = input.shape()[axis];
    const int64_t width = input.shape().Product(axis + 1, input.rank());
    if (length == 0) FailArgument("`dimension` ", axis, " of ", Describe(input), " is empty");
    CheckPositionType("output_type", dtype, length);
    Tensor places = Tensor::Allocate(DType::kInt64, input.shape().Without(axis));
    int64_t* const place = places.mutable_data<int64_t>();
    const DType compared = input.dtype() == DType::kBool ? DType::kUInt8 : input.dtype();
    const bool is_real = WithRealType(compared, [&](auto zero) {
      const auto* const x = input.data<decltype(zero)>();
      // Counting long columns as short ones keeps a piece of them wider than a cache line.
      const int64_t cost = width == 1 ? length : std::min(length, kTaskElements / kScanBlock);
      ReleaseHostFor(input.size() / 2);
      ForPieces(places.size(), cost, [&](int64_t begin, int64_t end) {
        WithBestIsa([=](auto) {
          for (int64_t at = begin; width == 1 && at < end; ++at) {
            place[at] = BestInRow<kLargest>(x + at * length, length);
          }
          for (int64_t at = begin, count; width > 1 && at < end; at += count) {
            const int64_t column = at % width;
            count = std::min({kScanBlock, width - column, end - at});
            BestInColumns<kLargest>(x + (at - column) * length + column, length, width, count,
                                    place + at);
          }
        });
      });
    });
    if (!is_real) FailDType("input", input, "integers or floats");
    out[0] = Cast(places, dtype);
  });
}

// Collects the elements that beat the k-th best so far, and sorts them out when `room` is full.
template <class T, class Number>
void TopOfRow(const T* row, int64_t length, int64_t k, std::vector<Number>& room, int64_t* places) {
  if constexpr (std::is_same_v<T, float>) {
    if (WithBestIsa([=](auto isa) { return FindFewLargest(isa, row, length, k, places); })) return;
  }
  room.resize(std::min(length, 2 * k + kFoldLanes));
  Number* const found = room.data();
  const int64_t capacity = room.size();
  int64_t count = std::min(length, capacity), next = count;
  for (int64_t i = 0; i < count; ++i) found[i] = Candidate<T>::Of(row[i], i);
  while (next < length) {
    std::nth_element(found, found + k - 1, found + count, std::greater<>());
    const T bar = row[Candidate<T>::Place(found[k - 1])];
    for (count = k; next < length && count + kFoldLanes <= capacity; next += kFoldLanes) {
      const int64_t end = std::min(length, next + kFoldLanes);
      int passing = 0;
      for (int64_t i = next; i < end; ++i) passing += !(row[i] <= bar);
      if (passing == 0) continue;
      for (int64_t i = next; i < end; ++i) {
        if (!(row[i] <= bar)) found[count++] = Candidate<T>::Of(row[i], i);
      }
    }
  }
  if (count > k) std::nth_element(found, found + k, found + count, std::greater<>());
  std::sort(found, found + k, std::greater<>());
  for (int64_t i = 0; i < k; ++i) places[i] = Candidate<T>::Place(found[i]);
}

Kernel TopK(const Attributes& attributes) {
  return WithShortFloats([dtype = attributes.Type("index_type")](Inputs in, Outputs out) {
    const Tensor& input = in[0];
    const int64_t k = ReadScalar("k", in[1]), length = input.rank() ? input.shape().back() : -1;
    if (k < 0 || k > length) {
      FailArgument("`k` is ", k, ", but must be from 0 to the last length of ", Describe(input));
    }
    if (length > UINT32_MAX) FailArgument("`input` has rows of 2**32 or more: ", Describe(input));
    CheckPositionType("index_type", dtype, length);
    const Shape shape = input.shape().Without(input.rank() - 1).With(input.rank() - 1, k);
    Tensor values = Tensor::Allocate(input.dtype(), shape);
    Tensor places = Tensor::Allocate(DType::kInt64, shape);
    const bool is_real = WithRealType(input.dtype(), [&](auto zero) {
      using T = decltype(zero);
      if (values.size() == 0) return;
      ForPieces(values.size() / k, length + 16 * k, [&](int64_t begin, int64_t end) {
        std::vector<typename Candidate<T>::Number> room;
        for (int64_t row = begin; row < end; ++row) {
          const T* const x = input.data<T>() + row * length;
          int64_t* const place = places.mutable_data<int64_t>() + row * k;
          TopOfRow(x, length, k, room, place);
          for (int64_t i = 0; i < k; ++i) values.mutable_data<T>()[row * k + i] = x[place[i]];
        }
      });
    });
    if (!is_real) FailDType("input", input, "integers or floats");
    out[0] = std::move(values);
    out[1] = Cast(places, dtype);
  });
}

// The first place that `is_before` does not hold for, without a branch on the elements.
template <class T, class IsBefore>
int64_t Bisect(const T* row, int64_t length, IsBefore is_before) {
  if (length == 0) return 0;
  int64_t first = 0;
  for (; length > 1; length -= length / 2) {
    first += is_before(row[first + length / 2 - 1]) ? length / 2 : 0;
  }
  return first + is_before(row[first]);
}

template <bool kIsUpper>
Kernel Bound(const Attributes& attributes) {
  return WithShortFloats([dtype = attributes.Type("out_type")](Inputs in, Outputs out) {
    const Tensor &sorted = in[0], &values = in[1];
    if (sorted.rank() != 2 || values.rank() != 2 || sorted.shape()[0] != values.shape()[0]) {
      FailArgument("`sorted_inputs` and `values` must be matrices of one height, but are ",
                   Describe(sorted), " and ", Describe(values));
    }
    CheckDType("values", values, sorted.dtype());
    const int64_t length = sorted.shape()[1], width = values.shape()[1];
    CheckPositionType("out_type", dtype, length + 1);
    Tensor places = Tensor::Allocate(DType::kInt64, values.shape());
    const bool is_real = WithRealType(sorted.dtype(), [&](auto zero) {
      using T = decltype(zero);
      ForPieces(values.size(), 16, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const T value = values.data<T>()[i];
          places.mutable_data<int64_t>()[i] =
              Bisect(sorted.data<T>() + i / width * length, length,
                     [value](T each) { return kIsUpper ? !(value < each) : each < value; });
        }
      });
    });
    if (!is_real) FailDType("sorted_inputs", sorted, "integers or floats");
    out[0] = Cast(places, dtype);
  });
}

const KernelEntry kKernels[] = {
    {"ArgMax", ArgBest<true>},    {"ArgMin", ArgBest<false>},  {"TopKV2", TopK},
    {"LowerBound", Bound<false>}, {"UpperBound", Bound<true>},
};

}  // namespace
}  // namespace tfops
