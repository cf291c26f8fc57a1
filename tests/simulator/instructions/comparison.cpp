// setp, set, testp, selp and slct.

#include <cmath>

#include "simulator/instructions/families.h"
#include "simulator/instructions/formats.h"
#include "simulator/instructions/lanewise.h"

namespace weft::simulator {
namespace {

/// A comparison is the set of the outcomes that make it true.
enum Outcome : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

template <typename T>
uint64_t holds(uint64_t outcomes, T a, T b) {
  const uint64_t outcome = a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered;
  return (outcomes & outcome) != 0;
}

uint64_t take_outcomes(Decoding& d) {
  // Each name's position, plus one, is its set of outcomes.
  if (const auto as_unsigned = d.take_any({"lo", "", "ls", "hi", "", "hs"}))
    return *as_unsigned + 1;
  return 1 + d.take_one({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu",
                         "gtu", "neu", "geu"});
}

template <bool Flush>
uint64_t compare_floats(const Lane& x) {
  return holds(x.immediate, read_float(x.type, x.a, Flush), read_float(x.type, x.b, Flush));
}

Handler comparer(Type type, bool flush) {
  if (!type.is_float())
    return WEFT_LANEWISE(holds(x.immediate, x.type.rank(x.a), x.type.rank(x.b)));
  if (flush) return lanewise<compare_floats<true>>;
  if (type == kF32) return WEFT_LANEWISE(holds(x.immediate, as_f32(x.a), as_f32(x.b)));
  return lanewise<compare_floats<false>>;
}

constexpr Handler kSelect = WEFT_LANEWISE(x.c & 1 ? x.a : x.b);

/// Takes a comparison and its operands. Returns the last step toward each of `wanted` predicates:
/// the second is for the upper halves of a packed type, and otherwise negates the comparison.
std::vector<Instruction> take_comparison(Decoding& d, Type type, unsigned wanted) {
  const Instruction first{.run = comparer(type, d.take("ftz")),
                          .type = type.element(),
                          .immediate = take_outcomes(d),
                          .in = {d.take_source(type), d.take_source(type)}};
  std::vector<Instruction> steps(wanted, first);
  if (wanted == 2 && type.count == 1) steps[1].immediate = ~first.immediate;
  if (wanted == 2 && type.count == 2) {
    for (const int i : {0, 1})
      steps[1].in[i] = d.compute({.run = WEFT_LANEWISE(x.a >> 16), .in = {first.in[i]}});
  }
  for (const std::string_view logic : {"and", "or", "xor"}) {
    if (!d.take(logic)) continue;
    // A copy, because the first result may replace this operand.
    const Register other = d.compute({.run = WEFT_LANEWISE(x.a), .in = {d.take_source()}});
    for (Instruction& step : steps)
      step = {.run = integer_handler(logic), .in = {d.compute(step), other}};
  }
  return steps;
}

void decode_setp(Decoding& d) {
  Instruction results;
  const unsigned count = d.take_results(results);
  d.expect(count <= 2);
  std::vector<Instruction> steps = take_comparison(d, d.take_type(), count);
  for (unsigned i = 0; i < count; ++i) {
    steps[i].out[0] = results.out[i];
    d.emit(steps[i]);
  }
}

void decode_set(Decoding& d) {
  const Type to = d.take_type();
  const Type from = d.take_type();
  const Register result = d.take_result();
  const Type part = from.count == 2 ? Type{to.kind, 16} : to;
  const uint64_t truth = to.is_float() ? write_float(part, 1) : part.mask();
  const std::vector<Instruction> steps = take_comparison(d, from, from.count);
  Instruction join{.run = integer_handler("or"), .out = {result}};
  for (size_t i = 0; i < steps.size(); ++i) {
    join.in[i] = d.compute(
        {.run = kSelect, .in = {d.builder().literal(truth << 16 * i), kZero, d.compute(steps[i])}});
  }
  d.emit(join);
}

void decode_select(Decoding& d) {
  const Type type = d.take_type();
  Instruction select{
      .run = kSelect, .out = {d.take_result()}, .in = {d.take_source(type), d.take_source(type)}};
  if (d.opcode() == "selp") {
    select.in[2] = d.take_source();
  } else {
    const Type tested = d.take_type();
    select.in[2] = d.compute({.run = comparer(tested, d.take("ftz")),
                              .type = tested,
                              .immediate = kEqual | kGreater,
                              .in = {d.take_source(tested)}});
  }
  d.emit(select);
}

uint64_t has_property(const Lane& x) {
  const int kind = x.type == kF32 ? std::fpclassify(as_f32(x.a)) : std::fpclassify(as_f64(x.a));
  const bool properties[] = {
      kind != FP_NAN && kind != FP_INFINITE, kind == FP_INFINITE, kind != FP_NAN, kind == FP_NAN,
      kind == FP_NORMAL || kind == FP_ZERO,  kind == FP_SUBNORMAL};
  return properties[x.immediate];
}

void decode_testp(Decoding& d) {
  const Type type = d.take_type();
  d.emit({.run = lanewise<has_property>,
          .type = type,
          .immediate =
              d.take_one({"finite", "infinite", "number", "notanumber", "normal", "subnormal"}),
          .out = {d.take_result()},
          .in = {d.take_source(type)}});
}

}  // namespace

bool decode_comparison(Decoding& d) {
  return dispatch(d, {{"setp", decode_setp},
                      {"set", decode_set},
                      {"selp", decode_select},
                      {"slct", decode_select},
                      {"testp", decode_testp}});
}

}  // namespace weft::simulator
