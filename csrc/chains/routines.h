// The loops of elementwise work, each over one block that fits in cache. A chain runs several on
// each block, and the kernel of a single op runs one, so both give the same bits.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/cpu.h"
#include "base/dtype.h"

namespace tfops {

// Each operand has `rows` rows of `width` consecutive elements. The result overlaps none of them.
struct Block {
  const void* operands[3];
  void* result;
  int64_t rows;
  int64_t width;

  int64_t size() const { return rows * width; }
};

struct Routine {
  using Function = void (*)(const Block&);

  const char* name;  // That of the op.
  int arity;
  DType operands[3];
  DType result;
  bool folds_rows;       // Whether it gives one element for each row, and not for each element.
  int cost;              // Of an element, in additions.
  Function versions[3];  // Portable, for AVX2 and for AVX-512.

  static int BestVersion() { return UsesAvx2() + UsesAvx512(); }
  void operator()(const Block& block) const { versions[BestVersion()](block); }
};

// The routine that has these dtypes as its last operand and its result. Throws if there is none.
const Routine& FindRoutine(std::string_view name, DType operand, DType result);

inline const Routine& FloatRoutine(std::string_view name) {
  return FindRoutine(name, DType::kFloat32, DType::kFloat32);
}

}  // namespace tfops
