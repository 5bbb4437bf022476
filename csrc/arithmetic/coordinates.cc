// The kernels whose `indices` hold coordinates in their last axis. Each names one row of a tensor:
// the part that has those coordinates on its first axes.
#include "arithmetic/segments.h"
#include "arithmetic/short_floats.h"
#include "arrays/gather.h"
#include "arrays/overwrite.h"
#include "arrays/strided.h"
#include "kernel/arguments.h"

namespace tfops {
namespace {

struct NamedRows {
  NamedRows(const Shape& shape, const Tensor& given, bool ignores_strays) {
    const int64_t depth = given.rank() > 0 ? given.shape().back() : 0;
    if (given.rank() == 0 || shape.empty() || depth > static_cast<int64_t>(shape.size())) {
      FailArgument("the last axis of `indices`, ", Describe(given),
                   ", must hold coordinates of the shape ", Describe(shape));
    }
    const Tensor indices = AsIndices("indices", given);
    count = shape.Product(0, depth);
    row = shape.Part(depth, shape.size());
    places = Tensor::Allocate(DType::kInt64, indices.shape().Without(indices.rank() - 1));
    together = places.shape();
    together.Append(row);
    WithIntegers(indices, [&](auto* coordinates) {
      ForPieces(places.size(), 2 * depth + 1, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const int64_t place = PlaceOf(coordinates + i * depth, depth, shape.data());
          if (TFOPS_UNLIKELY(place < 0 && !ignores_strays)) {
            Shape stray;
            for (int64_t axis = 0; axis < depth; ++axis)
              stray.push_back(coordinates[i * depth + axis]);
            FailArgument("row ", i, " of `indices` is ", Describe(stray),
                         ", which is outside the shape ", Describe(shape));
          }
          places.mutable_data<int64_t>()[i] = place;
        }
      });
    });
  }

  template <class Index>
  static int64_t PlaceOf(const Index* coordinates, int64_t depth, const int64_t* lengths) {
    int64_t place = 0;
    for (int64_t axis = 0; axis < depth; ++axis) {
      const int64_t coordinate = coordinates[axis];
      if (coordinate < 0 || coordinate >= lengths[axis]) return -1;
      place = place * lengths[axis] + coordinate;
    }
    return place;
  }

  void CheckUpdates(const Tensor& updates, DType dtype) const {
    CheckDType("updates", updates, dtype);
    if (updates.shape() == together) return;
    FailArgument("`updates` must have a row for each of `indices`, in the shape ",
                 Describe(together), ", but is ", Describe(updates));
  }

  int64_t count;  // Of the rows in the whole tensor.
  Tensor places;  // The number of each named row, or -1 for a stray one.
  Shape row, together;
};

bool IgnoresStrays(const Attributes& attributes) {
  return attributes.Bytes("bad_indices_policy") == "IGNORE";
}

// A stray row is zeros.
Tensor GatherKept(const Tensor& rows, const NamedRows& named) {
  const int64_t size = named.places.size();
  const int64_t* const place = named.places.data<int64_t>();
  const int64_t count = std::count_if(place, place + size, [](int64_t each) { return each >= 0; });
  Tensor from = Tensor::Allocate(DType::kInt64, {count}),
         to = Tensor::Allocate(DType::kInt64, {count});
  for (int64_t i = 0, kept = 0; i < size; ++i) {
    if (place[i] < 0) continue;
    from.mutable_data<int64_t>()[kept] = place[i];
    to.mutable_data<int64_t>()[kept++] = i;
  }
  return OverwriteRows(Zeros(rows.dtype(), named.together), size, Gather(rows, from, 0), to,
                       "indices");
}

Kernel GatherNd(const Attributes& attributes) {
  return [ignores = IgnoresStrays(attributes)](Inputs in, Outputs out) {
    const NamedRows named(in[0].shape(), in[1], ignores);
    const Tensor rows = in[0].View(named.row.With(0, named.count));
    out[0] = ignores ? GatherKept(rows, named) : Gather(rows, named.places, 0);
  };
}

Kernel ScatterNd(const Attributes& attributes) {
  // WithShortFloats goes by the first input.
  const Kernel updates_first =
      WithShortFloats([ignores = IgnoresStrays(attributes)](Inputs in, Outputs out) {
        if (in[2].rank() != 1) FailArgument("`shape` must be a vector, but is ", Describe(in[2]));
        const Shape shape = ReadLengths("shape", in[2]);
        ElementCount(shape);  // Refuses lengths whose product would overflow.
        const NamedRows named(shape, in[1], ignores);
        named.CheckUpdates(in[0], in[0].dtype());
        out[0] = SumRows(in[0], named.places, named.count).View(shape);
      });
  return [updates_first](Inputs in, Outputs out) {
    const Tensor* const swapped[] = {&in[1], &in[0], &in[2]};
    updates_first({swapped, 3}, out);
  };
}

Kernel TensorScatterAdd(const Attributes& attributes) {
  return WithShortFloats([ignores = IgnoresStrays(attributes)](Inputs in, Outputs out) {
    const NamedRows named(in[0].shape(), in[1], ignores);
    named.CheckUpdates(in[2], in[0].dtype());
    out[0] = in[0].Copy();
    AddRowsTo(out[0], named.count, in[2], named.places);
  });
}

Kernel TensorScatterUpdate(const Attributes& attributes) {
  return [ignores = IgnoresStrays(attributes)](Inputs in, Outputs out) {
    const NamedRows named(in[0].shape(), in[1], ignores);
    named.CheckUpdates(in[2], in[0].dtype());
    out[0] = OverwriteRows(in[0].Copy(), named.count, in[2], named.places, "indices");
  };
}

const KernelEntry kKernels[] = {
    {"GatherNd", GatherNd},
    {"ScatterNd", ScatterNd},
    {"TensorScatterAdd", TensorScatterAdd},
    {"TensorScatterUpdate", TensorScatterUpdate},
};

}  // namespace
}  // namespace tfops
