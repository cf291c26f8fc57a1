// Integer arithmetic, logic and bit manipulation.

#include <algorithm>

#include "simulator/instructions/families.h"
#include "simulator/instructions/lanewise.h"

namespace weft::simulator {
namespace {

using Wide = __int128_t;

/// PTX leaves the result of a division by zero unspecified.
constexpr uint64_t kUnspecified = kGarbage;

Wide widen(Type type, uint64_t value) {
  return type.is_signed() ? Wide{static_cast<int64_t>(type.extend(value))}
                          : Wide{value & type.mask()};
}

uint64_t low_bits(uint64_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}
uint64_t sign_fill(Type type, uint64_t value) { return value & type.sign_bit() ? ~uint64_t{0} : 0; }
uint64_t magnitude(Type type, uint64_t value) {
  return (type.extend(value) ^ sign_fill(type, value)) - sign_fill(type, value);
}
uint64_t saturate(Wide value) { return std::clamp<Wide>(value, INT32_MIN, INT32_MAX); }

uint64_t minimum(const Lane& x) { return x.type.rank(x.a) < x.type.rank(x.b) ? x.a : x.b; }
uint64_t maximum(const Lane& x) { return x.type.rank(x.a) < x.type.rank(x.b) ? x.b : x.a; }
uint64_t sum(const Lane& x) { return x.a + x.b; }
uint64_t wide_product(const Lane& x) { return x.type.extend(x.a) * x.type.extend(x.b); }

uint64_t high_product(const Lane& x) {
  return static_cast<__uint128_t>(widen(x.type, x.a)) * widen(x.type, x.b) >> x.type.bits;
}

uint64_t product24(const Lane& x) {
  return Type{x.type.kind, 24}.extend(x.a) * Type{x.type.kind, 24}.extend(x.b);
}

uint64_t quotient(const Lane& x) {
  if ((x.b & x.type.mask()) == 0) return kUnspecified;
  const uint64_t negate = sign_fill(x.type, x.a ^ x.b);
  return (magnitude(x.type, x.a) / magnitude(x.type, x.b) ^ negate) - negate;
}

uint64_t remainder(const Lane& x) {
  return (x.b & x.type.mask()) == 0 ? kUnspecified : x.a - quotient(x) * x.b;
}

uint64_t shift_right(Type type, uint64_t value, uint32_t distance) {
  const uint64_t fill = sign_fill(type, value);
  return (distance < 64 ? (type.extend(value) ^ fill) >> distance : 0) ^ fill;
}

uint64_t joined(const Lane& x) { return x.b << 32 | (x.a & kU32.mask()); }
uint32_t clamped(uint64_t distance) { return std::min<uint32_t>(distance, 32); }

uint64_t extract_field(const Lane& x) {
  const uint64_t length = x.c & 0xff;
  if (length == 0) return 0;
  const uint64_t field = shift_right(x.type, x.a, x.b & 0xff);
  return Type{x.type.kind, static_cast<uint8_t>(std::min<uint64_t>(length, 64))}.extend(field);
}

uint64_t insert_field(const Lane& x) {
  const uint64_t position = x.c & 0xff;
  if (position >= 64) return x.b;
  const uint64_t field = low_bits(x.d & 0xff) << position;
  return (x.b & ~field) | (x.a << position & field);
}

/// The position of the highest bit that differs from the sign, or -1.
int highest_bit(const Lane& x) {
  return std::bit_width(x.type.extend(x.a) ^ sign_fill(x.type, x.a)) - 1;
}

uint64_t reversed(const Lane& x) {
  uint64_t result = 0;
  for (int bit = 0; bit < x.type.bits; ++bit) result = result << 1 | (x.a >> bit & 1);
  return result;
}

uint64_t permute(const Lane& x, uint64_t selectors) {
  uint64_t result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    uint64_t byte = joined(x) >> 8 * (selectors & 7) & 0xff;
    if (selectors & 8) byte = byte & 0x80 ? 0xff : 0;
    result |= byte << 8 * i;
  }
  return result;
}

/// A named mode of prmt: `c` picks one of four sets of selectors.
template <uint64_t Selectors>
uint64_t permute_mode(const Lane& x) {
  return permute(x, Selectors >> 16 * (x.c & 3));
}

uint64_t look_up_bits(const Lane& x) {
  uint64_t result = 0;
  for (int row = 0; row < 8; ++row) {
    if (x.d >> row & 1)
      result |= (row & 4 ? x.a : ~x.a) & (row & 2 ? x.b : ~x.b) & (row & 1 ? x.c : ~x.c);
  }
  return result;
}

uint64_t extend_from(const Lane& x, uint32_t bits) {
  return bits == 0 ? 0 : Type{x.type.kind, static_cast<uint8_t>(bits)}.extend(x.a);
}

uint64_t dot_product(const Lane& x, int terms, int first_byte) {
  const Type left{x.type.kind, static_cast<uint8_t>(32 / terms)};
  const Type right{x.source_type.kind, 8};
  uint64_t result = x.c;
  for (int i = 0; i < terms; ++i)
    result += left.extend(x.a >> left.bits * i) * right.extend(x.b >> 8 * (first_byte + i));
  return result;
}

template <auto Function>
uint64_t on_halves(const Lane& x) {
  Lane high = x;
  high.a >>= 16;
  high.b >>= 16;
  return Function(high) << 16 | (Function(x) & 0xffff);
}

struct Operation {
  int operands;
  Handler run;
  Handler run_packed = nullptr;
};

const std::unordered_map<std::string_view, Operation> kOperations{
    {"add", {2, lanewise<sum>, lanewise<on_halves<sum>>}},
    {"min", {2, lanewise<minimum>, lanewise<on_halves<minimum>>}},
    {"max", {2, lanewise<maximum>, lanewise<on_halves<maximum>>}},
    {"sub", {2, WEFT_LANEWISE(x.a - x.b)}},
    {"add.sat", {2, WEFT_LANEWISE(saturate(widen(x.type, x.a) + widen(x.type, x.b)))}},
    {"sub.sat", {2, WEFT_LANEWISE(saturate(widen(x.type, x.a) - widen(x.type, x.b)))}},
    {"mul.lo", {2, WEFT_LANEWISE(x.a * x.b)}},
    {"mul.hi", {2, lanewise<high_product>}},
    {"mul.wide", {2, lanewise<wide_product>}},
    {"mad.lo", {3, WEFT_LANEWISE(x.a * x.b + x.c)}},
    {"mad.hi", {3, WEFT_LANEWISE(high_product(x) + x.c)}},
    {"mad.wide", {3, WEFT_LANEWISE(wide_product(x) + x.c)}},
    {"mul24.lo", {2, lanewise<product24>}},
    {"mul24.hi", {2, WEFT_LANEWISE(product24(x) >> 16)}},
    {"mad24.lo", {3, WEFT_LANEWISE(product24(x) + x.c)}},
    {"mad24.hi", {3, WEFT_LANEWISE((product24(x) >> 16) + x.c)}},
    {"div", {2, lanewise<quotient>}},
    {"rem", {2, lanewise<remainder>}},
    {"neg", {1, WEFT_LANEWISE(-x.a)}},
    {"abs", {1, WEFT_LANEWISE(magnitude(x.type, x.a))}},
    {"sad", {3, WEFT_LANEWISE(maximum(x) - minimum(x) + x.c)}},
    {"dp4a", {3, WEFT_LANEWISE(dot_product(x, 4, 0))}},
    {"dp2a.lo", {3, WEFT_LANEWISE(dot_product(x, 2, 0))}},
    {"dp2a.hi", {3, WEFT_LANEWISE(dot_product(x, 2, 2))}},
    {"and", {2, WEFT_LANEWISE(x.a & x.b)}},
    {"or", {2, WEFT_LANEWISE(x.a | x.b)}},
    {"xor", {2, WEFT_LANEWISE(x.a ^ x.b)}},
    {"not", {1, WEFT_LANEWISE(~x.a)}},
    {"cnot", {1, WEFT_LANEWISE((x.a & x.type.mask()) == 0)}},
    {"lop3", {4, lanewise<look_up_bits>}},
    {"shl", {2, WEFT_LANEWISE(kU32.extend(x.b) < 64 ? x.a << kU32.extend(x.b) : 0)}},
    {"shr", {2, WEFT_LANEWISE(shift_right(x.type, x.a, x.b))}},
    {"shf.l.wrap", {3, WEFT_LANEWISE(joined(x) << x.c % 32 >> 32)}},
    {"shf.r.wrap", {3, WEFT_LANEWISE(joined(x) >> x.c % 32)}},
    {"shf.l.clamp", {3, WEFT_LANEWISE(joined(x) << clamped(x.c) >> 32)}},
    {"shf.r.clamp", {3, WEFT_LANEWISE(joined(x) >> clamped(x.c))}},
    {"popc", {1, WEFT_LANEWISE(std::popcount(x.a & x.type.mask()))}},
    {"clz", {1, WEFT_LANEWISE(x.type.bits - 1 - highest_bit(x))}},
    {"bfind", {1, lanewise<highest_bit>}},
    {"bfind.shiftamt",
     {1, WEFT_LANEWISE(highest_bit(x) < 0 ? -1 : x.type.bits - 1 - highest_bit(x))}},
    {"brev", {1, lanewise<reversed>}},
    {"bfe", {3, lanewise<extract_field>}},
    {"bfi", {4, lanewise<insert_field>}},
    {"bmsk.wrap", {2, WEFT_LANEWISE(low_bits(x.b % 32) << x.a % 32)}},
    {"bmsk.clamp", {2, WEFT_LANEWISE(low_bits(clamped(x.b)) << clamped(x.a))}},
    {"szext.wrap", {2, WEFT_LANEWISE(extend_from(x, x.b % 32))}},
    {"szext.clamp", {2, WEFT_LANEWISE(extend_from(x, clamped(x.b)))}},
    {"prmt", {3, WEFT_LANEWISE(permute(x, x.c))}},
    {"prmt.f4e", {3, lanewise<permute_mode<0x6543'5432'4321'3210>>}},
    {"prmt.b4e", {3, lanewise<permute_mode<0x0123'7012'6701'5670>>}},
    {"prmt.rc8", {3, lanewise<permute_mode<0x3333'2222'1111'0000>>}},
    {"prmt.ecl", {3, lanewise<permute_mode<0x3333'3222'3211'3210>>}},
    {"prmt.ecr", {3, lanewise<permute_mode<0x3210'2210'1110'0000>>}},
    {"prmt.rc16", {3, lanewise<permute_mode<0x3232'1010'3232'1010>>}},
};

/// Adds or subtracts `in[1]` and the carry `in[2]`. The new carry goes to `out[1]`.
void run_with_carry(Warp& warp, const Instruction& instruction) {
  const uint64_t mask = instruction.type.mask();
  const Wide sign = instruction.immediate ? -1 : 1;
  warp.for_each_lane([&](int lane) {
    const auto read = [&](int i) { return Wide{warp[instruction.in[i]][lane] & mask}; };
    const Wide result = read(0) + sign * (read(1) + (read(2) & 1));
    warp[instruction.out[0]][lane] = result;
    warp[instruction.out[1]][lane] = result >> instruction.type.bits & 1;
  });
}

void decode_with_carry(Decoding& d, Instruction instruction, bool carries_in, bool carries_out) {
  const Register carry = d.builder().carry_flag();
  instruction.in = {d.take_source(), d.take_source()};
  if (d.opcode().starts_with("mad")) {
    instruction.run = integer_handler(d.take_one({"lo", "hi"}) == 0 ? "mul.lo" : "mul.hi");
    instruction.in = {d.compute(instruction), d.take_source()};
  } else {
    d.expect(d.opcode().starts_with("add") || d.opcode().starts_with("sub"));
  }
  instruction.run = run_with_carry;
  instruction.immediate = d.opcode().starts_with("sub");
  instruction.in[2] = carries_in ? carry : kZero;
  instruction.out[1] = carries_out ? carry : kSink;
  d.emit(instruction);
}

}  // namespace

Handler integer_handler(std::string_view name) { return kOperations.at(name).run; }

void decode_integer(Decoding& d) {
  Instruction instruction{.type = d.take_type()};
  d.expect(!instruction.type.is_float());
  if (d.opcode().starts_with("dp")) instruction.source_type = d.take_type();

  const bool carries_in = d.opcode() == "addc" || d.opcode() == "subc" || d.opcode() == "madc";
  const bool carries_out = d.take("cc");
  if (carries_in || carries_out) {
    instruction.out[0] = d.take_result();
    return decode_with_carry(d, instruction, carries_in, carries_out);
  }
  const auto found = kOperations.find(d.take_name());
  d.expect(found != kOperations.end());
  const Operation& operation = found->second;
  instruction.run = instruction.type.count == 1 ? operation.run : operation.run_packed;
  d.expect(instruction.run != nullptr);
  instruction.out[0] = d.take_result();
  for (int i = 0; i < operation.operands; ++i) instruction.in[i] = d.take_source();
  d.emit(instruction);
}

}  // namespace weft::simulator
