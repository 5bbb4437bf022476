// Parses serialised tf.Example messages into one column for each wanted feature.
//
//   Example   { 1: Features }
//   Features  { 1: repeated Entry }
//   Entry     { 1: key, 2: Feature }
//   Feature   { 1: BytesList, or 2: FloatList, or 3: Int64List, or nothing }
//   ...List   { 1: repeated value, with numbers packed or not }
//
// Of two entries with one key the last counts, so records may be joined end to end. Unknown fields
// of an Example are skipped, and those of the inner messages are errors. The value of a feature
// that is not wanted is never read.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/tensor.h"

namespace tfops {

struct WantedFeature {
  enum Form {
    kFixed,     // Each record has `shape`.
    kSequence,  // Each has any number of items of `shape`.
    kList,      // Each has any number of values.
  };

  std::string_view key;
  DType dtype;  // float32, int64 or string.
  Form form;
  Shape shape;
  const Tensor* fallback;  // For kFixed: has `shape`, or is empty if the feature is required.
};

struct FeatureColumn {
  Tensor values;  // A vector.
  Tensor splits;  // Unless the form is kFixed: int64, where each record's values start and end.
};

// `names` is empty or has one string for each record, for errors.
std::vector<FeatureColumn> ParseExamples(const Tensor& records, const Tensor& names,
                                         const std::vector<WantedFeature>& features);

}  // namespace tfops
