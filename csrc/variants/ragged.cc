// Ragged tensors as variants: whole, or with a variant for each row.
#include <vector>

#include "arrays/join.h"
#include "arrays/strided.h"
#include "kernel/arguments.h"
#include "ragged/splits.h"
#include "variants/variant.h"

namespace tfops {
namespace {

// The splits are int64, run from the outermost in, and have been checked.
struct Ragged final : Variant {
  static constexpr const char* kName = "a ragged tensor";

  int64_t RowCount(size_t level) const {
    return level < splits.size() ? splits[level].size() - 1 : values.shape()[0];
  }

  std::vector<Tensor> splits;
  Tensor values;
};

Ragged ReadRagged(Inputs splits, const Tensor& values) {
  Ragged ragged;
  ragged.values = values.Owned();
  if (SizeOf(values.dtype()) == 0 && values.dtype() != DType::kString) {
    FailDType("rt_dense_values", values, "numbers or strings");
  }
  if (splits.size() > 0 && values.rank() == 0) FailArgument("`rt_dense_values` must have rows");
  ragged.splits.resize(splits.size());
  for (size_t level = splits.size(); level-- > 0;) {
    const Tensor given = AsIndices("rt_nested_splits", splits[level]);
    ragged.splits[level] =
        Splits::Covering("rt_nested_splits", given, ragged.RowCount(level + 1)).tensor();
  }
  return ragged;
}

Ragged RowOf(const Ragged& whole, int64_t index) {
  Ragged row;
  if (whole.splits.empty()) {
    row.values = SliceAxis(whole.values, 0, index, 1);
    row.values.Reshape(whole.values.shape().Without(0));
    return row;
  }
  int64_t begin = index, end = index + 1;
  for (size_t level = 0; level < whole.splits.size(); ++level) {
    const int64_t* const splits = whole.splits[level].data<int64_t>();
    if (level > 0) {
      Tensor& own = row.splits.emplace_back(Tensor::Allocate(DType::kInt64, {end - begin + 1}));
      for (int64_t i = begin; i <= end; ++i) {
        own.mutable_data<int64_t>()[i - begin] = splits[i] - splits[begin];
      }
    }
    begin = splits[begin];
    end = splits[end];
  }
  row.values = SliceAxis(whole.values, 0, begin, end - begin);
  return row;
}

Kernel ToVariant(const Attributes& attributes) {
  return [by_rows = attributes.Bool("batched_input")](Inputs in, Outputs out) {
    Ragged whole = ReadRagged(in.Part(0, in.size() - 1), in.back());
    if (!by_rows) return void(out[0] = Carry(std::move(whole)));
    if (whole.values.rank() == 0) FailArgument("`rt_dense_values` must have rows");
    std::vector<VariantRef> rows(whole.RowCount(0));
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = std::make_shared<Ragged>(RowOf(whole, i));
    out[0] = Tensor::AdoptVariants({whole.RowCount(0)}, std::move(rows));
  };
}

// The splits of the stacked parts, from the outermost in. Each axis of `batch` gives one level.
std::vector<std::vector<int64_t>> StackSplits(const Shape& batch,
                                              const std::vector<const Ragged*>& parts,
                                              size_t part_rank) {
  std::vector<std::vector<int64_t>> levels;
  for (size_t axis = 1; axis < batch.size(); ++axis) {
    auto& splits = levels.emplace_back(batch.Product(0, axis) + 1);
    for (size_t i = 0; i < splits.size(); ++i) splits[i] = i * batch[axis];
  }
  auto& rows = levels.emplace_back(1, 0);
  for (const Ragged* part : parts) rows.push_back(rows.back() + part->RowCount(0));
  for (size_t level = 0; level < part_rank; ++level) {
    auto& splits = levels.emplace_back(1, 0);
    for (const Ragged* part : parts) {
      const int64_t base = splits.back(), *const own = part->splits[level].data<int64_t>();
      for (int64_t i = 1; i < part->splits[level].size(); ++i) splits.push_back(base + own[i]);
    }
  }
  return levels;
}

Kernel FromVariant(const Attributes& attributes) {
  const DType dtype = attributes.Type("Tvalues"), splits_dtype = attributes.Type("Tsplits");
  return [=, given_rank = attributes.Int("input_ragged_rank")](Inputs in, Outputs out) {
    const Tensor& encoded = in[0];
    const int64_t levels = out.size() - 1, part_rank = levels - encoded.rank();
    if (part_rank < 0 || (given_rank != -1 && given_rank != part_rank)) {
      FailArgument("`output_ragged_rank`, ", levels, ", must be `input_ragged_rank`, ", given_rank,
                   ", plus the rank of `encoded_ragged`, ", encoded.rank());
    }
    std::vector<const Ragged*> parts;
    std::vector<const Tensor*> values;
    for (int64_t i = 0; i < encoded.size(); ++i) {
      const Ragged& part = VariantAt<Ragged>("encoded_ragged", encoded, i);
      if (part.values.dtype() != dtype || static_cast<int64_t>(part.splits.size()) != part_rank ||
          (encoded.rank() > 0 && part.values.rank() == 0)) {
        FailArgument("element ", i, " of `encoded_ragged` has ", part.splits.size(),
                     " splits around ", Describe(part.values), ", not ", part_rank,
                     " around rows of ", NameOf(dtype));
      }
      parts.push_back(&part);
      values.push_back(&part.values);
    }
    const auto write_splits = [&](int64_t level, const int64_t* splits, int64_t count) {
      out[level] = WriteIntegers("Tsplits", splits_dtype, {count}, splits);
    };
    if (encoded.rank() == 0) {
      for (int64_t level = 0; level < levels; ++level) {
        write_splits(level, parts[0]->splits[level].data<int64_t>(),
                     parts[0]->splits[level].size());
      }
      return void(out[levels] = parts[0]->values);
    }
    const auto stacked = StackSplits(encoded.shape(), parts, part_rank);
    for (int64_t level = 0; level < levels; ++level) {
      write_splits(level, stacked[level].data(), stacked[level].size());
    }
    out[levels] =
        parts.empty() ? Zeros(dtype, {0}) : Concatenate({values.data(), values.size()}, 0);
  };
}

const KernelEntry kKernels[] = {
    {"RaggedTensorToVariant", ToVariant},
    {"RaggedTensorFromVariant", FromVariant},
};

}  // namespace
}  // namespace tfops
