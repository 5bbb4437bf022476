// The kernels that sum up each row of a ragged tensor. They take its values in order, as the
// segment ops do, and so give the same bits.
#include <algorithm>

#include "arithmetic/short_floats.h"
#include "arithmetic/signless.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "ragged/row_work.h"

namespace tfops {
namespace {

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

template <class T, bool kMultiplies>
Tensor Totals(const Tensor& values, const Splits& splits) {
  Tensor totals = AllocateTotals(values, splits);
  FoldRows(values, splits, totals, T(kMultiplies ? 1 : 0), [](Wrapping<T> total, Wrapping<T> x) {
    return static_cast<T>(kMultiplies ? total * x : total + x);
  });
  return totals;
}

template <bool kMultiplies>
Kernel Accumulate(const Attributes&) {
  return WithShortFloats([](Inputs in, Outputs out) {
    const Splits splits = Splits::Covering("row_splits", in[1], CountValues("values", in[0]));
    const auto fold = [&](auto zero) {
      out[0] = Totals<Signless<decltype(zero)>, kMultiplies>(in[0], splits);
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
      ScanRows(in[0], splits, exclusive, reverse, out[0].mutable_data<Signless<decltype(zero)>>());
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
      const T start = FarthestFromWinning<kLargest, T>(given);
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

const KernelEntry kKernels[] = {
    {"_RowSum", Accumulate<false>},     {"_RowProd", Accumulate<true>},
    {"_RowMax", Direct<Extreme<true>>}, {"_RowMin", Direct<Extreme<false>>},
    {"_RowCumsum", RowCumsum},
};

}  // namespace
}  // namespace tfops
