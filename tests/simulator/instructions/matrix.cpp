// Tensor cores. All fragments are made of 8x8 tiles, in which lane `l` holds row `l / 4`, at
// columns `2 (l % 4)` and the next.

#include <cstring>

#include "simulator/failure.h"
#include "simulator/instructions/families.h"
#include "simulator/instructions/formats.h"
#include "simulator/instructions/lanewise.h"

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

/// Reads the `count` tiles of a fragment through the descriptor `in[0]`: those of a warp's rows of
/// A, or those of B from column `immediate`. Only the 128-byte swizzle is known.
template <bool Transposed>
void read_described(Warp& warp, const Instruction& instruction) {
  require_whole_warp(warp);
  const uint64_t descriptor = warp[instruction.in[0]][0];
  require(descriptor >> 49 == 1 << 13, kIllegalInstruction, "wgmma needs the 128-byte swizzle");
  const auto field = [&](int shift) { return (descriptor >> shift & 0x3fff) << 4; };
  const Address start = warp.memory().complete_shared_address(field(0));
  const bool is_a = instruction.count == 4;
  Cursor cursor(warp.memory(), instruction, Use::kRead, kTile * sizeof(uint16_t));
  for (int tile = 0; tile < instruction.count; ++tile) {
    const uint64_t side = is_a ? warp.index() % 4 * 16 + tile % 2 * kTile : instruction.immediate;
    const uint64_t depth = (is_a ? tile / 2 : tile) * kTile;
    const Address corner =
        start + (Transposed ? side / 64 * field(16) + side % 64 * 2 + depth / kTile * field(32)
                            : side / kTile * field(32) + depth * 2);
    uint16_t lines[kTile][kTile];
    for (int line = 0; line < kTile; ++line) {
      const Address plain = corner + line * 128;
      std::memcpy(lines[line], cursor.at(warp.thread(line), plain ^ (plain >> 3 & 0x70)),
                  sizeof lines[line]);
    }
    for_each_in_tile([&](int lane, int half, int row, int column) {
      const uint64_t bits = Transposed ? lines[column][row] : lines[row][column];
      uint64_t& result = warp[instruction.out[tile]][lane];
      result = half == 1 ? result | bits << 16 : bits;
    });
  }
}

/// Each warp does its share at once, as `mma`s, so the fences and waits have nothing to do.
void decode_wgmma(Decoding& d) {
  d.expect(d.take("sync") && d.take("aligned"));
  if (const auto step = d.take_any({"fence", "commit_group", "wait_group"})) {
    if (*step == 2) d.take_operand();
    return;
  }
  d.expect(d.take("mma_async") && d.take_type() == kF32);
  const size_t columns = 64 << d.take_one({"m64n64k16", "m64n128k16", "m64n256k16"});
  const Register all_lanes = d.builder().literal(kAllLanes);
  Instruction mma{.run = multiply,
                  .flow = Flow::kCollective,
                  .type = kF32,
                  .source_type = d.take_type(),
                  .count = 2,
                  .members = all_lanes};
  d.expect(d.take_type() == mma.source_type && mma.source_type.bytes() == 2);
  const std::vector<syntax::Operand>& sums = d.take_operand().elements;
  const bool has_fragments = d.peek_operand().kind == syntax::Operand::kList;
  d.expect(sums.size() == columns / 2 && d.take_sources(kU64, mma, 0) == (has_fragments ? 4 : 1));
  const Register b = d.take_source();
  const Register adds = d.take_source();
  d.expect(d.take_operand().value == 1 && d.take_operand().value == 1);

  const auto read = [&](Register descriptor, bool transposed, uint8_t count, uint64_t column) {
    Instruction load{.run = transposed ? read_described<true> : read_described<false>,
                     .flow = Flow::kCollective,
                     .space = Space::kShared,
                     .count = count,
                     .immediate = column,
                     .in = {descriptor},
                     .members = all_lanes};
    for (int i = 0; i < count; ++i)
      mma.in[(count == 4 ? 0 : kFirstOfB) + i] = load.out[i] = d.builder().temporary();
    d.emit(load);
  };
  if (!has_fragments) read(mma.in[0], d.take_operand().value != 0, 4, 0);
  const bool transposes_b = d.take_operand().value != 0;
  for (size_t column = 0; column < columns; column += kTile) {
    read(b, transposes_b, 2, column);
    for (size_t i = 0; i < 4; ++i) {
      mma.out[i] = d.builder().destination(sums[column / 2 + i]);
      mma.in[kFirstOfC + i] =
          d.compute({.run = WEFT_LANEWISE(x.a & 1 ? x.b : 0), .in = {adds, mma.out[i]}});
    }
    d.emit(mma);
  }
}

}  // namespace

bool decode_matrix(Decoding& d) {
  return dispatch(d, {{"mma", decode_mma},
                      {"wgmma", decode_wgmma},
                      {"ldmatrix", decode_tiles<Use::kRead>},
                      {"stmatrix", decode_tiles<Use::kWrite>}});
}

}  // namespace weft::simulator
