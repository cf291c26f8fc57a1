// cvt, between any two of the integer and floating-point types.

#include <algorithm>
#include <cmath>

#include "simulator/instructions/families.h"
#include "simulator/instructions/formats.h"
#include "simulator/instructions/lanewise.h"

namespace weft::simulator {
namespace {

uint64_t largest(Type type) { return type.mask() ^ type.sign_bit(); }

uint64_t saturate_integer(const Lane& x) {
  const uint64_t value = x.source_type.extend(x.a);
  if (x.a & x.source_type.sign_bit())
    return std::max<int64_t>(value, x.type.extend(x.type.sign_bit()));
  return std::min(value, largest(x.type));
}

/// Saturates. NaN becomes 0, unless either type has 64 bits.
uint64_t to_integer(Type type, double whole, Type source) {
  if (std::isnan(whole)) return type.bits == 64 || source.bits == 64 ? type.top_bit() : 0;
  const auto half_range = static_cast<double>(type.top_bit());
  if (whole >= (type.is_signed() ? half_range : 2 * half_range)) return largest(type);
  if (whole <= (type.is_signed() ? -half_range : 0)) return type.sign_bit();
  return whole < 0 ? -static_cast<uint64_t>(-whole) : static_cast<uint64_t>(whole);
}

uint64_t convert(const Instruction& instruction, uint64_t bits) {
  const Type from = instruction.source_type.element();
  const Type to = instruction.type.element();
  FloatMode mode = instruction.mode;
  double value = from.is_float() ? read_float(from, bits, mode.flush && from == kF32)
                                 : from_integer(from, bits, to);
  if (mode.to_integer) value = std::nearbyint(value);
  if (!to.is_float()) return to.extend(to_integer(to, value, from));
  mode.flush &= to == kF32;
  return write_float(to, value, mode);
}

void run_conversion(Warp& warp, const Instruction& instruction) {
  const RoundingScope rounding(instruction.mode.rounding);
  warp.for_each_lane([&](int lane) {
    uint64_t result = convert(instruction, warp[instruction.in[0]][lane]);
    if (instruction.type.count == 2)
      result = result << 16 | convert(instruction, warp[instruction.in[1]][lane]);
    warp[instruction.out[0]][lane] = result;
  });
}

}  // namespace

bool decode_conversion(Decoding& d) {
  if (d.opcode() != "cvt") return false;
  Instruction instruction{.run = run_conversion,
                          .type = d.take_type(),
                          .source_type = d.take_type(),
                          .mode = d.take_float_mode()};
  const Type from = instruction.source_type;
  const Type to = instruction.type;
  d.expect(from.count == 1 && (to.is_float() || instruction.mode.to_integer == from.is_float()));
  if (!from.is_float() && !to.is_float()) {
    instruction.run = WEFT_LANEWISE(x.type.extend(x.source_type.extend(x.a)));
    if (instruction.mode.saturate) instruction.run = lanewise<saturate_integer>;
  }
  instruction.out[0] = d.take_result();
  for (int i = 0; i < to.count; ++i) instruction.in[i] = d.take_source(from);
  d.emit(instruction);
  return true;
}

}  // namespace weft::simulator
