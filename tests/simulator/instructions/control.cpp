// Branches, calls, barriers and fences.

#include "simulator/failure.h"
#include "simulator/instructions/families.h"
#include "simulator/machine/warp.h"

namespace weft::simulator {
namespace {

void decode_bra(Decoding& d) {
  d.ignore({"uni"});
  d.emit({.flow = Flow::kBranch, .immediate = d.builder().label(d.take_operand().name)});
}

void decode_brx(Decoding& d) {
  d.ignore({"uni", "idx"});
  const Register index = d.take_source();
  d.emit({.flow = Flow::kIndexedBranch,
          .immediate = d.builder().label_table(d.take_operand().name),
          .in = {index}});
}

void decode_ret(Decoding& d) {
  d.ignore({"uni"});
  d.emit({.flow = Flow::kBranch, .immediate = d.builder().return_label()});
}

void decode_call(Decoding& d) {
  d.ignore({"uni"});
  const auto take_list = [&] {
    const bool is_there = d.has_operand() && d.peek_operand().kind == syntax::Operand::kList;
    return is_there ? d.take_operand().elements : std::vector<syntax::Operand>();
  };
  const std::vector<syntax::Operand> results = take_list();
  const std::string_view callee = d.take_operand().name;
  const std::vector<syntax::Operand> arguments = take_list();
  Instruction skip = d.guarded({.flow = Flow::kBranch});
  skip.skip_if = !skip.skip_if;
  d.builder().inline_call(callee, results, arguments, skip);
}

void decode_trap(Decoding& d) {
  d.emit({.run = [](Warp& warp, const Instruction&) {
    warp.for_each_lane([](int) { fail(kLaunchFailed, "the kernel trapped"); });
  }});
}

void order_lanes(Warp& warp, const Instruction&) {
  warp.memory().ordering().synchronise_warp(warp.index(), warp.active());
}

void decode_barrier(Decoding& d) {
  if (d.take("warp")) {
    d.take_one({"sync"});
    return d.emit({.run = order_lanes, .flow = Flow::kCollective, .members = d.take_source()});
  }
  d.ignore({"cta", "aligned"});
  Instruction barrier{.flow = Flow::kBarrier};
  if (d.take_one({"sync", "red"}) == 0) {
    barrier.in[0] = d.take_source();
  } else {
    barrier.type = d.take_type();
    barrier.immediate = d.take_one({"popc", "and", "or"});
    barrier.out[0] = d.take_result();
    barrier.in = {d.take_source(), d.take_source()};
  }
  d.builder().kernel().has_barriers = true;
  d.emit(barrier);
}

/// Every access is visible at once, so a fence has nothing to do.
void decode_fence(Decoding& d) {
  d.ignore({"sc", "acq_rel", "acquire", "release"});
  d.take_one({"cta", "cluster", "gl", "gpu", "sys"});
  d.builder().kernel().has_fences = true;
}

void decode_hint(Decoding& d) {
  d.ignore({"u32", "global", "local", "L1", "L2", "L2::evict_last", "L2::evict_normal"});
  d.take_operand();
}

}  // namespace

bool decode_control(Decoding& d) {
  return dispatch(d, {{"bra", decode_bra},
                      {"brx", decode_brx},
                      {"ret", decode_ret},
                      {"call", decode_call},
                      {"exit", [](Decoding& exit) { exit.emit({.flow = Flow::kExit}); }},
                      {"trap", decode_trap},
                      {"bar", decode_barrier},
                      {"barrier", decode_barrier},
                      {"fence", decode_fence},
                      {"membar", decode_fence},
                      {"nanosleep", decode_hint},
                      {"prefetch", decode_hint}});
}

}  // namespace weft::simulator
