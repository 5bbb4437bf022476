// A graph, its branches and its loops as one list of instructions. While they are native, the GIL
// is released at most once, and the values between them never become Python objects.
//
// A value is an input, a place, or a constant. Inputs are numbered from 0 and places follow them.
// Constants are numbered from -1 downwards. A place is used again once its value is dead.
//
// Threads   Build it on one thread. Then any number may run it at once, each with its own Frame.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "kernel/kernel.h"
#include "kernel/stack_array.h"

namespace tfops {

class Sequence {
 public:
  enum class Action : int {
    kRun,         // Runs the kernel.
    kTry,         // Runs the kernel and jumps. If that throws Error, the next instruction follows.
    kHost,        // Stops, for the caller to run a node.
    kCopy,        // Gives the outputs the values of the inputs, all at once.
    kJump,        // A jump backwards stops now and then, so that the caller hears Ctrl-C.
    kJumpUnless,  // Jumps if the input, of bools, is false as in ToBool.
  };

  struct Instruction {
    Action action = Action::kRun;
    const Kernel* kernel = nullptr;  // It must outlive the sequence.
    Shape inputs;
    int64_t first_output = 0;
    int64_t output_count = 0;
    Shape dead;  // The places to free afterwards. A kTry frees them only if it jumps.
    int64_t target = 0;
  };

  struct Timing {
    int64_t calls = 0;
    int64_t nanoseconds = 0;
  };

  // The values of one run.
  struct Frame {
    StackArray<const Tensor*, 16> inputs;
    StackArray<Tensor, 32> places;
    std::vector<Timing> timings;  // One for each instruction, or none.
    size_t position = 0;          // Of the next instruction, or of the one that threw.
  };

  void Begin(int64_t input_count);
  void AddConstant(const Tensor& constant) { constants_.push_back(constant); }
  void Add(const Instruction& instruction);
  size_t size() const { return instructions_.size(); }

  // The caller then fills the frame's inputs.
  void Prepare(Frame& frame, bool is_timed) const;
  // Returns at the end, at a kHost, or at the top of a loop.
  void Run(Frame& frame) const;
  bool WaitsForHost(const Frame& frame) const {
    return instructions_[frame.position].action == Action::kHost;
  }
  // After the caller has filled the outputs of a kHost.
  void Resume(Frame& frame) const;

  const Tensor& ValueOf(Frame& frame, int64_t number) const {
    if (number >= input_count_) return PlaceOf(frame, number);
    return number >= 0 ? *frame.inputs[number] : constants_[~number];
  }

  Tensor& PlaceOf(Frame& frame, int64_t number) const {
    return frame.places[number - input_count_];
  }

 private:
  template <bool kIsTimed>
  void RunFrom(Frame& frame) const;

  std::vector<Instruction> instructions_;
  std::vector<Tensor> constants_;
  int64_t input_count_ = 0;
  int64_t place_count_ = 0;
  size_t most_inputs_ = 0;
  mutable std::atomic<bool> started_long_{false};  // Then the next run will likely do so too.
};

}  // namespace tfops
