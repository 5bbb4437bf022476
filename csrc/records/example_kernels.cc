// The kernels of ParseExample, ParseExampleV2 and ParseSingleExample. They differ only in where
// they get their keys. Each lays the parsed columns out as sparse, dense and ragged tensors.
#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/host.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "records/examples.h"

namespace tfops {
namespace {

using Keys = std::vector<std::string_view>;

// An attribute that is a list of lists comes as the length of each, and then its parts.
std::vector<Shape> ReadLists(const Shape& flat) {
  std::vector<Shape> lists;
  for (const int64_t* at = flat.begin(); at != flat.end(); at += 1 + *at) {
    if (*at < 0 || *at >= flat.end() - at) FailArgument("a shape must have a known rank");
    lists.emplace_back(at + 1, at + 1 + *at);
  }
  return lists;
}

void CheckCount(const char* argument, size_t count, const char* other, size_t other_count) {
  if (count == other_count) return;
  FailArgument("`", argument, "` and `", other, "` must agree in length, but have ", count, " and ",
               other_count);
}

DType CheckedValueType(const char* argument, DType dtype) {
  if (dtype == DType::kFloat32 || dtype == DType::kInt64 || dtype == DType::kString) return dtype;
  FailArgument("`", argument, "` must be float32, int64 or string, but one is ", NameOf(dtype));
}

WantedFeature DenseFeature(std::string_view key, const Shape& shape, const Tensor& fallback) {
  const bool is_sequence = !shape.empty() && shape[0] == -1;
  const WantedFeature feature{key, CheckedValueType("dense_defaults", fallback.dtype()),
                              is_sequence ? WantedFeature::kSequence : WantedFeature::kFixed,
                              shape.Part(is_sequence, shape.size()), &fallback};
  if (std::any_of(feature.shape.begin(), feature.shape.end(), [](int64_t n) { return n <= 0; })) {
    FailArgument("the shape of the feature ", Quote(key), " must have positive lengths, of which ",
                 "only the first may be unknown, but is ", Describe(shape));
  }
  if (is_sequence && fallback.size() != 1) {
    FailArgument("the feature ", Quote(key), " needs one element to pad with, but its default is ",
                 Describe(fallback));
  }
  if (!is_sequence && fallback.size() != 0 && fallback.shape() != shape) {
    FailArgument("the feature ", Quote(key), " has the shape ", Describe(shape),
                 ", but its default is ", Describe(fallback));
  }
  return feature;
}

int64_t LongestRow(const FeatureColumn& column) {
  const int64_t* const splits = column.splits.data<int64_t>();
  int64_t longest = 0;
  for (int64_t i = 1; i < column.splits.size(); ++i) {
    longest = std::max(longest, splits[i] - splits[i - 1]);
  }
  return longest;
}

Tensor SparseIndices(const FeatureColumn& column, bool is_batch) {
  Tensor indices = Tensor::Allocate(DType::kInt64, {column.values.size(), 1 + is_batch});
  int64_t* next = indices.mutable_data<int64_t>();
  const int64_t* const splits = column.splits.data<int64_t>();
  for (int64_t row = 0; row + 1 < column.splits.size(); ++row) {
    for (int64_t i = 0, count = splits[row + 1] - splits[row]; i < count; ++i) {
      if (is_batch) *next++ = row;
      *next++ = i;
    }
  }
  return indices;
}

// `shape` is that of the records.
Tensor Padded(const FeatureColumn& column, const WantedFeature& feature, Shape shape) {
  const int64_t rows = column.splits.size() - 1, longest = LongestRow(column);
  const int64_t* const splits = column.splits.data<int64_t>();
  shape.push_back(longest / ElementCount(feature.shape));
  shape.Append(feature.shape);
  const int64_t size = ElementCount(shape);
  if (size == column.values.size()) return column.values.View(shape);
  ReleaseHostFor(size);
  if (feature.dtype == DType::kString) {
    const Strings values = column.values.strings();
    const std::string_view padding = feature.fallback->strings()[0];
    StringsBuilder builder;
    builder.Reserve(size, values.readable + CheckedBytes(size - splits[rows], padding.size()));
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = splits[row]; i < splits[row] + longest; ++i) {
        builder.Append(i < splits[row + 1] ? values[i] : padding);
      }
    }
    return builder.Finish(shape);
  }
  Tensor padded = Tensor::Allocate(feature.dtype, shape);
  const auto pad = [&](auto* next) {
    using Number = std::remove_pointer_t<decltype(next)>;
    const Number *const values = column.values.data<Number>(),
                        padding = *feature.fallback->data<Number>();
    for (int64_t row = 0; row < rows; ++row, next += longest) {
      std::fill(std::copy(values + splits[row], values + splits[row + 1], next), next + longest,
                padding);
    }
  };
  feature.dtype == DType::kInt64 ? pad(padded.mutable_data<int64_t>())
                                 : pad(padded.mutable_data<float>());
  return padded;
}

Tensor RowSplits(const FeatureColumn& column, DType dtype, bool is_batch) {
  if (is_batch && dtype == DType::kInt64) return column.splits;
  // One record has no rows.
  return WriteIntegers("ragged_split_types", dtype, {is_batch ? column.splits.size() : 0},
                       column.splits.data<int64_t>());
}

// What the attributes say of the features.
class Request {
 public:
  explicit Request(const Attributes& attributes, bool has_ragged = false)
      : sparse_types_(attributes.Ints("sparse_types")),
        dense_shapes_(ReadLists(attributes.Ints("dense_shapes"))) {
    if (!has_ragged) return;
    ragged_types_ = attributes.Ints("ragged_value_types");
    split_types_ = attributes.Ints("ragged_split_types");
    CheckCount("ragged_value_types", ragged_types_.size(), "ragged_split_types",
               split_types_.size());
  }

  size_t sparse_count() const { return sparse_types_.size(); }
  size_t dense_count() const { return dense_shapes_.size(); }
  size_t ragged_count() const { return ragged_types_.size(); }

  // `keys` has the sparse ones, then the dense ones, then the ragged ones.
  void Parse(const Tensor& records, const Tensor& names, const Keys& keys, Inputs defaults,
             Outputs out) const {
    CheckDType("serialized", records, DType::kString);
    CheckDType("names", names, DType::kString);
    if (names.size() > 0 && names.shape() != records.shape()) {
      FailArgument("`names` must be empty or have the shape of `serialized`, ",
                   Describe(records.shape()), ", but has ", Describe(names.shape()));
    }
    CheckCount("dense_defaults", defaults.size(), "dense_shapes", dense_count());
    const std::vector<WantedFeature> features = Features(keys, defaults);
    std::vector<FeatureColumn> columns = ParseExamples(records, names, features);

    const bool is_batch = records.rank() > 0;
    const size_t sparse = sparse_count(), dense = dense_count(), ragged = ragged_count();
    for (size_t i = 0; i < sparse; ++i) {
      const Shape shape = records.shape().With(records.rank(), LongestRow(columns[i]));
      out[i] = SparseIndices(columns[i], is_batch);
      out[sparse + i] = std::move(columns[i].values);
      out[2 * sparse + i] = WriteIntegers("", DType::kInt64, {1 + is_batch}, shape.data());
    }
    for (size_t i = sparse; i < sparse + dense; ++i) {
      Shape shape = records.shape();
      if (features[i].form == WantedFeature::kSequence) {
        out[2 * sparse + i] = Padded(columns[i], features[i], shape);
      } else {
        shape.Append(features[i].shape);
        out[2 * sparse + i] = columns[i].values.View(shape);
      }
    }
    for (size_t i = sparse + dense; i < columns.size(); ++i) {
      const auto dtype = static_cast<DType>(split_types_[i - sparse - dense]);
      out[2 * sparse + ragged + i] = RowSplits(columns[i], dtype, is_batch);
      out[2 * sparse + i] = std::move(columns[i].values);
    }
  }

 private:
  std::vector<WantedFeature> Features(const Keys& keys, Inputs defaults) const {
    std::vector<WantedFeature> features;
    features.reserve(keys.size());
    const auto add_lists = [&](const char* argument, const Shape& types) {
      for (const int64_t type : types) {
        const DType dtype = CheckedValueType(argument, static_cast<DType>(type));
        features.push_back({keys[features.size()], dtype, WantedFeature::kList, {}, nullptr});
      }
    };
    add_lists("sparse_types", sparse_types_);
    for (size_t i = 0; i < dense_count(); ++i) {
      features.push_back(DenseFeature(keys[features.size()], dense_shapes_[i], defaults[i]));
    }
    add_lists("ragged_value_types", ragged_types_);
    return features;
  }

  Shape sparse_types_;
  std::vector<Shape> dense_shapes_;
  Shape ragged_types_, split_types_;
};

void AppendKeys(Keys& keys, const char* argument, const Tensor& tensor, size_t count) {
  CheckDType(argument, tensor, DType::kString);
  if (static_cast<size_t>(tensor.size()) != count) {
    FailArgument("`", argument, "` must have ", count, " strings, but has ", tensor.size());
  }
  for (size_t i = 0; i < count; ++i) keys.push_back(tensor.strings()[i]);
}

void CheckRank(const Tensor& records, bool is_allowed, const char* expected) {
  if (is_allowed) return;
  FailArgument("`serialized` must be ", expected, ", but has the shape ",
               Describe(records.shape()));
}

Kernel ParseExampleV2(const Attributes& attributes) {
  const Request request(attributes, /*has_ragged=*/true);
  CheckCount("num_sparse", attributes.Int("num_sparse"), "sparse_types", request.sparse_count());
  return [=](Inputs in, Outputs out) {
    CheckRank(in[0], in[0].rank() <= 1, "a scalar or a vector");
    Keys keys;
    keys.reserve(out.size());
    AppendKeys(keys, "sparse_keys", in[2], request.sparse_count());
    AppendKeys(keys, "dense_keys", in[3], request.dense_count());
    AppendKeys(keys, "ragged_keys", in[4], request.ragged_count());
    request.Parse(in[0], in[1], keys, in.Part(5, in.size()), out);
  };
}

Kernel ParseExample(const Attributes& attributes) {
  return [request = Request(attributes)](Inputs in, Outputs out) {
    CheckRank(in[0], in[0].rank() == 1, "a vector");
    // The three lists of inputs come spread out, and the declaration has checked their lengths.
    const size_t first_default = 2 + request.sparse_count() + request.dense_count();
    CheckCount("dense_defaults", in.size() - first_default, "dense_shapes", request.dense_count());
    Keys keys;
    for (size_t i = 2; i < first_default; ++i) {
      AppendKeys(keys, i - 2 < request.sparse_count() ? "sparse_keys" : "dense_keys", in[i], 1);
    }
    request.Parse(in[0], in[1], keys, in.Part(first_default, in.size()), out);
  };
}

Kernel ParseSingleExample(const Attributes& attributes) {
  const Request request(attributes);
  CheckCount("num_sparse", attributes.Int("num_sparse"), "sparse_types", request.sparse_count());
  std::vector<std::string> keys;
  const auto append = [&](const char* argument, const char* other, size_t count) {
    const std::vector<Shape> lists = ReadLists(attributes.Ints(argument));
    CheckCount(argument, lists.size(), other, count);
    for (const Shape& bytes : lists) keys.emplace_back(bytes.begin(), bytes.end());
  };
  append("sparse_keys", "sparse_types", request.sparse_count());
  append("dense_keys", "dense_shapes", request.dense_count());
  return [=, no_names = StringsBuilder().Finish({0})](Inputs in, Outputs out) {
    CheckRank(in[0], in[0].rank() == 0, "a scalar");
    request.Parse(in[0], no_names, Keys(keys.begin(), keys.end()), in.Part(1, in.size()), out);
  };
}

const KernelEntry kKernels[] = {
    {"ParseExample", ParseExample},
    {"ParseExampleV2", ParseExampleV2},
    {"ParseSingleExample", ParseSingleExample},
};

}  // namespace
}  // namespace tfops
