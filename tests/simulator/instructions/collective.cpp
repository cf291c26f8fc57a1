// Shuffles, votes, matches and reductions. Each runs with exactly its members active.

#include "simulator/instructions/families.h"
#include "simulator/machine/warp.h"

namespace weft::simulator {
namespace {

enum Shuffle : uint8_t { kUp, kDown, kButterfly, kIndex };
enum Vote : uint8_t { kAll, kAny, kUniform, kBallot };

void broadcast(Warp& warp, Register result, uint64_t value) {
  Row row;
  row.fill(value);
  warp.write(result, row);
}

void shuffle(Warp& warp, const Instruction& instruction) {
  const Row values = warp[instruction.in[0]];
  warp.for_each_lane([&](int lane) {
    const int b = warp[instruction.in[1]][lane] & 31;
    const uint64_t c = warp[instruction.in[2]][lane];
    const int segment = c >> 8 & 31;
    const int limit = (lane & segment) | (c & 31 & ~segment);
    const int sources[] = {lane - b, lane + b, lane ^ b, (lane & segment) | (b & ~segment)};
    int source = sources[instruction.immediate];
    const bool in_range = instruction.immediate == kUp ? source >= limit : source <= limit;
    if (!in_range) source = lane;
    warp[instruction.out[0]][lane] = warp.active() >> source & 1 ? values[source] : kGarbage;
    warp[instruction.out[1]][lane] = in_range;
  });
}

void vote(Warp& warp, const Instruction& instruction) {
  const Mask ayes = warp.true_lanes(instruction.in[0]) & warp.active();
  const bool all = ayes == warp.active();
  const uint64_t results[] = {all, ayes != 0, all || ayes == 0, ayes};
  broadcast(warp, instruction.out[0], results[instruction.immediate]);
}

void match(Warp& warp, const Instruction& instruction) {
  const Row values = warp[instruction.in[0]];
  warp.for_each_lane([&](int lane) {
    Mask same = 0;
    for (int other = 0; other < kWarpSize; ++other)
      if (((values[other] ^ values[lane]) & instruction.type.mask()) == 0) same |= 1U << other;
    same &= warp.active();
    const bool all = same == warp.active();
    warp[instruction.out[0]][lane] = all || instruction.immediate == kAny ? same : 0;
    warp[instruction.out[1]][lane] = all;
  });
}

void reduce(Warp& warp, const Instruction& instruction) {
  std::optional<uint64_t> total;
  warp.for_each_lane([&](int lane) {
    const uint64_t b = warp[instruction.in[0]][lane];
    const uint64_t a = total.value_or(0);
    const bool less = instruction.type.rank(a) < instruction.type.rank(b);
    const uint64_t results[] = {a + b, less ? a : b, less ? b : a, a & b, a | b, a ^ b};
    total = total ? results[instruction.immediate] : b;
  });
  broadcast(warp, instruction.out[0], total.value_or(0));
}

void decode_members(Decoding& d, Handler run, Decoding::Words modes, int operands) {
  d.take_one({"sync"});
  Instruction instruction{
      .run = run, .flow = Flow::kCollective, .type = d.take_type(), .immediate = d.take_one(modes)};
  d.expect(!instruction.type.is_float() && d.take_results(instruction) <= 2);
  for (int i = 0; i < operands; ++i) instruction.in[i] = d.take_source();
  instruction.members = d.take_source();
  d.emit(instruction);
}

void decode_shfl(Decoding& d) { decode_members(d, shuffle, {"up", "down", "bfly", "idx"}, 3); }
void decode_vote(Decoding& d) { decode_members(d, vote, {"all", "any", "uni", "ballot"}, 1); }
void decode_match(Decoding& d) { decode_members(d, match, {"all", "any"}, 1); }
void decode_redux(Decoding& d) {
  decode_members(d, reduce, {"add", "min", "max", "and", "or", "xor"}, 1);
}

void active_mask(Warp& warp, const Instruction& instruction) {
  broadcast(warp, instruction.out[0], warp.active());
}

void decode_activemask(Decoding& d) {
  d.emit({.run = active_mask, .type = d.take_type(), .out = {d.take_result()}});
}

}  // namespace

bool decode_collective(Decoding& d) {
  return dispatch(d, {{"shfl", decode_shfl},
                      {"vote", decode_vote},
                      {"match", decode_match},
                      {"redux", decode_redux},
                      {"activemask", decode_activemask}});
}

}  // namespace weft::simulator
