#include "kernel/sequence.h"

#include <algorithm>
#include <chrono>

#include "base/error.h"
#include "base/host.h"

namespace tfops {
namespace {

using Clock = std::chrono::steady_clock;

// What an instruction costs beside its elements, in the items of ReleaseHostFor.
constexpr int64_t kInstructionCost = 64;
constexpr std::chrono::milliseconds kLongestDeafness{20};
// After a run this long, the next releases the GIL at once. Sizes say too little of a kernel's
// cost.
constexpr std::chrono::microseconds kLongRun{5};

bool IsTrue(const Tensor& bools) {
  return bools.rank() > 0 ? bools.size() > 0 : bools.bytes()[0] != 0;
}

void CopyAll(Inputs in, Outputs out) {
  StackArray<Tensor, 8> copies(in.size());  // A loop may swap its variables.
  for (size_t i = 0; i < in.size(); ++i) copies[i] = in[i];
  for (size_t i = 0; i < in.size(); ++i) out[i] = std::move(copies[i]);
}

bool Succeeds(const Kernel& kernel, Inputs in, Outputs out) {
  try {
    kernel(in, out);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void Sequence::Begin(int64_t input_count) { input_count_ = input_count; }

void Sequence::Add(const Instruction& instruction) {
  instructions_.push_back(instruction);
  const int64_t end = instruction.first_output + instruction.output_count;
  place_count_ = std::max(place_count_, end - input_count_);
  most_inputs_ = std::max(most_inputs_, instruction.inputs.size());
}

void Sequence::Prepare(Frame& frame, bool is_timed) const {
  frame.inputs.Make(input_count_);
  frame.places.Make(place_count_);
  if (is_timed) frame.timings.resize(size());
}

void Sequence::Resume(Frame& frame) const {
  for (const int64_t number : instructions_[frame.position].dead) {
    PlaceOf(frame, number).SetOwner({});
  }
  ++frame.position;
}

void Sequence::Run(Frame& frame) const {
  frame.timings.empty() ? RunFrom<false>(frame) : RunFrom<true>(frame);
}

template <bool kIsTimed>
void Sequence::RunFrom(Frame& frame) const {
  const KernelScope scope;
  StackArray<const Tensor*, 32> arguments(most_inputs_);
  const bool is_start = frame.position == 0;
  const bool started_long = started_long_.load(std::memory_order_relaxed);
  if (is_start && started_long) ReleaseHost();
  int64_t work = 0;
  const Clock::time_point started = is_start || kIsTimed ? Clock::now() : Clock::time_point();
  Clock::time_point pause_at, last = started;
  bool pauses = false;
  while (!pauses && frame.position < size() && !WaitsForHost(frame)) {
    const Instruction& now = instructions_[frame.position];
    ReleaseHostFor(work += kInstructionCost);
    size_t count = 0, next = frame.position + 1, done = frame.position;
    for (const int64_t number : now.inputs) arguments[count++] = &ValueOf(frame, number);
    const Inputs in(arguments.data(), count);
    const Outputs out(frame.places.data() + (now.first_output - input_count_), now.output_count);
    bool has_run = true;
    switch (now.action) {
      case Action::kRun:
        (*now.kernel)(in, out);
        break;
      case Action::kTry:
        has_run = Succeeds(*now.kernel, in, out);
        if (has_run) next = now.target;
        break;
      case Action::kCopy:
        CopyAll(in, out);
        break;
      case Action::kJumpUnless:
        if (!IsTrue(in[0])) next = now.target;
        break;
      default:
        next = now.target;
        if (next > done) break;
        if (pause_at == Clock::time_point()) pause_at = Clock::now() + kLongestDeafness;
        pauses = Clock::now() > pause_at;
    }
    if (has_run) {
      if (out.size() > 0) work += std::min<int64_t>(out[0].size(), 1 << 20);
      for (const int64_t number : now.dead) PlaceOf(frame, number).SetOwner({});
    }
    frame.position = next;
    if constexpr (kIsTimed) {
      const Clock::time_point begin = std::exchange(last, Clock::now());
      frame.timings[done].calls += has_run;
      frame.timings[done].nanoseconds += std::chrono::nanoseconds(last - begin).count();
    }
  }
  if (is_start && (Clock::now() - started > kLongRun) != started_long) {
    started_long_.store(!started_long, std::memory_order_relaxed);
  }
}

}  // namespace tfops
