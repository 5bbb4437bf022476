// The kernels that take each element from one of two tensors.
#include "arrays/assemble.h"
#include "base/cpu.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"

namespace tfops {
namespace {

using Offsets = Walk<3>::Offsets;  // In the condition, and in the two choices.

// With steps that the compiler knows, the loop has vector instructions and no branch.
template <int kYesStep, int kNoStep, class T>
void Blend(const uint8_t* __restrict condition, const T* __restrict yes, const T* __restrict no,
           T* __restrict out, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const T first = yes[i * kYesStep], second = no[i * kNoStep];
    out[i] = condition[i] ? first : second;
  }
}

template <class Writer>
void WriteRow(Writer& writer, const uint8_t* condition, const typename Writer::Source (&from)[2],
              const Offsets& at, const Offsets& steps, int64_t count) {
  if (steps[0] == 0) {
    const bool holds = *condition != 0;
    const int chosen = holds ? 1 : 2;
    if (steps[chosen] == 1) return writer.Run(from[holds], at[chosen], count);
    if constexpr (Writer::kIsPlain) {
      const auto element = from[holds][at[chosen]];
      writer.next = std::fill_n(writer.next, count, element);
      return;
    }
  }
  if constexpr (Writer::kIsPlain) {
    if constexpr (std::is_integral_v<std::remove_pointer_t<decltype(writer.next)>>) {
      if (steps[0] == 1 && steps[1] + steps[2] > 0) {
        const auto *yes = from[1] + at[1], *no = from[0] + at[2];
        auto* const out = std::exchange(writer.next, writer.next + count);
        if (steps[1] == 0) return Blend<0, 1>(condition, yes, no, out, count);
        if (steps[2] == 0) return Blend<1, 0>(condition, yes, no, out, count);
        return Blend<1, 1>(condition, yes, no, out, count);
      }
    }
  }
  Writer local = writer;  // In registers, since no store can change it.
  const int64_t condition_step = steps[0], yes_step = steps[1], no_step = steps[2];
  int64_t yes = at[1], no = at[2];
  for (int64_t i = 0; i < count; ++i, yes += yes_step, no += no_step) {
    const bool holds = condition[i * condition_step] != 0;
    local.One(from[holds], Select(holds, yes, no));
  }
  writer = local;
}

Tensor SelectV2(const Tensor& condition, const Tensor& yes, const Tensor& no) {
  CheckDType("condition", condition, DType::kBool);
  CheckDType("e", no, yes.dtype());
  Shape shape = condition.shape();
  if (!Broadcast(shape, yes.shape()) || !Broadcast(shape, no.shape())) {
    FailArgument("the shapes ", Describe(condition.shape()), ", ", Describe(yes.shape()), " and ",
                 Describe(no.shape()), " do not broadcast");
  }
  Walk<3> walk;
  if (ElementCount(shape) > 0) {
    WalkBroadcast<3>(walk, shape, {&condition.shape(), &yes.shape(), &no.shape()});
  }
  const Offsets steps = walk.steps();
  return Assemble(yes.dtype(), std::move(shape), 1, [&](auto& writer, auto begin, auto end) {
    const decltype(writer.Open(no)) from[2] = {writer.Open(no), writer.Open(yes)};
    walk.ForRows(begin, end, [&](int64_t, const Offsets& at, int64_t count) {
      WriteRow(writer, condition.data<uint8_t>() + at[0], from, at, steps, count);
    });
  });
}

// Nothing broadcasts, but a vector of conditions picks whole rows.
Tensor SelectV1(const Tensor& condition, const Tensor& x, const Tensor& y) {
  const bool picks_rows = condition.rank() == 1 && x.rank() > 1 && condition.size() == x.shape()[0];
  const bool fits = picks_rows || condition.rank() == 0 || condition.shape() == x.shape();
  if (!fits || x.shape() != y.shape()) {
    FailArgument("`x` and `y` must have one shape, and `condition` that shape, its first length",
                 " or none, but they have ", Describe(x.shape()), ", ", Describe(y.shape()),
                 " and ", Describe(condition.shape()));
  }
  if (!picks_rows) return SelectV2(condition, x, y);
  return SelectV2(condition.View(Shape(x.rank() - 1, 1).With(0, condition.size())), x, y);
}

const KernelEntry kKernels[] = {{"SelectV2", Plain<SelectV2>}, {"Select", Plain<SelectV1>}};

}  // namespace
}  // namespace tfops
