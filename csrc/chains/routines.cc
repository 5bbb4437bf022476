#include "chains/routines.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "arithmetic/convert.h"
#include "arithmetic/row_folds.h"
#include "arithmetic/signless.h"
#include "arithmetic/softmax.h"
#include "base/cpu.h"
#include "base/error.h"
#include "chains/curves.h"

namespace tfops {
namespace {

using namespace curves;

using Flag = uint8_t;  // A bool, which is true unless it is zero.

template <class T>
constexpr DType kDTypeOf = std::is_same_v<T, float>     ? DType::kFloat32
                           : std::is_same_v<T, int32_t> ? DType::kInt32
                           : std::is_same_v<T, int64_t> ? DType::kInt64
                                                        : DType::kBool;

// clang-format off
template <class T> T Add(T x, T y) { return Signless<T>(x) + Signless<T>(y); }
template <class T> T Sub(T x, T y) { return Signless<T>(x) - Signless<T>(y); }
template <class T> T Mul(T x, T y) { return Signless<T>(x) * Signless<T>(y); }
template <class T> T Maximum(T x, T y) { return ((x > y) | (x != x)) ? x : y; }
template <class T> T Minimum(T x, T y) { return ((x < y) | (x != x)) ? x : y; }
template <class T> Flag Less(T x, T y) { return x < y; }
template <class T> Flag LessEqual(T x, T y) { return x <= y; }
template <class T> Flag Equal(T x, T y) { return x == y; }
template <class T> Flag NotEqual(T x, T y) { return x != y; }
template <class T> T Pick(Flag condition, T yes, T no) { return condition ? yes : no; }
// clang-format on

Flag And(Flag x, Flag y) { return (x != 0) & (y != 0); }
Flag Or(Flag x, Flag y) { return (x | y) != 0; }
Flag Not(Flag x) { return x == 0; }

float Divide(float x, float y) { return x / y; }
float DivNoNan(float x, float y) { return Choose(y == 0, 0, x / y); }
float MulNoNan(float x, float y) { return Choose(y == 0, 0, x * y); }
float SquaredDifference(float x, float y) { return (x - y) * (x - y); }
float Clip(float x, float lowest, float highest) { return AtLeast(AtMost(x, highest), lowest); }
float Neg(float x) { return -x; }
float Abs(float x) { return std::abs(x); }
float Cube(float x) { return double{x} * x * x; }
float Reciprocal(float x) { return 1 / x; }
float Relu(float x) { return AtLeast(x, 0); }
float Relu6(float x) { return Clip(x, 0, 6); }
float LeakyRelu(float x, float alpha) { return x * Choose(x > 0, 1, alpha); }
float Softsign(float x) { return x / (std::abs(x) + 1); }
float Elu(float x) { return Choose(x < 0, Expm1OfNegative(x), x); }
float Selu(float x) { return Elu(x) * Choose(x < 0, 1.7580993408473768f, 1.0507009873554805f); }

template <auto function, class Result, class... Operands>
void MapElements(int64_t count, Result* __restrict result, const Operands* __restrict... operands) {
  for (int64_t i = 0; i < count; ++i) result[i] = function(operands[i]...);
}

template <auto function, class Result, class... Operands, size_t... positions>
void MapOperands(const Block& block, Result (*)(Operands...), std::index_sequence<positions...>) {
  MapElements<function>(block.size(), static_cast<Result*>(block.result),
                        static_cast<const Operands*>(block.operands[positions])...);
}

template <auto function, size_t kArity>
void Map(const Block& block) {
  MapOperands<function>(block, function, std::make_index_sequence<kArity>());
}

// std::sqrt may set errno, which keeps a loop over it scalar.
template <bool kInverts>
void Roots(const Block& block) {
  const float* const from = static_cast<const float*>(block.operands[0]);
  float* const to = static_cast<float*>(block.result);
  const int64_t count = block.size();
  int64_t i = 0;
#ifdef __x86_64__
  for (; i + 4 <= count; i += 4) {
    const __m128 roots = _mm_sqrt_ps(_mm_loadu_ps(from + i));
    _mm_storeu_ps(to + i, kInverts ? 1 / roots : roots);
  }
#endif
  for (; i < count; ++i) to[i] = kInverts ? 1 / std::sqrt(from[i]) : std::sqrt(from[i]);
}

template <class Fold>
void FoldEachRow(const Block& block) {
  FoldRows(static_cast<const float*>(block.operands[0]), static_cast<float*>(block.result),
           block.rows, block.width, Fold::kStart, Fold());
}

void Means(const Block& block) {
  FoldEachRow<Total>(block);
  float* const means = static_cast<float*>(block.result);
  const float count = block.width;
  for (int64_t row = 0; row < block.rows; ++row) means[row] /= count;
}

template <bool kIsLog>
void Softmax(const Block& block) {
  const auto exp = [](float* x, int64_t count) {
    for (int64_t i = 0; i < count; ++i) x[i] = ExpOfNegative(x[i]);
  };
  NormalizeRows<kIsLog>(exp, static_cast<const float*>(block.operands[0]),
                        static_cast<float*>(block.result), block.rows, block.width);
}

template <Routine::Function function>
[[gnu::flatten]] TFOPS_FMA void WithFma(const Block& block) {
  function(block);
}

template <Routine::Function function>
[[gnu::flatten]] TFOPS_AVX512 void WithAvx512(const Block& block) {
  function(block);
}

template <Routine::Function function>
constexpr Routine OfFloats(const char* name, int cost, bool folds_rows = false) {
  return {name,
          1,
          {DType::kFloat32},
          DType::kFloat32,
          folds_rows,
          cost,
          {function, WithFma<function>, WithFma<function>}};
}

template <auto function, class Result, class... Operands>
constexpr Routine Describe(const char* name, int cost, Result (*)(Operands...)) {
  constexpr Routine::Function map = Map<function, sizeof...(Operands)>;
  return {name,
          sizeof...(Operands),
          {kDTypeOf<Operands>...},
          kDTypeOf<Result>,
          false,
          cost,
          {map, WithFma<map>, WithFma<map>}};
}

template <auto function>
constexpr Routine Each(const char* name, int cost = 1) {
  return Describe<function>(name, cost, function);
}

// Only these compute enough for each load to gain much from AVX-512.
template <auto function>
constexpr Routine Curve(const char* name, int cost) {
  Routine routine = Each<function>(name, cost);
  routine.versions[2] = WithAvx512<Map<function, 1>>;
  return routine;
}

template <class T>
constexpr Routine kOfNumbers[] = {
    Each<Add<T>>("AddV2"),
    Each<Sub<T>>("Sub"),
    Each<Mul<T>>("Mul"),
    Each<Maximum<T>>("Maximum"),
    Each<Minimum<T>>("Minimum"),
    Each<Less<T>>("Less"),
    Each<LessEqual<T>>("LessEqual"),
    Each<Equal<T>>("Equal"),
    Each<NotEqual<T>>("NotEqual"),
    Each<Pick<T>>("SelectV2"),
    Each<Convert<T, Truth>>("Cast"),
    Each<Convert<Truth, T>>("Cast"),
};

constexpr Routine kOthers[] = {
    Each<And>("LogicalAnd"),
    Each<Or>("LogicalOr"),
    Each<Not>("LogicalNot"),
    Each<Convert<float, int32_t>>("Cast"),
    Each<Convert<float, int64_t>>("Cast", 4),
    Each<Convert<int32_t, float>>("Cast", 4),
    Each<Convert<int32_t, int64_t>>("Cast"),
    Each<Convert<int64_t, float>>("Cast", 4),
    Each<Convert<int64_t, int32_t>>("Cast"),
    Each<Divide>("RealDiv", 2),
    Each<DivNoNan>("DivNoNan", 2),
    Each<MulNoNan>("MulNoNan"),
    Each<SquaredDifference>("SquaredDifference"),
    Each<Clip>("ClipByValue"),
    Each<Neg>("Neg"),
    Each<Abs>("Abs"),
    Each<Cube>("Cube", 2),
    Each<Reciprocal>("Reciprocal", 2),
    Each<Relu>("Relu"),
    Each<Relu6>("Relu6"),
    Each<LeakyRelu>("LeakyRelu"),
    Each<Softsign>("Softsign", 2),
    Curve<Elu>("Elu", 5),
    Curve<Selu>("Selu", 5),
    Curve<Exp>("Exp", 5),
    Curve<Sigmoid>("Sigmoid", 5),
    Curve<Tanh>("Tanh", 5),
    Curve<Log>("Log", 6),
    Curve<Log1p>("Log1p", 8),
    Curve<Softplus>("Softplus", 12),
    Curve<Erf>("Erf", 8),
    Curve<Erfc>("Erfc", 10),
    OfFloats<Roots<false>>("Sqrt", 5),
    OfFloats<Roots<true>>("Rsqrt", 8),
    OfFloats<Softmax<false>>("Softmax", 8),
    OfFloats<Softmax<true>>("LogSoftmax", 8),
    OfFloats<FoldEachRow<Total>>("Sum", 2, true),
    OfFloats<Means>("Mean", 2, true),
    OfFloats<FoldEachRow<Largest>>("Max", 2, true),
    OfFloats<FoldEachRow<Smallest>>("Min", 2, true),
};

}  // namespace

const Routine& FindRoutine(std::string_view name, DType operand, DType result) {
  const Routine* found = nullptr;
  const auto search = [&](const auto& routines) {
    for (const Routine& each : routines) {
      const bool fits = each.operands[each.arity - 1] == operand && each.result == result;
      if (fits && each.name == name) found = &each;
    }
  };
  search(kOfNumbers<float>);
  search(kOfNumbers<int32_t>);
  search(kOfNumbers<int64_t>);
  search(kOthers);
  if (found == nullptr) {
    FailArgument("no routine ", Quote(name), " turns ", NameOf(operand), " into ", NameOf(result));
  }
  return *found;
}

}  // namespace tfops
