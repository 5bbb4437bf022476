// _JoinFeatures: writes encoded and embedded features side by side, straight into the matrix that a
// network takes. tfops/_ops/features/fused.py lists the kinds. Whatever is unusual, it throws.
#include <algorithm>
#include <cstring>

#include "arrays/walk.h"
#include "features/table_rows.h"
#include "sparse/tiles.h"

namespace tfops {
namespace {

enum Kind : char { kNumbers = 'N', kEmbedded = 'E', kOneHot = 'O', kCounts = 'C', kPresence = 'P' };

// A feature's part of the result: `width` columns of a matrix whose rows are `stride` apart.
struct Place {
  float* first;
  int64_t width, stride;
};

// Most features are a few floats wide, where a call of memcpy costs more than the copy.
void CopyFloats(const float* from, int64_t count, float* to) {
  CopyShort(reinterpret_cast<char*>(to), reinterpret_cast<const char*>(from),
            count * sizeof(float));
}

class Feature {
 public:
  // Moves `next` past the feature's inputs. A `width` of -1 is whatever they give.
  void Read(char kind, int64_t width, int64_t largest_id, Inputs in, size_t& next) {
    kind_ = kind;
    largest_id_ = largest_id;
    values_ = &in[next++];
    const Tensor& values = *values_;
    if (values.rank() == 0 || values.size() == 0) FailArgument("a feature must not be empty");
    length_ = values.size() / rows();
    if (kind == kNumbers) {
      if (values.rank() != 2) FailArgument("numbers must be a matrix");
      CheckDType("inputs", values, DType::kFloat32);
    } else if (values.dtype() != DType::kInt32) {
      CheckDType("inputs", values, DType::kInt64);
    }
    if (kind == kEmbedded) table_ = ReadMatrix(in[next++]);
    width_ = kind == kNumbers    ? length_
             : kind == kEmbedded ? CheckedBytes(length_, table_.shape()[1])
                                 : width;
    if (width >= 0 && width != width_) FailArgument("a feature has another width");
    if (is_encoded() && length_ > 1 << 24) FailArgument("a count could outgrow a float32");
  }

  int64_t rows() const { return values_->shape()[0]; }
  int64_t width() const { return width_; }
  bool is_encoded() const { return kind_ != kNumbers && kind_ != kEmbedded; }

  // An encoded feature needs zeros there.
  void Write(int64_t begin, int64_t end, Place place) const {
    if (kind_ == kNumbers) {
      for (int64_t row = begin; row < end; ++row) {
        CopyFloats(values_->data<float>() + row * place.width, place.width,
                   place.first + row * place.stride);
      }
      return;
    }
    WithIntegers(*values_, [&](auto* ids) {
      kind_ == kEmbedded ? Embed(ids, begin, end, place) : Encode(ids, begin, end, place);
    });
  }

 private:
  template <class Id>
  void Embed(const Id* ids, int64_t begin, int64_t end, Place place) const {
    const float* const table = table_.data<float>();
    const uint64_t limit = std::min(table_.shape()[0] - 1, largest_id_);
    const int64_t width = table_.shape()[1], length = length_;
    const int64_t prefetched =
        table_.size() * sizeof(float) > kCacheBytes ? values_->size() - kRowsEarly : 0;
    for (int64_t row = begin, i = begin * length; row < end; ++row) {
      for (int64_t k = 0; k < length; ++k, ++i) {
        if (i < prefetched) {
          const uint64_t later = std::min<uint64_t>(ids[i + kRowsEarly], limit);
          PrefetchRow(table + later * width, width * sizeof(float));
        }
        const uint64_t id = ids[i];
        if (TFOPS_UNLIKELY(id > limit)) FailArgument("an id is out of range");
        CopyFloats(table + id * width, width, place.first + row * place.stride + k * width);
      }
    }
  }

  template <class Id>
  void Encode(const Id* ids, int64_t begin, int64_t end, Place place) const {
    const int64_t length = length_, largest = largest_id_;
    const int64_t lowest = kind_ == kOneHot ? -largest : 0;
    const bool counts = kind_ != kPresence && length > 1;
    for (int64_t row = begin, i = begin * length; row < end; ++row) {
      float* const bins = place.first + row * place.stride;
      for (int64_t k = 0; k < length; ++k, ++i) {
        const int64_t id = ids[i];
        if (TFOPS_UNLIKELY(id < lowest || id > largest)) FailArgument("an id is out of range");
        if (id >= 0 && id < place.width) bins[id] = counts ? bins[id] + 1 : 1;
      }
    }
  }

  char kind_;
  const Tensor* values_;
  Tensor table_;
  int64_t length_, width_, largest_id_;
};

Kernel JoinFeatures(const Attributes& attributes) {
  return [kinds = attributes.Bytes("kinds"), widths = attributes.Ints("widths"),
          largest_ids = attributes.Ints("largest_ids")](Inputs in, Outputs out) {
    StackArray<Feature, 32> features(kinds.size());
    int64_t width = 0;
    bool needs_zeros = false;
    for (size_t i = 0, next = 0; i < kinds.size(); ++i) {
      features[i].Read(kinds[i], widths[i], largest_ids[i], in, next);
      if (features[i].rows() != features[0].rows()) FailArgument("the features differ in rows");
      width = CheckedBytes(width + CheckedBytes(features[i].width(), 1), 1);
      needs_zeros |= features[i].is_encoded();
    }
    out[0] = Tensor::Allocate(DType::kFloat32, {features[0].rows(), width});
    float* const matrix = out[0].mutable_data<float>();
    ForPieces(features[0].rows(), width / 2 + 4 * kinds.size(), [&](int64_t begin, int64_t end) {
      // A few rows at a time stay in cache while each feature visits them.
      const int64_t height = std::max(kRowsEarly, 4096 / width);
      for (int64_t stop; begin < end; begin = stop) {
        stop = std::min(begin + height, end);
        if (needs_zeros) std::fill(matrix + begin * width, matrix + stop * width, 0.0f);
        float* first = matrix;
        for (size_t i = 0; i < kinds.size(); first += features[i++].width()) {
          features[i].Write(begin, stop, {first, features[i].width(), width});
        }
      }
    });
  };
}

const KernelEntry kJoinFeatures("_JoinFeatures", JoinFeatures);

}  // namespace
}  // namespace tfops
