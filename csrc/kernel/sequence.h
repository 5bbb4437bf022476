// Consecutive native nodes of a graph, run as one: the GIL is released at most once, and the values
// between them never become Python objects.
//
// Values are numbered: first the inputs, then places for outputs. A place is used again once its
// value is dead, so a run needs few.
//
// Threads   Build it on one thread. Then any number may run it at once.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "kernel/kernel.h"

namespace tfops {

class Sequence {
 public:
  struct Node {
    const Kernel* kernel = nullptr;  // It must outlive the sequence.
    Shape inputs;
    int64_t first_output = 0;
    int64_t output_count = 0;
    Shape dead;  // The values to free afterwards.
  };

  // `results` are distinct outputs of nodes.
  void Begin(int64_t input_count, const Shape& results);
  void Add(const Node& node);

  // If it throws, `position` is that of the node that failed.
  void Run(Inputs inputs, Outputs results, size_t* position) const;

 private:
  std::vector<Node> nodes_;
  Shape results_;
  int64_t input_count_ = 0;
  int64_t place_count_ = 0;
  size_t most_inputs_ = 0;
  mutable std::atomic<bool> was_long_{false};  // Then the next run will likely be long too.
};

}  // namespace tfops
