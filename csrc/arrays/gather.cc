#include "arrays/gather.h"

#include "arrays/assemble.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

constexpr int64_t kRowsAhead = 8;

// `params` is seen as [batches, repeats, limit, width], and `indices` as [batches, picks]. The
// result is [batches, repeats, picks, width].
struct Layout {
  Layout(const Shape& params, const Shape& indices, int64_t axis, int64_t batch_dims) {
    const int64_t rank = indices.size();
    const int64_t shared = batch_dims < 0 ? batch_dims + rank : batch_dims;
    axis = CheckedAxis("axis", axis, params.size());
    if (shared < 0 || shared > std::min(axis, rank)) {
      FailArgument("`batch_dims` is ", batch_dims, ", but may exceed neither `axis`, ", axis,
                   ", nor the rank of `indices`, ", rank);
    }
    if (!std::equal(params.begin(), params.begin() + shared, indices.begin())) {
      FailArgument("`params` of shape ", Describe(params), " and `indices` of shape ",
                   Describe(indices), " differ within `batch_dims`, ", batch_dims);
    }
    repeats = params.Product(shared, axis);
    limit = params[axis];
    picks = indices.Product(shared, rank);
    width = params.Product(axis + 1, params.size());
    rows_shape = params.Part(0, axis);
    rows_shape.Append(indices.begin() + shared, indices.end());
    shape = rows_shape;
    shape.Append(params.begin() + axis + 1, params.end());
  }

  // Calls visit(row of params, a row that comes soon) for the rows [begin, end) of the result.
  template <class Index, class Visit>
  void ForRows(const Index* indices, int64_t begin, int64_t end, Visit visit) const {
    const int64_t count = picks, bound = limit;
    int64_t block = begin == 0 ? 0 : begin / count, pick = begin - block * count;
    for (; begin < end; ++block, pick = 0) {
      const int64_t first = block < repeats ? 0 : block / repeats * count;
      const int64_t last = std::min(count, pick + (end - begin)), base = block * bound;
      begin += last - pick;
      for (; pick < last; ++pick) {
        const int64_t index = indices[first + pick];
        if (TFOPS_UNLIKELY(index < 0 || index >= bound)) {
          FailIndex("indices", first + pick, index, bound);
        }
        visit(base + index,
              base + uint64_t(indices[first + std::min(pick + kRowsAhead, last - 1)]));
      }
    }
  }

  int64_t repeats, limit, picks, width;
  Shape rows_shape, shape;
};

void CheckIndices(const Tensor& indices, int64_t limit) {
  WithIntegers(indices, [&](auto* data) {
    for (int64_t i = 0; i < indices.size(); ++i) {
      if (data[i] < 0 || data[i] >= limit) FailIndex("indices", i, data[i], limit);
    }
  });
}

template <class Writer, class Index>
void WriteRows(Writer& writer, const Tensor& params, const Index* indices, const Layout& layout,
               int64_t begin, int64_t end) {
  const auto from = writer.Open(params);
  const int64_t width = layout.width;
  Writer local = writer;  // In registers, since no store can change it.
  if (width == 1) {
    layout.ForRows(indices, begin, end, [&](int64_t row, uint64_t) { local.One(from, row); });
  } else {
    layout.ForRows(indices, begin, end, [&](int64_t row, [[maybe_unused]] uint64_t ahead) {
      if constexpr (Writer::kIsPlain) {
        // Not checked yet, but a prefetch cannot fault.
        const uintptr_t address = reinterpret_cast<uintptr_t>(from) + ahead * width * sizeof *from;
        Prefetch(reinterpret_cast<const void*>(address));
        Prefetch(reinterpret_cast<const void*>(address + 64));
      }
      local.Run(from, row * width, width);
    });
  }
  writer = local;
}

Kernel GatherV2(const Attributes& attributes) {
  return [batch_dims = attributes.Int("batch_dims")](Inputs in, Outputs out) {
    out[0] = Gather(in[0], in[1], ReadInteger("axis", in[2]), batch_dims);
  };
}

Tensor GatherFirstAxis(const Tensor& params, const Tensor& indices) {
  return Gather(params, indices, 0);
}

// For each row that GatherV2 picks, its number among the rows of `params`. Also their count.
Kernel GatherPlaces(const Attributes& attributes) {
  return [batch_dims = attributes.Int("batch_dims")](Inputs in, Outputs out) {
    const Tensor indices = AsIndices("indices", in[1]);
    const int64_t axis = CheckedAxis("axis", ReadInteger("axis", in[2]), in[0].rank());
    const Layout layout(in[0].shape(), indices.shape(), axis, batch_dims);
    out[0] = Tensor::Allocate(DType::kInt64, layout.rows_shape);
    int64_t* next = out[0].mutable_data<int64_t>();
    WithIntegers(indices, [&](auto* data) {
      layout.ForRows(data, 0, out[0].size(), [&](int64_t row, uint64_t) { *next++ = row; });
    });
    out[1] = Tensor::Scalar(DType::kInt64, in[0].shape().Product(0, axis + 1));
  };
}

const KernelEntry kKernels[] = {
    {"GatherV2", GatherV2},
    {"Gather", Plain<GatherFirstAxis>},
    {"_GatherPlaces", GatherPlaces},
};

}  // namespace

Tensor Gather(const Tensor& params, const Tensor& given, int64_t axis, int64_t batch_dims) {
  const Tensor indices = AsIndices("indices", given);
  const Layout layout(params.shape(), indices.shape(), axis, batch_dims);
  Tensor result = WithIntegers(indices, [&](auto* data) {
    return Assemble(params.dtype(), layout.shape, layout.width,
                    [&](auto& writer, int64_t begin, int64_t end) {
                      WriteRows(writer, params, data, layout, begin, end);
                    });
  });
  if (result.size() == 0) CheckIndices(indices, layout.limit);
  return result;
}

}  // namespace tfops
