// Tensor cores. All fragments are made of 8x8 tiles, in which lane `l` holds row `l / 4`, at
// columns `2 (l % 4)` and the next.

#include <cstring>

#include "simulator/failure.h"
#include "simulator/instructions/families.h"
#include "simulator/instructions/formats.h"
#include "simulator/machine/warp.h"

namespace weft::simulator {
namespace {

constexpr int kTile = 8;
constexpr int kFirstOfB = 4, kFirstOfC = 6;  // in Instruction::in, after the registers of A

template <typename Visit>
void for_each_in_tile(Visit visit) {
  for (int lane = 0; lane < kWarpSize; ++lane)
    for (int half = 0; half < 2; ++half) visit(lane, half, lane / 4, lane % 4 * 2 + half);
}

void require_whole_warp(const Warp& warp) {
  require(warp.active() == kAllLanes, kIllegalInstruction,
          "a matrix instruction needs all 32 lanes");
}

/// D = A B + C, of 16x8 by `count` tiles deep. Each sum is rounded once.
void multiply(Warp& warp, const Instruction& instruction) {
  require_whole_warp(warp);
  const auto read = [&](Type type, int operand, int lane, int half) {
    return read_float(type, warp[instruction.in[operand]][lane] >> 16 * half);
  };
  const Type factor = instruction.source_type;
  const Type sum = instruction.type;
  const bool is_packed = sum.bits == 16;
  double a[2 * kTile][2 * kTile];
  double b[2 * kTile][kTile];
  double c[2 * kTile][kTile];
  for_each_in_tile([&](int lane, int half, int row, int column) {
    for (int k = 0; k < instruction.count; ++k) {
      for (int m = 0; m < 2; ++m)
        a[kTile * m + row][kTile * k + column] = read(factor, 2 * k + m, lane, half);
      b[kTile * k + column][row] = read(factor, kFirstOfB + k, lane, half);
    }
    for (int m = 0; m < 2; ++m) {
      c[kTile * m + row][column] = is_packed ? read(sum, kFirstOfC + m, lane, half)
                                             : read(sum, kFirstOfC + 2 * m + half, lane, 0);
    }
  });
  for (int m = 0; m < 2 * kTile; ++m)
    for (int k = 0; k < instruction.count * kTile; ++k)
      for (int n = 0; n < kTile; ++n) c[m][n] += a[m][k] * b[k][n];
  for_each_in_tile([&](int lane, int half, int row, int column) {
    for (int m = 0; m < 2; ++m) {
      const uint64_t bits = write_float(sum, c[kTile * m + row][column]);
      uint64_t& result = warp[instruction.out[is_packed ? m : 2 * m + half]][lane];
      result = is_packed && half == 1 ? result | bits << 16 : bits;
    }
  });
}

void decode_mma(Decoding& d) {
  d.expect(d.take("sync") && d.take("aligned") && d.take("row") && d.take("col"));
  Instruction mma{.run = multiply,
                  .flow = Flow::kCollective,
                  .type = d.take_type(),
                  .source_type = d.take_type(),
                  .members = d.builder().literal(kAllLanes)};
  mma.count = 1 + d.take_one({"m16n8k8", "m16n8k16"});
  d.expect(d.take_type() == mma.source_type && d.take_type() == mma.type);
  d.expect(mma.source_type.is_float() && mma.source_type.bytes() == 2);
  d.expect(mma.type == kF32 || (mma.type == mma.source_type && mma.type.kind == Type::kFloat));
  const unsigned sums = mma.type == kF32 ? 4 : 2;
  d.expect(d.take_results(mma) == sums && d.take_sources(kU32, mma, 0) == 2U * mma.count &&
           d.take_sources(kU32, mma, kFirstOfB) == mma.count &&
           d.take_sources(mma.type, mma, kFirstOfC) == sums);
  d.emit(mma);
}

/// ldmatrix and stmatrix: lane `8 t + r` holds the address of row `r` of tile `t`.
template <Use Direction, bool Transposed>
void move_tiles(Warp& warp, const Instruction& instruction) {
  require_whole_warp(warp);
  Cursor cursor(warp.memory(), instruction, Direction, kTile * sizeof(uint16_t));
  std::byte* rows[kWarpSize];
  warp.for_each_lane([&](int lane) {
    if (lane >= kTile * instruction.count) return;
    rows[lane] = cursor.at(warp.thread(lane), warp.address(instruction, lane));
    require(cursor.space() == Space::kShared, kIllegalAddress, "a tile must be in shared memory");
  });
  for (int tile = 0; tile < instruction.count; ++tile) {
    for_each_in_tile([&](int lane, int half, int row, int column) {
      if (Transposed) std::swap(row, column);
      std::byte* element = rows[kTile * tile + row] + column * sizeof(uint16_t);
      uint16_t bits = warp[instruction.in[1 + tile]][lane] >> 16 * half;
      if (Direction == Use::kWrite) {
        std::memcpy(element, &bits, sizeof bits);
      } else {
        std::memcpy(&bits, element, sizeof bits);
        uint64_t& result = warp[instruction.out[tile]][lane];
        result = half == 1 ? result | uint64_t{bits} << 16 : bits;
      }
    });
  }
}

template <Use Direction>
void decode_tiles(Decoding& d) {
  d.expect(d.take("sync") && d.take("aligned") && d.take("m8n8") && d.take("b16"));
  Instruction move{
      .run = d.take("trans") ? move_tiles<Direction, true> : move_tiles<Direction, false>,
      .flow = Flow::kCollective,
      .space = d.take_space(),
      .members = d.builder().literal(kAllLanes)};
  move.count = 1 << d.take_one({"x1", "x2", "x4"});
  if (Direction == Use::kRead) d.expect(d.take_results(move) == move.count);
  d.take_address(move);
  if (Direction == Use::kWrite) d.expect(d.take_sources(kU32, move, 1) == move.count);
  d.emit(move);
}

}  // namespace

bool decode_matrix(Decoding& d) {
  return dispatch(d, {{"mma", decode_mma},
                      {"ldmatrix", decode_tiles<Use::kRead>},
                      {"stmatrix", decode_tiles<Use::kWrite>}});
}

}  // namespace weft::simulator
