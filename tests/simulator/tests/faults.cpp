#include "simulator/tests/gpu.h"

namespace weft::simulator {
namespace {

constexpr Shape kTwoWarps{.threads = 64};

/// Each thread puts its element in a shared tile, and takes that of thread `t ^ distance`.
std::string exchange(int distance, const std::string& between, const std::string& after = "") {
  return concat(R"(
      .shared .align 4 .b8 tile[256];
      mov.u32 %r1, tile; mad.lo.u32 %r2, %t, 4, %r1; xor.b32 %r3, %t, )",
                distance, R"(; mad.lo.u32 %r3, %r3, 4, %r1;
      ld.global.b32 %r0, [%x4];
      st.shared.b32 [%r2], %r0;
      )",
                between, R"(
      ld.shared.b32 %r0, [%r3];
      st.global.b32 [%y4], %r0;
      )",
                after);
}

const std::string kOverwrite = "st.shared.b32 [%r2], 0;";
const std::string kSyncPairs = "and.b32 %r4, %t, 30; shl.b32 %r4, 3, %r4; bar.warp.sync %r4;";

TEST_CASE("synchronised exchanges pass") {
  const auto [distance, barrier] = GENERATE(table<int, std::string>(
      {{63, "bar.sync 0;"}, {31, "bar.warp.sync -1;"}, {1, kSyncPairs}, {0, ""}}));
  CHECK(
      results_of(exchange(distance, barrier, barrier + kOverwrite), {.threads = 64, .blocks = 2}) ==
      tabulate(64, [distance](int t) { return t ^ distance; }));
}

struct Fault {
  std::string body;
  Result result;
  const char* message;
  Shape shape = kTwoWarps;
};

const std::vector<Fault> kFaults{
    // Missing barriers.
    {exchange(1, ""), kLaunchFailed, "race: thread 1 wrote this on line 13"},
    {exchange(32, ""), kLaunchFailed, "never written"},
    {exchange(32, "bar.warp.sync -1;"), kLaunchFailed, "never written"},
    {exchange(1, "shfl.sync.bfly.b32 %r4, %t, 1, 31, -1;"), kLaunchFailed, "race"},
    {exchange(2, kSyncPairs), kLaunchFailed, "race: thread 2 wrote"},
    {exchange(1, "bar.sync 0;", kOverwrite), kLaunchFailed, "race: thread 1 read"},
    {exchange(32, "bar.sync 0;", "bar.warp.sync -1;" + kOverwrite), kLaunchFailed,
     "race: thread 0 wrote"},
    {exchange(0, "bar.sync 0; ld.shared.b32 %r4, [tile+252]; bar.warp.sync -1;", kOverwrite),
     kLaunchFailed, "race: thread 0 read"},
    {exchange(0, "bar.sync 0; red.shared.add.u32 [tile], 1;"), kLaunchFailed,
     "race: thread 1 updated"},
    {exchange(0, "cp.async.ca.shared.global [%r2], [%x4], 4; bar.sync 0;"), kLaunchFailed,
     "not been waited for"},
    {exchange(0, "cp.async.ca.shared.global [%r2], [%x4], 4; cp.async.wait_group 0;"),
     kLaunchFailed, "not been waited for"},
    {exchange(1, "cp.async.ca.shared.global [%r2], [%x4], 4; bar.sync 0; cp.async.wait_all;"),
     kLaunchFailed, "race: thread 1 wrote"},
    {".shared .u32 flag; mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %r0, 1; @%p0 st.shared.u32 "
     "[flag], 1; ld.shared.u32 %r0, [flag];",
     kLaunchFailed,
     "never written",
     {.threads = 1, .blocks = 2}},
    {"st.global.b32 [%y], %t;", kLaunchFailed, "global-memory race: thread 0 of this block"},
    {"mov.u32 %r0, %ctaid.x; st.b32 [%y4], %r0;", kLaunchFailed, "of another block", {.blocks = 2}},

    // Bad offsets.
    {"ld.global.b32 %r0, [%x4+4];", kIllegalAddress,
     "read of 4 bytes of global memory, at offset 256 of an allocation of 256"},
    {"st.b32 [%y4+-4], 0;", kIllegalAddress, "write of 4 bytes of global memory, at offset -4"},
    {"ld.global.b32 %r0, [%x+65536];", kIllegalAddress, "offset 65536"},
    {"mov.b64 %d0, 0; ld.b32 %r0, [%d0];", kIllegalAddress, "in no allocation"},
    {"ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%x4];", kMisalignedAddress,
     "misaligned read of 16 bytes"},
    {exchange(64, "bar.sync 0;"), kIllegalAddress, "offset 256 of tile"},
    {".shared .align 4 .b8 tile[16]; st.shared.v2.b32 [tile], {0, 0};", kMisalignedAddress,
     "shared"},
    {".local .u32 array[2]; st.local.u32 [array+8], 0;", kIllegalAddress, "offset 8 of array"},
    {"ld.shared.b32 %r0, [%x];", kIllegalAddress, "in no variable"},

    // Threads that stay away.
    {"setp.ge.u32 %p0, %t, 40; @%p0 ret; bar.sync 0;", kLaunchFailed,
     "thread 40 never reaches this barrier"},
    {"setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 0; @!%p0 bar.sync 0;", kLaunchFailed,
     "waits at another"},
    {"setp.ne.u32 %p0, %t, 4; @%p0 shfl.sync.bfly.b32 %r0, %t, 1, 31, -1;", kLaunchFailed,
     "lanes 0x10 are named"},
    {"bar.warp.sync 1;", kIllegalInstruction, "leaves out this lane"},
    {"trap;", kLaunchFailed, "trapped"},
};

TEST_CASE("planted faults are caught, and break the context") {
  const Fault fault = GENERATE(from_range(kFaults));
  CAPTURE(fault.body);
  const Gpu gpu;
  const Address x = allocate(256);
  REQUIRE(launch(load(fault.body), x, allocate(256), fault.shape) == kSuccess);
  CHECK(cuCtxSynchronize() == fault.result);
  CHECK_THAT(last_message(), Catch::Contains(fault.message));
  CHECK(cuMemFree_v2(x) == fault.result);
}

TEST_CASE("a fault names the kernel, the thread and the line") {
  const Gpu gpu;
  REQUIRE(launch(load("ld.global.b32 %r0, [%x4];"), allocate(160), 0, kTwoWarps) == kSuccess);
  REQUIRE(cuCtxSynchronize() == kIllegalAddress);
  CHECK_THAT(last_message(), Catch::Contains("kernel test, block (0, 0, 0), thread (40, 0, 0)") &&
                                 Catch::Contains("line 9: ld.global.b32 %r0, [%x4];"));
}

TEST_CASE("writes to global memory may agree, or be ordered by a barrier") {
  CHECK(results_of("st.b32 [%y], 7; bar.sync 0; xor.b32 %r0, %t, 63; mad.wide.u32 %d0, %r0, 4, %y; "
                   "st.b32 [%d0], %t;",
                   kTwoWarps) == tabulate(64, [](int t) { return t ^ 63; }));
}

}  // namespace
}  // namespace weft::simulator
