#include "lookup/table.h"

#include "base/error.h"

namespace tfops {

Table::Table(DType key_dtype, DType value_dtype, Shape key_shape, Shape value_shape)
    : key_dtype_(key_dtype),
      value_dtype_(value_dtype),
      key_shape_(std::move(key_shape)),
      value_shape_(std::move(value_shape)) {
  const bool keys_fit =
      key_dtype == DType::kInt32 || key_dtype == DType::kInt64 || key_dtype == DType::kString;
  if (!keys_fit || (SizeOf(value_dtype) == 0 && value_dtype != DType::kString)) {
    Fail(Code::kNotFound, "no table maps ", NameOf(key_dtype), " keys to ", NameOf(value_dtype),
         " values; keys are int32, int64 or string, and values any fixed-size dtype or string");
  }
}

void Table::CheckDType(const char* argument, const Tensor& tensor, DType expected) {
  if (tensor.dtype() != expected) {
    FailArgument("`", argument, "` must be ", NameOf(expected), " for this table, but is ",
                 NameOf(tensor.dtype()));
  }
}

Shape Table::ValuesShape(const Tensor& keys) const {
  CheckDType("keys", keys, key_dtype_);
  Shape shape = keys.shape();
  shape.Append(value_shape_);
  return shape;
}

Defaults Table::CheckDefaults(const Tensor& default_value, const Shape& result_shape) const {
  CheckDType("default_value", default_value, value_dtype_);
  if (default_value.shape() == value_shape_) return {default_value, false};
  if (default_value.shape() == result_shape) return {default_value, true};
  FailArgument("`default_value` must have the shape of one value, ", Describe(value_shape_),
               ", or of the result, ", Describe(result_shape), ", but has shape ",
               Describe(default_value.shape()));
}

void Table::CheckPairs(const Tensor& keys, const Tensor& values, const char* argument) const {
  const Shape expected = ValuesShape(keys);
  CheckDType(argument, values, value_dtype_);
  if (values.shape() != expected) {
    FailArgument("`", argument, "` must have shape ", Describe(expected), " for `keys` of shape ",
                 Describe(keys.shape()), ", but has shape ", Describe(values.shape()));
  }
}

bool* Table::NewMask(const Shape& result_shape, Tensor* found) const {
  if (found == nullptr) return nullptr;
  *found = Tensor::Allocate(DType::kBool,
                            {result_shape.begin(), result_shape.end() - value_shape_.size()});
  return found->mutable_data<bool>();
}

std::string DescribeKey(const Tensor& keys, int64_t index) {
  if (keys.dtype() == DType::kString) return Quote(keys.strings()[index]);
  return WithIntegers(keys, [&](auto* data) { return std::to_string(data[index]); });
}

bool KeysEqual(const Tensor& left, int64_t left_index, const Tensor& right, int64_t right_index) {
  switch (left.dtype()) {
    case DType::kString:
      return left.strings()[left_index] == right.strings()[right_index];
    case DType::kInt32:
      return left.data<int32_t>()[left_index] == right.data<int32_t>()[right_index];
    default:
      return left.data<int64_t>()[left_index] == right.data<int64_t>()[right_index];
  }
}

}  // namespace tfops
