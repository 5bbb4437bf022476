// _Chain runs a Program on one block of rows after another, so values between its steps stay in
// cache. It throws for inputs that the program does not fit, and the ops then run one by one.
#include "arrays/walk.h"
#include "chains/program.h"
#include "chains/rows.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "kernel/stack_array.h"

namespace tfops {
namespace {

using Kind = Step::Kind;

// The additions that are worth a task of the pool.
constexpr int64_t kTaskCost = 1 << 16;
constexpr size_t kUsualSteps = 96;

[[noreturn]] void FailFit() { FailArgument("`inputs` do not fit `program`"); }

class Run {
 public:
  Run(const Program& program, int64_t frame_rank, bool is_flat, Inputs in, Outputs out)
      : program_(program),
        is_flat_(is_flat),
        in_(in),
        out_(out),
        frame_(frame_rank, 1),
        axes_(program.steps.size()) {
    if (in.size() < program.input_count || out.size() != program.gives.size()) FailFit();
    for (const int i : program.reads) axes_[i] = IncludeInput(program.steps[i]);
    if (all_axes_ != 0) {
      CheckAxes();
      rows_ = ElementCount(frame_);
    }
    for (size_t i = 0; i < out.size(); ++i) out[i] = Allocate(program.steps[program.gives[i]]);
  }

  void Finish() {
    const int64_t block = program_.block_rows, cost = program_.row_cost;
    if (rows_ <= block && cost * rows_ < kTaskCost / 4) return RunRows(0, rows_);
    ReleaseHostFor(std::min(rows_, kTaskCost) * cost / 8);
    const int64_t grain = std::max<int64_t>(kTaskCost / (cost * block), 1) * block;
    if (rows_ < 2 * grain) return RunRows(0, rows_);
    ParallelRanges(rows_, grain, [this](int64_t begin, int64_t end) { RunRows(begin, end); });
  }

 private:
  // Widens the frame to hold a value of this shape. Returns a bit for each axis that it spans.
  uint64_t Include(const Shape& shape, int64_t width) {
    int64_t rank = shape.size();
    const int64_t* const lengths = shape.data();
    if (!is_flat_ && rank-- > 0 && lengths[rank] != width && lengths[rank] != 1) FailFit();
    const int64_t missing = frame_.size() - rank;
    if (missing < 0) FailFit();
    uint64_t axes = 0;
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (lengths[axis] == 1) continue;
      int64_t& common = frame_[missing + axis];
      if (common != 1 && common != lengths[axis]) FailFit();
      common = lengths[axis];
      axes |= uint64_t{1} << (missing + axis);
    }
    all_axes_ |= axes;
    return axes;
  }

  uint64_t IncludeInput(const Step& step) {
    const Tensor& input = in_[step.input];
    if (input.dtype() != step.dtype || (is_flat_ && step.width != 1)) FailFit();
    if (step.kind == Kind::kRead) return Include(input.shape(), step.width);
    if (input.size() != 1 || input.rank() > 0) FailFit();
    return Include(ReadLengths("dims", in_[step.detail]), step.width);
  }

  // An unknown length may turn out to be 1 in some inputs only, and so in some values.
  void CheckAxes() {
    for (size_t i = 0; i < axes_.size(); ++i) {
      const Step& step = program_.steps[i];
      if (step.reads()) continue;
      const int* const from = step.operands;
      axes_[i] = axes_[from[0]] | axes_[from[1]] | axes_[from[2]];
      if (step.kind == Kind::kAlike && axes_[from[0]] != axes_[from[1]]) FailFit();
      if (step.output >= 0 && axes_[i] != all_axes_) FailFit();
    }
  }

  Tensor Allocate(const Step& give) const {
    if (is_flat_ && give.width != 1) FailFit();
    Shape shape = frame_;
    if (!is_flat_ && give.kind == Kind::kGive) shape.push_back(give.width);
    return Tensor::Allocate(give.dtype, std::move(shape));
  }

  // Returns the rows of an input from `first` on, which it lays out in `room` unless they lie so
  // already. Rows that are all the same stay there from the block before, if there was one.
  const char* Read(const Step& step, uint64_t axes, char* room, int64_t first, int64_t rows,
                   bool is_first_block) const {
    const Tensor& input = in_[step.input];
    const int64_t size = SizeOf(step.dtype), width = step.width;
    const bool spans_frame = axes == all_axes_ && step.kind == Kind::kRead;
    const bool spans_row = width == 1 || (input.rank() > 0 && input.shape().back() == width);
    if (spans_frame && spans_row) return input.bytes() + first * step.row_bytes;
    if (input.size() == 1) {
      if (is_first_block) SpreadRows(room, input.bytes(), 1, rows * width, size);
    } else if (axes == 0) {
      if (is_first_block) CopyRows(room, input.bytes(), rows, step.row_bytes, 0);
    } else if (spans_frame) {
      SpreadRows(room, input.bytes() + first * size, rows, width, size);
    } else {
      Shape shape = frame_;
      if (!is_flat_) shape.push_back(width);
      Walk<1> walk;
      WalkBroadcast<1>(walk, shape, {&input.shape()});
      ReadRows(room, input.bytes(), size, walk, first * width, (first + rows) * width);
    }
    return room;
  }

  void RunRows(int64_t begin, int64_t end) {
    struct alignas(32) Chunk {
      char bytes[32];
    };
    StackArray<Chunk, Program::kBlockBytes / sizeof(Chunk)> chunks(program_.scratch_bytes /
                                                                   sizeof(Chunk));
    char* const scratch = reinterpret_cast<char*>(chunks.data());
    const Step* const steps = program_.steps.data();
    StackArray<const char*, kUsualSteps> values(program_.steps.size());
    const int version = Routine::BestVersion();
    for (int64_t first = begin; first < end; first += program_.block_rows) {
      const int64_t rows = std::min(program_.block_rows, end - first);
      for (size_t i = 0; i < values.size(); ++i) {
        const Step &step = steps[i], &source = steps[step.operands[0]];
        const int* const from = step.operands;
        char* const to = step.output < 0
                             ? scratch + step.place
                             : out_[step.output].mutable_bytes() + first * step.row_bytes;
        values[i] = to;
        if (step.kind == Kind::kRoutine) {
          const Block block{
              {values[from[0]], values[from[1]], values[from[2]]}, to, rows, source.width};
          step.routine->versions[version](block);
        } else if (step.reads()) {
          values[i] = Read(step, axes_[i], to, first, rows, first == begin);
        } else if (step.kind == Kind::kColumns) {
          const char* const part = values[from[0]] + step.detail * SizeOf(step.dtype);
          CopyRows(to, part, rows, step.row_bytes, source.row_bytes);
        } else if (step.kind == Kind::kSpread) {
          SpreadRows(to, values[from[0]], rows, step.width, source.row_bytes);
        }
      }
    }
  }

  const Program& program_;
  const bool is_flat_;
  const Inputs in_;
  const Outputs out_;
  Shape frame_;
  int64_t rows_ = 1;
  uint64_t all_axes_ = 0;                   // Those of the frame whose length is not 1.
  StackArray<uint64_t, kUsualSteps> axes_;  // Those that each step's value spans.
};

Kernel Chain(const Attributes& attributes) {
  const int64_t frame_rank = attributes.Int("frame_rank");
  const bool is_flat = attributes.Bool("is_flat");
  if (frame_rank < 0 || frame_rank >= int64_t{kMaxRank}) {
    FailArgument("`frame_rank` is ", frame_rank, ", but must be from 0 to ", kMaxRank - 1);
  }
  return [=, program = Program(attributes.Bytes("program"))](Inputs in, Outputs out) {
    Run(program, frame_rank, is_flat, in, out).Finish();
  };
}

const KernelEntry kChain("_Chain", Chain);

}  // namespace
}  // namespace tfops
