// A group of elementwise ops as a list of steps, which tfops/_graph/passes/chain_program.py writes.
//
// All values of a program have the same leading axes, the *frame*, whose lengths come from the
// inputs of each run. Each place in the frame is a row, and a value has a fixed number of elements
// in a row, its *width*. In a flat program the frame has every axis, and each width is 1.
//
// A line of the text is one step: a name, the dtype and the width of its value, and some numbers.
// A step is known by its line, counted from 0.
//
//   read      input           an input, broadcast to the frame and the width
//   fill      input dims      a scalar input, in the shape that the input `dims` lists
//   spread    step            a value of width 1, repeated
//   columns   step first      a part of each row
//   Sigmoid   step ...        the routine of that name
//   alike     step step       no value; the run fails unless the two have one shape
//   give      step            no value; the next output
//   drop      step            the same, without the last axis, whose length is 1
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "chains/routines.h"

namespace tfops {

struct Step {
  enum class Kind { kRead, kFill, kSpread, kColumns, kRoutine, kAlike, kGive, kDrop };

  Kind kind;
  DType dtype;
  int64_t width;
  int64_t row_bytes;
  const Routine* routine = nullptr;
  int arity = 0;
  int operands[3] = {};  // Earlier steps. Those past `arity` repeat the first.
  int input = 0;         // Of `read` and `fill`.
  int detail = 0;        // `dims` or `first`.
  int output = -1;       // The output that holds the value, if any.
  int64_t place = 0;     // Or else where in the scratch memory a block of it lies.

  bool reads() const { return kind == Kind::kRead || kind == Kind::kFill; }
  bool has_value() const { return kind < Kind::kAlike; }
};

struct Program {
  // The scratch memory that a block should fit in: most of the first cache.
  static constexpr int64_t kBlockBytes = 24 << 10;

  // Throws unless the steps fit together.
  explicit Program(const std::string& text);

  std::vector<Step> steps;
  std::vector<int> reads;  // The steps that take an input.
  std::vector<int> gives;  // Those that give an output.
  size_t input_count = 0;
  int64_t row_cost = 0;  // In additions.
  int64_t block_rows = 0;
  int64_t scratch_bytes = 0;
};

}  // namespace tfops
