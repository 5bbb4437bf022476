// A sum of products of two float32 tensors whose axes have labels, as in Einsum.
//
// It is a batch of matrix products over the factors as they lie. The result's last axis gives the
// columns, an axis that only the other factor has gives the rows, and the rest are the batch. A
// factor is copied only if its summed axes cannot be walked as one.
#include <bitset>

#include "arrays/strided.h"
#include "arrays/transpose.h"
#include "kernel/arguments.h"
#include "products/product.h"

namespace tfops {
namespace {

// Labels are numbers below this. The output's are 0, 1, 2 and so on, and the summed ones follow.
constexpr int64_t kMostLabels = kMaxRank;

// One factor, by label.
struct Factor {
  Factor(const Tensor& given, const Shape& labels, int64_t count) : tensor(&given) {
    if (given.shape().size() != labels.size()) {
      FailArgument("`inputs` has ", Describe(given), " for the labels ", Describe(labels));
    }
    std::fill_n(lengths, count, -1);
    std::fill_n(strides, count, 0);
    int64_t stride = 1;
    for (size_t axis = labels.size(); axis-- > 0; stride *= given.shape()[axis]) {
      lengths[labels[axis]] = given.shape()[axis];
      if (given.shape()[axis] > 1) strides[labels[axis]] = stride;
    }
  }

  const Tensor* tensor;
  int64_t lengths[kMostLabels];  // -1 if it lacks the label.
  int64_t strides[kMostLabels];  // 0 if it lacks the label, or broadcasts.
};

class Contraction {
 public:
  explicit Contraction(const Attributes& attributes)
      : x_labels_(attributes.Ints("x_labels")),
        y_labels_(attributes.Ints("y_labels")),
        rank_(attributes.Int("rank")),
        relu_(attributes.Bool("relu")),
        blas_(attributes.loops.For(DType::kFloat32)) {
    const Labels x = Read(x_labels_), y = Read(y_labels_);
    broadcasts_ = Read(attributes.Ints("broadcast_labels"));
    count_ = (x | y).count();
    bool is_valid = 0 <= rank_ && rank_ <= count_;
    for (int64_t label = 0; is_valid && label < count_; ++label) {
      is_valid = label < rank_ ? x[label] || y[label] : x[label] && y[label] && !broadcasts_[label];
    }
    if (!is_valid) {
      FailArgument("the labels ", Describe(x_labels_), " and ", Describe(y_labels_),
                   " are no product with a result of rank ", rank_);
    }
    // If both factors have the result's last axis, the result is made with another one last.
    int64_t last = rank_ - 1;
    while (last >= 0 && x[last] && y[last]) --last;
    for (int64_t label = 0; label < rank_; ++label) order_.push_back(label);
    if (last >= 0) std::swap(order_[last], order_[rank_ - 1]);
    is_reordered_ = last >= 0 && last != rank_ - 1;
  }

  void operator()(Inputs in, Outputs out) const {
    const Finish finish = ReadFinish(in, relu_);
    Factor x(in[0], x_labels_, count_), y(in[1], y_labels_, count_);
    int64_t lengths[kMostLabels];
    for (int64_t label = 0; label < count_; ++label) {
      const int64_t ours = x.lengths[label], theirs = y.lengths[label];
      const bool takes_theirs = ours < 0 || (broadcasts_[label] && ours == 1 && theirs >= 0);
      lengths[label] = takes_theirs ? theirs : ours;
      if (theirs >= 0 && theirs != lengths[label] && !(broadcasts_[label] && theirs == 1)) {
        FailArgument("the shapes of ", Describe(in[0]), " and ", Describe(in[1]), " do not match");
      }
    }
    Shape shape;
    for (const int64_t label : order_) shape.push_back(lengths[label]);

    Tensor result;
    bool is_finished = false;
    if (in[0].size() == 0 || in[1].size() == 0) {
      result = Zeros(DType::kFloat32, std::move(shape));
    } else {
      result = Tensor::Allocate(DType::kFloat32, std::move(shape));
      Tensor x_copy, y_copy;
      JoinSummedAxes(x, x_labels_, x_copy);
      JoinSummedAxes(y, y_labels_, y_copy);
      Walk<3> batch;
      Product product = AsProduct(x, y, lengths, result, batch);
      is_finished = !is_reordered_ && (in.size() == 2 || in[2].size() == product.columns);
      if (is_finished) product.finish = finish;
      Multiply(blas_, product, batch, result.size() / (product.rows * product.columns));
    }
    if (is_reordered_) result = Permuted(result, order_);  // A swap is its own inverse.
    if (!is_finished) ApplyFinish(finish, in, result);
    out[0] = std::move(result);
  }

 private:
  using Labels = std::bitset<kMostLabels>;

  static Labels Read(const Shape& labels) {
    Labels set;
    for (const int64_t label : labels) {
      if (label < 0 || label >= kMostLabels || set[label]) {
        FailArgument("labels must differ, and be from 0 to 63, but are ", Describe(labels));
      }
      set[label] = true;
    }
    return set;
  }

  // Makes the summed axes of a factor walk as one. That may take a `copy`, which has them last.
  void JoinSummedAxes(Factor& factor, const Shape& labels, Tensor& copy) const {
    if (count_ - rank_ < 2) return;
    Walk<1> summed;
    for (int64_t label = rank_; label < count_; ++label) {
      summed.AddAxis(factor.lengths[label], {factor.strides[label]});
    }
    if (summed.rank() < 2) return;
    Shape axes, sorted = labels;
    std::sort(sorted.begin(), sorted.end());
    for (const int64_t label : sorted) {
      axes.push_back(std::find(labels.begin(), labels.end(), label) - labels.begin());
    }
    copy = Permuted(*factor.tensor, axes);
    factor = Factor(copy, sorted, count_);
  }

  Product AsProduct(const Factor& x, const Factor& y, const int64_t* lengths, Tensor& result,
                    Walk<3>& batch) const {
    // The factor that has the result's last axis goes on the right.
    const bool is_swapped = rank_ > 0 && y.lengths[order_.back()] < 0;
    const Factor &a = is_swapped ? y : x, &b = is_swapped ? x : y;
    Walk<2> summed;
    for (int64_t label = rank_; label < count_; ++label) {
      summed.AddAxis(lengths[label], {a.strides[label], b.strides[label]});
    }
    Walk<3> kept;
    const Shape strides = StridesOf(result.shape());
    for (int64_t axis = 0; axis < rank_; ++axis) {
      const int64_t label = order_[axis];
      kept.AddAxis(lengths[label], {a.strides[label], b.strides[label], strides[axis]});
    }

    Product product;
    product.dtype = DType::kFloat32;
    product.a = a.tensor->bytes();
    product.b = b.tensor->bytes();
    product.out = result.mutable_bytes();
    int others = kept.rank();
    const bool has_columns = others > 0 && kept.steps()[0] == 0;
    product.columns = has_columns ? kept.length(--others) : 1;
    product.depth = summed.rank() > 0 ? summed.length(0) : 1;
    product.right.row = summed.rank() > 0 ? summed.steps()[1] : product.columns;
    product.right.column = has_columns ? kept.steps()[1] : 1;
    product.left.column = summed.rank() > 0 ? summed.steps()[0] : 1;

    int row_axis = -1;
    product.rows = 1;
    for (int axis = 0; axis < others; ++axis) {
      if (kept.strides(axis)[1] != 0 || kept.length(axis) < product.rows) continue;
      row_axis = axis;
      product.rows = kept.length(axis);
    }
    product.left.row = row_axis < 0 ? product.depth : kept.strides(row_axis)[0];
    product.out_step = row_axis < 0 ? product.columns : kept.strides(row_axis)[2];
    for (int axis = 0; axis < others; ++axis) {
      if (axis != row_axis) batch.AddAxis(kept.length(axis), kept.strides(axis));
    }
    return product;
  }

  Shape x_labels_, y_labels_;
  int64_t rank_;
  bool relu_;
  Loop blas_;
  Labels broadcasts_;
  int64_t count_;  // Of labels.
  Shape order_;    // Of the labels in the product.
  bool is_reordered_;
};

Kernel Contract(const Attributes& attributes) { return Contraction(attributes); }

const KernelEntry kKernels[] = {{"_Contract", Contract}};

}  // namespace
}  // namespace tfops
