// mov, and conversions between generic addresses and those of a state space.

#include "simulator/instructions/families.h"
#include "simulator/instructions/lanewise.h"

namespace weft::simulator {
namespace {

/// Joins `count` registers of `type`, the first at the bottom.
void pack(Warp& warp, const Instruction& instruction) {
  Row result{};
  for (int i = 0; i < instruction.count; ++i) {
    const Row& part = warp[instruction.in[i]];
    for (int lane = 0; lane < kWarpSize; ++lane)
      result[lane] |= (part[lane] & instruction.type.mask()) << i * instruction.type.bits;
  }
  warp.write(instruction.out[0], result);
}

void unpack(Warp& warp, const Instruction& instruction) {
  Row rest = warp[instruction.in[0]];
  for (int i = 0; i < instruction.count; ++i) {
    warp.write(instruction.out[i], rest);
    for (uint64_t& value : rest) value >>= instruction.type.bits;
  }
}

void decode_mov(Decoding& d) {
  const Type whole = d.take_type();
  Instruction instruction;
  const unsigned results = d.take_results(instruction);
  const unsigned sources = d.take_sources(whole, instruction, 0);
  d.expect(results == 1 || sources == 1);
  instruction.count = results * sources;
  instruction.type.bits = 8 * whole.bytes() / instruction.count;
  instruction.run = results > 1 ? unpack : sources > 1 ? pack : WEFT_LANEWISE(x.a);
  d.emit(instruction);
}

void decode_cvta(Decoding& d) {
  const Address window = window_of(d.take_space());
  d.expect(d.take_type() == kU64);
  d.emit({.run = WEFT_LANEWISE(x.a + x.immediate),
          .immediate = d.take("to") ? -window : window,
          .out = {d.take_result()},
          .in = {d.take_source()}});
}

void decode_isspacep(Decoding& d) {
  d.emit({.run = WEFT_LANEWISE(window_of(space_of(x.a)) == x.immediate),
          .immediate = window_of(d.take_space()),
          .out = {d.take_result()},
          .in = {d.take_source()}});
}

}  // namespace

bool decode_move(Decoding& d) {
  return dispatch(d, {{"mov", decode_mov}, {"cvta", decode_cvta}, {"isspacep", decode_isspacep}});
}

}  // namespace weft::simulator
