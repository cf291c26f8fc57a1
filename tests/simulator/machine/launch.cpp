#include "simulator/machine/launch.h"

#include <algorithm>
#include <cfenv>

#include "simulator/failure.h"
#include "simulator/machine/warp.h"

namespace weft::simulator {
namespace {

constexpr uint32_t kBarriers = 16;

/// A GPU neither sees nor changes the floating-point mode of the thread that waits for it.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

/// Lets the block past the barrier that it waits at. Returns false if it has finished instead.
bool pass_barrier(std::vector<Warp>& warps) {
  const auto waiter =
      std::ranges::find_if(warps, [](const Warp& warp) { return warp.lanes_at_barrier() != 0; });
  if (waiter == warps.end()) return false;
  const int first = std::countr_zero(waiter->lanes_at_barrier());
  const Instruction& barrier = waiter->next_instruction(first);
  const uint32_t number = (*waiter)[barrier.in[0]][first];
  if (number >= kBarriers)
    waiter->fault(first, kIllegalInstruction, concat("there is no barrier ", number));

  uint64_t threads = 0;
  uint64_t ayes = 0;
  for (const Warp& warp : warps) {
    for_each_bit(warp.lanes(), [&](int lane) {
      const bool waits = warp.lanes_at_barrier() >> lane & 1;
      const Instruction& next = warp.next_instruction(lane);
      if (waits && &next == &barrier && kU32.extend(warp[barrier.in[0]][lane]) == number) return;
      waiter->fault(first, kLaunchFailed,
                    concat("thread ", warp.thread(lane), " never reaches this barrier: it ",
                           waits ? concat("waits at another, on line ", next.line) : "has exited"));
    });
    threads += std::popcount(warp.lanes());
    ayes += std::popcount(warp.lanes() & warp.true_lanes(barrier.in[1]));
  }
  const uint64_t result = barrier.immediate == kCountOfTrue ? ayes
                          : barrier.immediate == kAllTrue   ? ayes == threads
                                                            : ayes > 0;
  for (Warp& warp : warps) warp.pass_barrier(result);
  return true;
}

}  // namespace

void run_grid(const Kernel& kernel, const Launch& launch, Heap& heap) {
  const DefaultFloatMode float_mode;
  BlockMemory memory(kernel, launch, heap);

  // With no barriers each warp finishes before the next starts, so they can share registers.
  const size_t stride = kernel.has_barriers ? kernel.registers : 0;
  Row garbage;
  garbage.fill(kGarbage);
  std::vector<Row> registers(stride * (launch.warps() - 1) + kernel.registers, garbage);
  std::vector<Warp> warps;
  for (int i = 0; i < launch.warps(); ++i)
    warps.emplace_back(kernel, launch, memory, &registers[i * stride], i);

  // Backward, so that a kernel that counts on the order of its blocks goes wrong.
  for (uint64_t block = launch.grid.volume(); block-- > 0;) {
    memory.start_block();
    for (Warp& warp : warps) {
      warp.start(launch.grid.position_of(block));
      warp.run();
    }
    while (pass_barrier(warps)) {
      memory.ordering().synchronise_block();
      for (Warp& warp : warps) warp.run();
    }
  }
}

}  // namespace weft::simulator
