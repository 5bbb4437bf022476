// The kernels that sum up each row of a ragged tensor. They take its values in order, as the
// segment ops do, and so give the same bits.
#include <algorithm>
#include <limits>
#include <type_traits>

#include "arithmetic/cast.h"
#include "arithmetic/short_floats.h"
#include "arrays/walk.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "ragged/splits.h"

namespace tfops {
namespace {

// Integers are added and multiplied as unsigned ones, which wrap.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

// Calls body(begin, end) for runs of rows that take about the same work, however long the rows
// are. A value costs `per_value` elements, and a row `per_row` more.
template <class Body>
void ForRows(const Splits& splits, int64_t per_value, int64_t per_row, const Body& body) {
  const auto work_before = [&](int64_t row) { return splits[row] * per_value + row * per_row; };
  const auto first_from = [&](int64_t work) {
    const int64_t* const first = splits.data();
    const auto is_before = [&](const int64_t& split) { return work_before(&split - first) < work; };
    return std::partition_point(first, first + splits.row_count(), is_before) - first;
  };
  ForPieces(work_before(splits.row_count()), 1,
            [&](int64_t begin, int64_t end) { body(first_from(begin), first_from(end)); });
}

template <class T, class Combine>
void FoldRows(const Tensor& values, const Splits& splits, Tensor& result, T start,
              Combine combine) {
  const int64_t width = values.shape().Product(1, values.rank());
  const T* const data = values.data<T>();
  T* const totals = result.mutable_data<T>();
  const int64_t* const bounds = splits.data();
  ForRows(splits, width, width, [&](int64_t begin, int64_t end) {
    WithBestIsa([=](auto) {
      for (int64_t row = begin; row < end; ++row) {
        const int64_t first = bounds[row], limit = bounds[row + 1];
        if (width == 1) {
          T total = start;
          for (int64_t i = first; i < limit; ++i) total = combine(total, data[i]);
          totals[row] = total;
          continue;
        }
        T* __restrict const total = totals + row * width;
        std::fill_n(total, width, start);
        for (int64_t i = first; i < limit; ++i) {
          for (int64_t j = 0; j < width; ++j) total[j] = combine(total[j], data[i * width + j]);
        }
      }
    });
  });
}

Tensor AllocateTotals(const Tensor& values, const Splits& splits) {
  return Tensor::Allocate(values.dtype(), values.shape().Without(0).With(0, splits.row_count()));
}

template <bool kMultiplies>
Kernel Accumulate(const Attributes&) {
  return WithShortFloats([](Inputs in, Outputs out) {
    const Splits splits = Splits::Covering("row_splits", in[1], CountValues("values", in[0]));
    const auto fold = [&](auto zero) {
      using T = decltype(zero);
      out[0] = AllocateTotals(in[0], splits);
      FoldRows(in[0], splits, out[0], T(kMultiplies ? 1 : 0), [](Wrapping<T> total, Wrapping<T> x) {
        return static_cast<T>(kMultiplies ? total * x : total + x);
      });
    };
    if (!WithRealType(in[0].dtype(), fold) && !WithComplexType(in[0].dtype(), fold)) {
      FailDType("values", in[0], "numbers");
    }
  });
}

template <class T>
void ScanRows(const Tensor& values, const Splits& splits, bool exclusive, bool reverse, T* sums) {
  if (values.size() == 0) return;
  const int64_t width = values.shape().Product(1, values.rank()), step = reverse ? -width : width;
  const T* const data = values.data<T>();
  ForRows(splits, width, width, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t first = (reverse ? splits[row + 1] - 1 : splits[row]) * width;
      for (int64_t j = 0; j < width; ++j) {
        Wrapping<T> total = 0;
        for (int64_t at = first + j, left = splits.Length(row); left > 0; --left, at += step) {
          const Wrapping<T> before = total;
          total += data[at];
          sums[at] = static_cast<T>(exclusive ? before : total);
        }
      }
    }
  });
}

Kernel RowCumsum(const Attributes& attributes) {
  const bool exclusive = attributes.Bool("exclusive"), reverse = attributes.Bool("reverse");
  return WithShortFloats([=](Inputs in, Outputs out) {
    const Splits splits = Splits::Covering("row_splits", in[1], CountValues("values", in[0]));
    const auto scan = [&](auto zero) {
      out[0] = Tensor::Allocate(in[0].dtype(), in[0].shape());
      ScanRows(in[0], splits, exclusive, reverse, out[0].mutable_data<decltype(zero)>());
    };
    if (!WithRealType(in[0].dtype(), scan) && !WithComplexType(in[0].dtype(), scan)) {
      FailDType("values", in[0], "numbers");
    }
  });
}

// A NaN wins. An empty row gets the finite number that is farthest from winning.
template <bool kLargest>
void Extreme(Inputs in, Outputs out) {
  const DType given = in[0].dtype();
  const Kernel kernel = WithShortFloats([given](Inputs in, Outputs out) {
    const Splits splits = Splits::Covering("row_splits", in[1], CountValues("values", in[0]));
    const bool is_real = WithRealType(in[0].dtype(), [&](auto zero) {
      using T = decltype(zero);
      T start = kLargest ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
      if constexpr (std::is_same_v<T, float>) {
        if (IsShortFloat(given)) start = (kLargest ? -1 : 1) * LargestShortFloat(given);
      }
      out[0] = AllocateTotals(in[0], splits);
      FoldRows(in[0], splits, out[0], start, [](T best, T x) {
        const T better = (kLargest ? x > best : x < best) ? x : best;
        return TFOPS_UNLIKELY(x != x) ? x : better;
      });
    });
    if (!is_real) FailDType("values", in[0], "integers or floats");
  });
  kernel(in, out);
}

template <class Value, class T>
void CountRows(const char* argument, const Splits& splits, const Value* values, const T* weights,
               bool is_binary, int64_t size, T* bins) {
  ForRows(splits, 1, size + 1, [&](int64_t begin, int64_t end) {
    std::fill_n(bins + begin * size, (end - begin) * size, T{0});
    for (int64_t row = begin; row < end; ++row) {
      T* const own = bins + row * size;
      for (int64_t i = splits[row], limit = splits[row + 1]; i < limit; ++i) {
        const int64_t value = values[i];
        if (value < 0) {
          FailArgument("`", argument, "` must not be negative, but element ", i, " is ", value);
        }
        if (value >= size) continue;
        own[value] = is_binary ? 1 : Wrapping<T>(own[value]) + (weights ? weights[i] : 1);
      }
    }
  });
}

// A matrix with the bins of each row. `argument` names the values.
Tensor CountInBins(const char* argument, const Splits& splits, const Tensor& given,
                   const Tensor& bin_count, const Tensor& weights, bool is_binary) {
  const Tensor values = AsIndices(argument, given);
  const int64_t size = ReadScalar("size", bin_count);
  if (size < 0) FailArgument("`size` must not be negative, but is ", size);
  if (weights.size() != 0 && weights.size() != values.size()) {
    FailArgument("`weights` must be empty or like `", argument, "`, ", Describe(values),
                 ", but is ", Describe(weights));
  }
  CheckedBytes(splits.row_count(), size);
  // Adding ones, a float32 would stop at 2^24.
  const bool needs_more_bits = weights.dtype() == DType::kFloat32 && weights.size() == 0 &&
                               values.size() > 1 << 24 && splits.Longest() > 1 << 24;
  const DType dtype = needs_more_bits ? DType::kInt64 : weights.dtype();
  Tensor bins;
  const bool is_real = WithRealType(dtype, [&](auto zero) {
    using T = decltype(zero);
    bins = Tensor::Allocate(dtype, {splits.row_count(), size});
    if (splits.row_count() == 0) return;
    const T* const factors = weights.size() == 0 ? nullptr : weights.data<T>();
    WithIntegers(values, [&](auto* data) {
      CountRows(argument, splits, data, factors, is_binary, size, bins.mutable_data<T>());
    });
  });
  if (!is_real) FailDType("weights", weights, "integers, float32 or float64");
  return Cast(bins, weights.dtype());
}

Kernel RaggedBincount(const Attributes& attributes) {
  return [is_binary = attributes.Bool("binary_output")](Inputs in, Outputs out) {
    const Splits splits = Splits::Covering("splits", in[0], in[1].size());
    out[0] = CountInBins("values", splits, in[1], in[2], in[3], is_binary);
  };
}

Kernel DenseBincount(const Attributes& attributes) {
  return [is_binary = attributes.Bool("binary_output")](Inputs in, Outputs out) {
    const Tensor& input = in[0];
    if (input.rank() > 2) {
      FailArgument("`input` must have a rank of 0 to 2, but is ", Describe(input));
    }
    const Splits splits = input.rank() == 2 ? Splits::Uniform(input.shape()[0], input.shape()[1])
                                            : Splits::Uniform(1, input.size());
    const Tensor weights = is_binary ? in[2].View({0}) : in[2];
    out[0] = CountInBins("input", splits, input, in[1], weights, is_binary);
    if (input.rank() < 2) out[0].Reshape({out[0].size()});
  };
}

Tensor Bincount(const Tensor& values, const Tensor& size, const Tensor& weights) {
  Tensor bins = CountInBins("arr", Splits::Uniform(1, values.size()), values, size, weights, false);
  bins.Reshape({bins.size()});
  return bins;
}

const KernelEntry kKernels[] = {
    {"_RowSum", Accumulate<false>},     {"_RowProd", Accumulate<true>},
    {"_RowMax", Direct<Extreme<true>>}, {"_RowMin", Direct<Extreme<false>>},
    {"_RowCumsum", RowCumsum},          {"RaggedBincount", RaggedBincount},
    {"DenseBincount", DenseBincount},   {"Bincount", Plain<Bincount>},
};

}  // namespace
}  // namespace tfops
