#pragma once

#include "simulator/machine/warp.h"

namespace weft::simulator {

/// One lane's operands, with the instruction's types and immediate.
struct Lane {
  uint64_t a, b, c, d;
  Type type;
  Type source_type;
  uint64_t immediate;
};

/// The handler for a cheap function of a Lane. Running it on idle lanes too lets it vectorise.
template <auto Function>
void lanewise(Warp& warp, const Instruction& instruction) {
  const Row& a = warp[instruction.in[0]];
  const Row& b = warp[instruction.in[1]];
  const Row& c = warp[instruction.in[2]];
  const Row& d = warp[instruction.in[3]];
  Row result;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    result[lane] = Function(Lane{a[lane], b[lane], c[lane], d[lane], instruction.type,
                                 instruction.source_type, instruction.immediate});
  }
  warp.write(instruction.out[0], result);
}

/// The handler that computes `value` from the Lane `x`.
#define WEFT_LANEWISE(...) lanewise<[](const Lane& x) -> uint64_t { return __VA_ARGS__; }>

}  // namespace weft::simulator
