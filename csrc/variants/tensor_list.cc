// Lists of tensors. An op that changes one returns a new list, and the old stays as it was.
//
// The items may be variants that carry ragged tensors, but not lists. A ragged tensor holds no
// variants, so they nest two deep at most, and freeing one cannot overflow the stack.
#include <optional>

#include "arithmetic/elementwise.h"
#include "arithmetic/short_floats.h"
#include "arrays/join.h"
#include "arrays/strided.h"
#include "kernel/arguments.h"
#include "kernel/stack_array.h"
#include "variants/items.h"
#include "variants/variant.h"

namespace tfops {
namespace {

constexpr int64_t kLongestList = INT32_MAX;

// Nothing for an unknown rank, and -1 for each unknown length.
using PartialShape = std::optional<Shape>;

struct TensorList final : Variant {
  static constexpr const char* kName = "a tensor list";

  DType dtype = DType::kFloat32;
  PartialShape item_shape;
  int64_t length = 0;
  int64_t longest = -1;  // For pushing; -1 for no bound.
  Items items;
};

const TensorList& ListIn(const Tensor& handle) {
  return VariantIn<TensorList>("input_handle", handle);
}

PartialShape ReadItemShape(const Tensor& tensor) {
  const Shape lengths = ReadIntegers("element_shape", tensor);
  const bool is_valid = std::all_of(lengths.begin(), lengths.end(), [&](int64_t length) {
    return length == -1 || (length >= 0 && tensor.rank() == 1);
  });
  if (!is_valid) {
    FailArgument("`element_shape` must be -1 or a vector of lengths, but is ", Describe(lengths));
  }
  return tensor.rank() == 0 ? PartialShape() : lengths;
}

// What both say.
PartialShape Merge(const PartialShape& first, const PartialShape& second) {
  if (!first || !second) return first ? first : second;
  Shape merged = *first;
  bool agree = first->size() == second->size();
  for (size_t axis = 0; agree && axis < merged.size(); ++axis) {
    if (merged[axis] == -1) merged[axis] = (*second)[axis];
    agree = merged[axis] == (*second)[axis] || (*second)[axis] == -1;
  }
  if (!agree) {
    FailArgument("the items of the list have the shape ", Describe(*first), ", not ",
                 Describe(*second));
  }
  return merged;
}

bool IsKnown(const PartialShape& shape) {
  return shape && std::find(shape->begin(), shape->end(), -1) == shape->end();
}

const Shape& Known(const PartialShape& shape) {
  if (!IsKnown(shape)) {
    FailArgument("an item that was never set needs a full `element_shape`, but that is ",
                 shape ? Describe(*shape) : "unknown");
  }
  return *shape;
}

void CheckItemDType(const TensorList& list, DType dtype) {
  if (dtype == list.dtype) return;
  FailArgument("the list holds ", NameOf(list.dtype), ", not ", NameOf(dtype));
}

TensorList NewList(DType dtype, PartialShape item_shape, int64_t length) {
  if (dtype == DType::kResource) FailArgument("a list cannot hold ", NameOf(dtype));
  if (length < 0 || length > kLongestList) {
    FailArgument("a list has from 0 to ", kLongestList, " items, not ", length);
  }
  TensorList list;
  list.dtype = dtype;
  list.item_shape = std::move(item_shape);
  list.length = length;
  return list;
}

void SetItem(TensorList& list, int64_t index, const Tensor& item) {
  CheckItemDType(list, item.dtype());
  Merge(list.item_shape, item.shape());
  for (int64_t i = 0; list.dtype == DType::kVariant && i < item.size(); ++i) {
    if (dynamic_cast<const TensorList*>(item.data<VariantRef>()[i].get()) != nullptr) {
      FailArgument("a list cannot hold lists");
    }
  }
  if (index >= kLongestList) FailArgument("a list has at most ", kLongestList, " items");
  list.items = list.items.With(index, std::make_shared<const Tensor>(item.Owned()));
  list.length = std::max(list.length, index + 1);
}

int64_t CheckedIndex(int64_t index, int64_t limit) {
  if (index < 0 || index >= limit) {
    FailArgument("`index` is ", index, ", which is not in [0, ", limit, ")");
  }
  return index;
}

Kernel Empty(const Attributes& attributes) {
  return [dtype = attributes.Type("element_dtype")](Inputs in, Outputs out) {
    TensorList list = NewList(dtype, ReadItemShape(in[0]), 0);
    list.longest = ReadInteger("max_num_elements", in[1]);
    out[0] = Carry(std::move(list));
  };
}

Kernel Reserve(const Attributes& attributes) {
  return [dtype = attributes.Type("element_dtype")](Inputs in, Outputs out) {
    out[0] = Carry(NewList(dtype, ReadItemShape(in[0]), ReadInteger("num_elements", in[1])));
  };
}

Tensor FromTensor(const Tensor& given, const Tensor& element_shape) {
  if (given.rank() == 0) FailArgument("`tensor` must have rows, but is ", Describe(given));
  const Tensor tensor = given.Owned();
  const Shape row = tensor.shape().Without(0);
  const int64_t width = ElementCount(row);
  TensorList list = NewList(tensor.dtype(), ReadItemShape(element_shape), tensor.shape()[0]);
  Merge(list.item_shape, row);
  ReleaseHostFor(list.length * 16);
  for (int64_t i = 0; i < list.length; ++i) SetItem(list, i, tensor.View(row, i * width));
  return Carry(std::move(list));
}

// What the list, the caller and the items that are set say of the shape of one that is not.
PartialShape ShapeOfUnset(const TensorList& list, const Tensor& element_shape) {
  PartialShape shape = Merge(list.item_shape, ReadItemShape(element_shape));
  if (IsKnown(shape)) return shape;
  list.items.ForEach([&](int64_t, const Tensor& item) { shape = Merge(shape, item.shape()); });
  return shape;
}

Kernel GetItem(const Attributes& attributes) {
  return [dtype = attributes.Type("element_dtype")](Inputs in, Outputs out) {
    const TensorList& list = ListIn(in[0]);
    CheckItemDType(list, dtype);
    const Tensor* item = list.items.Find(CheckedIndex(ReadInteger("index", in[1]), list.length));
    if (item != nullptr) Merge(item->shape(), ReadItemShape(in[2]));
    out[0] = item != nullptr ? *item : Zeros(dtype, Known(ShapeOfUnset(list, in[2])));
  };
}

Kernel BuildSetItem(const Attributes& attributes) {
  return [grows = attributes.Bool("resize_if_index_out_of_bounds")](Inputs in, Outputs out) {
    TensorList list = ListIn(in[0]);
    const int64_t index = ReadInteger("index", in[1]);
    SetItem(list, CheckedIndex(index, grows ? kLongestList : list.length), in[2]);
    out[0] = Carry(std::move(list));
  };
}

Tensor PushBack(const Tensor& handle, const Tensor& item) {
  TensorList list = ListIn(handle);
  if (list.longest >= 0 && list.length >= list.longest) {
    FailArgument("the list is full: `max_num_elements` is ", list.longest);
  }
  SetItem(list, list.length, item);
  return Carry(std::move(list));
}

Tensor Length(const Tensor& handle) {
  return Tensor::Scalar<int32_t>(DType::kInt32, ListIn(handle).length);
}

// The items at index_of(0) to index_of(count - 1), with zeros of `shape` for those that are unset.
template <class IndexOf>
Tensor StackItems(const TensorList& list, const Shape& shape, int64_t count, IndexOf index_of) {
  if (count == 0 && list.dtype == DType::kVariant)
    return Tensor::AdoptVariants(shape.With(0, 0), {});
  if (count == 0) return Zeros(list.dtype, shape.With(0, 0));
  std::optional<Tensor> zeros;
  const Scratch<const Tensor*> items(count);
  for (int64_t i = 0; i < count; ++i) {
    items[i] = list.items.Find(index_of(i));
    if (items[i] == nullptr) items[i] = zeros ? &*zeros : &zeros.emplace(Zeros(list.dtype, shape));
  }
  Merge(items[0]->shape(), shape);
  return Pack({items.data(), items.size()}, 0);
}

Kernel Stack(const Attributes& attributes) {
  const int64_t expected = attributes.Int("num_elements");
  return [expected, dtype = attributes.Type("element_dtype")](Inputs in, Outputs out) {
    const TensorList& list = ListIn(in[0]);
    CheckItemDType(list, dtype);
    if (expected != -1 && expected != list.length) {
      FailArgument("`num_elements` is ", expected, ", but the list has ", list.length, " items");
    }
    const Shape shape = Known(ShapeOfUnset(list, in[1]));
    out[0] = StackItems(list, shape, list.length, [](int64_t i) { return i; });
  };
}

Shape ReadIndices(const Tensor& tensor, int64_t limit) {
  Shape indices = ReadIntegers("indices", tensor);
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] < 0 || indices[i] >= limit) FailIndex("indices", i, indices[i], limit);
  }
  return indices;
}

Kernel Gather(const Attributes& attributes) {
  return [dtype = attributes.Type("element_dtype")](Inputs in, Outputs out) {
    const TensorList& list = ListIn(in[0]);
    CheckItemDType(list, dtype);
    const Shape indices = ReadIndices(in[1], list.length);
    // The items that are not gathered may have other shapes, so they are asked last.
    PartialShape shape = Merge(list.item_shape, ReadItemShape(in[2]));
    for (size_t i = 0; i < indices.size() && !IsKnown(shape); ++i) {
      if (const Tensor* item = list.items.Find(indices[i])) shape = Merge(shape, item->shape());
    }
    if (!IsKnown(shape)) shape = ShapeOfUnset(list, in[2]);
    out[0] = StackItems(list, Known(shape), indices.size(), [&](int64_t i) { return indices[i]; });
  };
}

Tensor Scatter(const Tensor& handle, const Tensor& given, const Tensor& places) {
  TensorList list = ListIn(handle);
  CheckItemDType(list, given.dtype());
  const Shape indices = ReadIndices(places, kLongestList);
  const int64_t count = indices.size();
  if (given.rank() == 0 || given.shape()[0] != count) {
    FailArgument("`tensor` must have a row for each of the ", count, " `indices`, but is ",
                 Describe(given));
  }
  const Tensor tensor = given.Owned();
  const Shape row = tensor.shape().Without(0);
  const int64_t width = ElementCount(row);
  ReleaseHostFor(count * 16);
  for (int64_t i = 0; i < count; ++i) SetItem(list, indices[i], tensor.View(row, i * width));
  return Carry(std::move(list));
}

Kernel ConcatV2(const Attributes& attributes) {
  return [dtype = attributes.Type("element_dtype")](Inputs in, Outputs out) {
    const TensorList& list = ListIn(in[0]);
    CheckItemDType(list, dtype);
    const Shape leading = ReadLengths("leading_dims", in[2]);
    PartialShape shape = Merge(list.item_shape, ReadItemShape(in[1]));
    if (shape && shape->empty()) FailArgument("the items of the list must have an axis to join");
    // The items may differ in their first length, so it says nothing of the others.
    const int64_t first_length = shape ? (*shape)[0] : -1;
    PartialShape row = shape ? shape->Without(0) : shape;
    for (int64_t i = 0; i < list.length; ++i) {
      const Tensor* const item = list.items.Find(i);
      if (item != nullptr && item->rank() == 0) FailArgument("item ", i, " has no axis to join");
      if (item != nullptr) row = Merge(row, item->shape().Without(0));
    }
    out[1] = Tensor::Allocate(DType::kInt64, {list.length});
    if (list.length == 0) return void(out[0] = Zeros(dtype, Known(row).With(0, 0)));
    StackArray<Tensor, 1> items(list.length);
    const Scratch<const Tensor*> pointers(list.length);
    for (size_t i = 0; i < pointers.size(); ++i) {
      const int64_t length = first_length == -1 && i < leading.size() ? leading[i] : first_length;
      const Tensor* const item = list.items.Find(i);
      items[i] = item != nullptr ? *item : Zeros(dtype, Known(Known(row).With(0, length)));
      pointers[i] = &items[i];
      out[1].mutable_data<int64_t>()[i] = items[i].shape()[0];
    }
    out[0] = Concatenate({pointers.data(), pointers.size()}, 0);
  };
}

Tensor Resize(const Tensor& handle, const Tensor& size) {
  const TensorList& old = ListIn(handle);
  TensorList list = NewList(old.dtype, old.item_shape, ReadInteger("size", size));
  list.longest = old.longest;
  list.items = old.items.Truncated(list.length);
  return Carry(std::move(list));
}

Tensor Split(const Tensor& given, const Tensor& element_shape, const Tensor& lengths) {
  if (given.rank() == 0) FailArgument("`tensor` must have rows, but is ", Describe(given));
  const Tensor tensor = given.Owned();
  const Shape sizes = ReadLengths("lengths", lengths);
  TensorList list = NewList(tensor.dtype(), ReadItemShape(element_shape), sizes.size());
  int64_t begin = 0, i = 0;
  for (; i < list.length && sizes[i] <= tensor.shape()[0] - begin; begin += sizes[i++]) {
    SetItem(list, i, SliceAxis(tensor, 0, begin, sizes[i]));
  }
  if (i < list.length || begin != tensor.shape()[0]) {
    FailArgument("`lengths` must add up to the rows of ", Describe(tensor));
  }
  return Carry(std::move(list));
}

// The gradient of a list is a list of its length, in which an unset item stands for zeros.
Tensor ZerosLikeList(const Tensor& handle) {
  const TensorList& list = ListIn(handle);
  return Carry(NewList(list.dtype, {}, list.length));
}

Tensor UnsetItems(const Tensor& handle, const Tensor& indices) {
  TensorList list = ListIn(handle);
  for (const int64_t index : ReadIndices(indices, list.length)) {
    list.items = list.items.With(index, nullptr);
  }
  return Carry(std::move(list));
}

Kernel AddLists(const Attributes& attributes) {
  const Kernel add = WithShortFloats([loops = attributes.loops](Inputs in, Outputs out) {
    out[0] = RunBinary(loops.For(in[0].dtype()), in[0], in[1], in[0].dtype());
  });
  return [add](Inputs in, Outputs out) {
    // Visiting the emptier one keeps the gradient of a loop of reads linear.
    const bool first_is_fuller = ListIn(in[0]).items.weight() >= ListIn(in[1]).items.weight();
    TensorList sum = ListIn(in[first_is_fuller ? 0 : 1]);
    ListIn(in[first_is_fuller ? 1 : 0]).items.ForEach([&](int64_t index, const Tensor& item) {
      const Tensor* const terms[] = {&item, sum.items.Find(index)};
      Tensor total = item;
      if (terms[1] != nullptr) add({terms, 2}, {&total, 1});
      SetItem(sum, index, total);
    });
    out[0] = Carry(std::move(sum));
  };
}

const KernelEntry kKernels[] = {
    {"TensorListResize", Plain<Resize>},
    {"TensorListSplit", Plain<Split>},
    {"_ZerosLikeList", Plain<ZerosLikeList>},
    {"_UnsetItems", Plain<UnsetItems>},
    {"_AddLists", AddLists},
    {"EmptyTensorList", Empty},
    {"TensorListReserve", Reserve},
    {"TensorListFromTensor", Plain<FromTensor>},
    {"TensorListGetItem", GetItem},
    {"TensorListSetItem", BuildSetItem},
    {"TensorListPushBack", Plain<PushBack>},
    {"TensorListLength", Plain<Length>},
    {"TensorListStack", Stack},
    {"TensorListGather", Gather},
    {"TensorListScatterIntoExistingList", Plain<Scatter>},
    {"TensorListConcatV2", ConcatV2},
};

}  // namespace
}  // namespace tfops
