// The one interface of native kernels, for eager calls and for graphs.
//
// A kernel is built from an op's attributes, once for each node, and then run on tensors. Its
// inputs come in the order of the declaration, with lists spread out, and so do its outputs.
//
// Threads   Any number of threads may run one kernel at once, so it keeps no state. It runs within
//           a KernelScope, and perhaps without the GIL.
// Memory    An output may be a view of an input. The caller copies it if that input borrows.
// Failure   A kernel checks its inputs and throws Error. Only their number is certain.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/tensor.h"

namespace tfops {

class Inputs {
 public:
  Inputs(const Tensor* const* items, size_t count) : items_(items), count_(count) {}
  size_t size() const { return count_; }
  const Tensor& operator[](size_t position) const { return *items_[position]; }
  const Tensor& back() const { return *items_[count_ - 1]; }
  Inputs Part(size_t first, size_t last) const { return {items_ + first, last - first}; }

 private:
  const Tensor* const* items_;
  size_t count_;
};

class Outputs {
 public:
  Outputs(Tensor* items, size_t count) : items_(items), count_(count) {}
  size_t size() const { return count_; }
  Tensor& operator[](size_t position) const { return items_[position]; }

 private:
  Tensor* items_;
  size_t count_;
};

using Kernel = std::function<void(Inputs, Outputs)>;

// An inner loop of a NumPy ufunc: a plain C function, which needs no GIL.
struct Loop {
  using Function = void (*)(char** pointers, const int64_t* counts, const int64_t* steps, void*);
  Function function = nullptr;
  void* data = nullptr;

  void operator()(char** pointers, const int64_t* counts, const int64_t* steps) const {
    function(pointers, counts, steps, data);
  }
};

// A ufunc's loops, by the dtype of their inputs.
class Loops {
 public:
  void Set(DType dtype, Loop loop) { loops_[static_cast<int>(dtype)] = loop; }
  bool Has(DType dtype) const { return loops_[static_cast<int>(dtype)].function != nullptr; }
  const Loop& For(DType dtype) const;  // Throws if there is none.

 private:
  Loop loops_[kLastDType + 1];
};

// By the names in the declaration. Bools and dtypes are stored as integers.
class Attributes {
 public:
  template <class T>
  void Set(const char* name, const T& value) {
    values_.emplace_back(name, value);
  }

  int64_t Int(const char* name) const { return std::get<int64_t>(Find(name)); }
  bool Bool(const char* name) const { return Int(name) != 0; }
  DType Type(const char* name) const { return static_cast<DType>(Int(name)); }
  double Float(const char* name) const { return std::get<double>(Find(name)); }
  const std::string& Bytes(const char* name) const { return std::get<std::string>(Find(name)); }
  const Shape& Ints(const char* name) const { return std::get<Shape>(Find(name)); }

  Loops loops;  // Of the ufunc that the declaration names, if any.

 private:
  using Value = std::variant<int64_t, double, std::string, Shape>;
  const Value& Find(const char* name) const;

  std::vector<std::pair<std::string, Value>> values_;
};

// Defining one, at namespace scope, makes a kernel known under its name.
class KernelEntry {
 public:
  using Builder = Kernel (*)(const Attributes&);
  KernelEntry(const char* name, Builder build) noexcept;
  KernelEntry(const KernelEntry&) = delete;

  static Builder Find(std::string_view name);

 private:
  static inline const KernelEntry* first_ = nullptr;
  const char* const name_;
  const Builder build_;
  const KernelEntry* const next_;
};

template <auto function, size_t... positions>
void CallWithInputs(Inputs in, Outputs out, std::index_sequence<positions...>) {
  out[0] = function(in[positions]...);
}

template <class... Arguments>
constexpr auto PositionsOf(Tensor (*)(Arguments...)) {
  return std::index_sequence_for<Arguments...>();
}

// Builds the kernel of an op with no attributes, from a function of its inputs to its output.
template <auto function>
Kernel Plain(const Attributes&) {
  return [](Inputs in, Outputs out) { CallWithInputs<function>(in, out, PositionsOf(function)); };
}

// The same, from a function that is the kernel already.
template <void (*function)(Inputs, Outputs)>
Kernel Direct(const Attributes&) {
  return function;
}

// Runs a kernel for a caller that holds the GIL. The outputs own their elements.
void RunKernel(const Kernel& kernel, Inputs inputs, Outputs outputs);

}  // namespace tfops
