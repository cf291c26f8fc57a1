// Floating-point arithmetic. Approximate instructions give the correctly rounded result.

#include <cmath>

#include "simulator/instructions/families.h"
#include "simulator/instructions/formats.h"
#include "simulator/instructions/lanewise.h"

namespace weft::simulator {
namespace {

struct Reals {
  double a, b, c;
  const Instruction& instruction;
};

using Compute = double (*)(const Reals&);

void run_in_double(Warp& warp, const Instruction& instruction, Compute compute) {
  const RoundingScope rounding(instruction.mode.rounding);
  const Type type = instruction.type.element();
  warp.for_each_lane([&](int lane) {
    uint64_t result = 0;
    for (int shift = 0; shift < instruction.type.count * type.bits; shift += type.bits) {
      const auto read = [&](int i) {
        return read_float(type, warp[instruction.in[i]][lane] >> shift, instruction.mode.flush);
      };
      const double value = compute({read(0), read(1), read(2), instruction});
      result |= write_float(type, value, instruction.mode) << shift;
    }
    warp[instruction.out[0]][lane] = result;
  });
}

template <auto Function>
void in_double(Warp& warp, const Instruction& instruction) {
  run_in_double(warp, instruction, Function);
}

/// Of all the operations, only this one can be harmed by rounding twice, and only to nearest.
double multiply_add(const Reals& x) {
  if (x.instruction.type == kF64 || x.instruction.mode.rounding != Rounding::kNearest)
    return std::fma(x.a, x.b, x.c);
  const double product = x.a * x.b;
  const double sum = product + x.c;
  const double from_c = sum - product;
  return round_to_odd(sum, (product - (sum - from_c)) + (x.c - from_c));
}

/// A NaN loses, and -0 is less than +0.
template <typename T>
T minimum(T a, T b) {
  if (a == b) return std::signbit(a) ? a : b;
  return a < b || std::isnan(b) ? a : b;
}

template <typename T>
T maximum(T a, T b) {
  return -minimum(-a, -b);
}

double approximate_quotient(double a, double b) {
  return std::abs(b) > 0x1p126 ? a * std::copysign(0.0, b) : a / b;
}

/// rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 read and write only the upper word.
double coarse(const Reals& x, double value) {
  if (x.instruction.type != kF64 || !x.instruction.mode.flush) return value;
  return as_f64(std::isnan(value) ? 0x7fffffff'00000000 : bits_of(value) & ~kU32.mask());
}

struct Operation {
  int operands;
  Handler general;
  // Faster handlers, for rounding to nearest with no other modifier.
  Handler plain_f32 = nullptr;
  Handler plain_f64 = nullptr;
};

#define WEFT_GENERAL(...) in_double<[](const Reals& x) -> double { return __VA_ARGS__; }>
#define WEFT_WITH_OPERANDS(read, ...)                                      \
  [[maybe_unused]] const auto a = read(x.a), b = read(x.b), c = read(x.c); \
  return __VA_ARGS__
#define WEFT_PLAIN(read, ...) \
  lanewise<[](const Lane& x) { WEFT_WITH_OPERANDS(read, bits_of(__VA_ARGS__)); }>
#define WEFT_ALL(...)                                                   \
  in_double<[](const Reals& x) { WEFT_WITH_OPERANDS(, __VA_ARGS__); }>, \
      WEFT_PLAIN(as_f32, __VA_ARGS__), WEFT_PLAIN(as_f64, __VA_ARGS__)

constexpr Operation kMultiplyAdd{3, in_double<multiply_add>, WEFT_PLAIN(as_f32, std::fma(a, b, c)),
                                 WEFT_PLAIN(as_f64, std::fma(a, b, c))};
constexpr Operation kDivide{2, WEFT_ALL(a / b)};
constexpr Operation kSquareRoot{1, WEFT_ALL(std::sqrt(a))};

const std::unordered_map<std::string_view, Operation> kOperations{
    {"add", {2, WEFT_ALL(a + b)}},
    {"sub", {2, WEFT_ALL(a - b)}},
    {"mul", {2, WEFT_ALL(a * b)}},
    {"fma", kMultiplyAdd},
    {"mad", kMultiplyAdd},
    {"div", kDivide},
    {"div.full", kDivide},
    {"div.approx", {2, WEFT_GENERAL(approximate_quotient(x.a, x.b))}},
    {"rcp", {1, WEFT_ALL(1 / a)}},
    {"rcp.approx", {1, WEFT_GENERAL(coarse(x, 1 / coarse(x, x.a)))}},
    {"sqrt", kSquareRoot},
    {"sqrt.approx", kSquareRoot},
    {"rsqrt.approx", {1, WEFT_GENERAL(coarse(x, 1 / std::sqrt(coarse(x, x.a))))}},
    {"min", {2, WEFT_ALL(minimum(a, b))}},
    {"max", {2, WEFT_ALL(maximum(a, b))}},
    {"min.NaN", {2, WEFT_ALL(std::isunordered(a, b) ? a + b : minimum(a, b))}},
    {"max.NaN", {2, WEFT_ALL(std::isunordered(a, b) ? a + b : maximum(a, b))}},
    {"neg", {1, WEFT_ALL(-a)}},
    {"abs", {1, WEFT_ALL(std::abs(a))}},
    {"copysign", {2, WEFT_LANEWISE((x.a & x.type.top_bit()) | (x.b & ~x.type.top_bit()))}},
    {"ex2.approx", {1, WEFT_GENERAL(std::exp2(x.a))}},
    {"lg2.approx", {1, WEFT_GENERAL(std::log2(x.a))}},
    {"sin.approx", {1, WEFT_GENERAL(std::sin(x.a))}},
    {"cos.approx", {1, WEFT_GENERAL(std::cos(x.a))}},
    {"tanh.approx", {1, WEFT_GENERAL(std::tanh(x.a))}},
};

}  // namespace

bool decode_float(Decoding& d) {
  if (!d.has_float_type()) return false;
  Instruction instruction{.type = d.take_type(), .mode = d.take_float_mode()};
  const auto found = kOperations.find(d.take_name());
  d.expect(found != kOperations.end() && !instruction.mode.to_integer);
  const Operation& operation = found->second;
  instruction.run = operation.general;
  if (operation.plain_f32 != nullptr && instruction.mode == FloatMode{}) {
    if (instruction.type == kF32) instruction.run = operation.plain_f32;
    if (instruction.type == kF64) instruction.run = operation.plain_f64;
  }
  instruction.out[0] = d.take_result();
  for (int i = 0; i < operation.operands; ++i) instruction.in[i] = d.take_source(instruction.type);
  d.emit(instruction);
  return true;
}

}  // namespace weft::simulator
