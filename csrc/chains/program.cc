#include "chains/program.h"

#include <algorithm>
#include <map>
#include <sstream>

#include "base/bits.h"
#include "base/error.h"

namespace tfops {
namespace {

using Kind = Step::Kind;

constexpr int64_t kWidest = 1 << 20;

[[noreturn]] void FailLine(const std::string& line) {
  FailArgument("`program` has a step that does not fit: ", Quote(line));
}

// Whether the step's dtype and width follow from those of its operands.
bool Fits(const Step& step, const std::vector<Step>& earlier) {
  const Step& first = earlier[step.operands[0]];
  if (step.kind == Kind::kRoutine) {
    for (int i = 0; i < step.arity; ++i) {
      const Step& operand = earlier[step.operands[i]];
      if (operand.dtype != step.routine->operands[i] || operand.width != first.width) return false;
    }
    const int64_t width = step.routine->folds_rows ? 1 : first.width;
    return step.arity == step.routine->arity && step.width == width;
  }
  if (step.dtype != first.dtype) return false;
  if (step.kind == Kind::kSpread) return first.width == 1;
  if (step.kind == Kind::kColumns) return step.detail + step.width <= first.width;
  if (step.kind == Kind::kAlike) return true;
  const bool is_free = !first.reads() && first.output < 0;
  return is_free && step.width == first.width && (step.kind == Kind::kGive || step.width == 1);
}

Step ParseStep(const std::string& line, const std::vector<Step>& earlier) {
  static constexpr struct {
    const char* name;
    Kind kind;
    size_t numbers;
  } kWords[] = {{"read", Kind::kRead, 1},     {"fill", Kind::kFill, 2},
                {"spread", Kind::kSpread, 1}, {"columns", Kind::kColumns, 2},
                {"alike", Kind::kAlike, 2},   {"give", Kind::kGive, 1},
                {"drop", Kind::kDrop, 1}};
  std::istringstream words(line);
  words.imbue(std::locale::classic());
  std::string name, dtype;
  Step step{Kind::kRoutine, DType::kString, 0, 0};
  words >> name >> dtype >> step.width;
  std::vector<int> numbers;
  for (int number; words >> number && number >= 0;) numbers.push_back(number);
  for (const DType each : {DType::kFloat32, DType::kInt32, DType::kInt64, DType::kBool}) {
    if (dtype == NameOf(each)) step.dtype = each;
  }
  for (const auto& word : kWords) {
    if (name == word.name && numbers.size() == word.numbers) step.kind = word.kind;
  }
  if (step.dtype == DType::kString || step.width < 1 || step.width > kWidest) FailLine(line);
  if (numbers.empty() || numbers.size() > 3) FailLine(line);
  step.row_bytes = step.width * SizeOf(step.dtype);
  step.input = numbers.front();
  step.detail = numbers.back();
  if (step.reads()) return step;

  step.arity = step.kind == Kind::kColumns ? 1 : numbers.size();
  for (int i = 0; i < 3; ++i) {
    const size_t operand = step.operands[i] = numbers[i < step.arity ? i : 0];
    if (operand >= earlier.size() || !earlier[operand].has_value()) FailLine(line);
  }
  if (step.kind == Kind::kRoutine) {
    step.routine = &FindRoutine(name, earlier[numbers.back()].dtype, step.dtype);
  }
  if (!Fits(step, earlier)) FailLine(line);
  return step;
}

// Gives each value a place for `rows` rows, and returns the bytes that they take together. A value
// takes the place of a dead one, but an input keeps its own, since it may be written only once.
int64_t PlaceValues(std::vector<Step>& steps, int64_t rows) {
  std::vector<size_t> last_use(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    for (int k = 0; k < steps[i].arity; ++k) last_use[steps[i].operands[k]] = i;
  }
  std::map<int64_t, std::vector<int64_t>> free_places;  // By the bytes of a row.
  int64_t end = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    Step& step = steps[i];
    std::vector<int64_t>& fitting = free_places[step.row_bytes];
    if (step.has_value() && step.output < 0) {
      if (step.reads() || fitting.empty()) {
        step.place = end;
        end += RoundUp(rows * step.row_bytes, 32);
      } else {
        step.place = fitting.back();
        fitting.pop_back();
      }
    }
    for (int k = 0; k < step.arity; ++k) {
      const Step& operand = steps[step.operands[k]];
      if (last_use[step.operands[k]] != i || operand.reads() || operand.output >= 0) continue;
      free_places[operand.row_bytes].push_back(operand.place);
      last_use[step.operands[k]] = 0;  // It may be two of the operands.
    }
  }
  return end;
}

}  // namespace

Program::Program(const std::string& text) {
  std::istringstream lines(text);
  int64_t widest = 1;
  for (std::string line; std::getline(lines, line);) {
    const Step step = steps.emplace_back(ParseStep(line, steps));
    if (step.reads()) {
      reads.push_back(steps.size() - 1);
      input_count = std::max(input_count, std::max<size_t>(step.input, step.detail) + 1);
    } else if (step.kind == Kind::kGive || step.kind == Kind::kDrop) {
      steps[step.operands[0]].output = gives.size();
      gives.push_back(steps.size() - 1);
    }
    if (step.routine != nullptr) {
      row_cost += step.routine->cost * steps[step.operands[0]].width;
    } else if (step.has_value()) {
      row_cost += step.width;
    }
    widest = std::max(widest, step.width);
  }
  if (gives.empty()) FailArgument("`program` gives nothing");
  // Rows in eights leave no elements over from vectors, and a block is never so small that the
  // steps cost more to start than to run.
  const int64_t fitting = kBlockBytes * 32 / PlaceValues(steps, 32);
  block_rows = std::max(fitting, (128 + widest - 1) / widest);
  if (block_rows > 8) block_rows -= block_rows % (block_rows > 64 ? 32 : 8);
  scratch_bytes = PlaceValues(steps, block_rows);
}

}  // namespace tfops
