#include <array>
#include <bit>
#include <random>

#include "simulator/tests/gpu.h"

namespace weft::simulator {
namespace {

TEST_CASE("lanes diverge, and meet again at a shuffle") {
  // The odd lanes' detour lies after the shuffle, which the even ones therefore reach first.
  const auto results = results_of(R"(
      mov.b32 %r0, 0; and.b32 %r1, %t, 1; setp.eq.b32 %p0, %r1, 1;
      @%p0 bra detour;
    joined:
      shfl.sync.bfly.b32 %r0, %r0, 1, 31, -1; st.b32 [%y4], %r0;
      ret;
    detour:
      add.s32 %r0, %r0, 2; setp.lt.s32 %p0, %r0, %t;
      @%p0 bra detour;
      bra joined;)",
                                  {.threads = 38});
  CHECK(results == tabulate(38, [](int t) { return t % 2 == 0 ? t + 2 : 0; }));
}

TEST_CASE("warp collectives") {
  const auto [body, expected] = GENERATE(table<std::string, int (*)(int)>({
      {"shfl.sync.up.b32 %r0, %t, 3, 0x1800, -1;", +[](int t) { return t % 8 < 3 ? t : t - 3; }},
      {"shfl.sync.down.b32 %r0, %t, 3, 31, -1;", +[](int t) { return t > 28 ? t : t + 3; }},
      {"shfl.sync.idx.b32 %r0, %t, 2, 0x101f, -1;", +[](int t) { return t / 16 * 16 + 2; }},
      {"shfl.sync.down.b32 %r1|%p0, %t, 3, 31, -1; selp.b32 %r0, 1, 0, %p0;",
       +[](int t) -> int { return t < 29; }},
      {"setp.lt.u32 %p0, %t, 3; vote.sync.ballot.b32 %r0, !%p0, -1;", +[](int) { return -8; }},
      {"and.b32 %r1, %t, 16; shl.b32 %r1, 0xffff, %r1; redux.sync.add.s32 %r0, %t, %r1;",
       +[](int t) { return t < 16 ? 120 : 376; }},
      {"shr.u32 %r1, %t, 1; match.any.sync.b32 %r0, %r1, -1;",
       +[](int t) { return 3 << t / 2 * 2; }},
  }));
  CAPTURE(body);
  CHECK(results_of(body + "st.b32 [%y4], %r0;") == tabulate(32, expected));
}

TEST_CASE("calls, local arrays, tables and indexed branches") {
  const std::string preamble = R"(
    .const .align 4 .u32 primes[4] = {2, 3, 5, 7};
    .func (.param .b32 result) prime(.param .b32 i) {
      .local .align 4 .b8 copy[16];
      .reg .b32 %r<2>; .reg .b64 %d<2>;
      ld.param.b32 %r0, [i]; mov.u64 %d0, primes; mad.wide.u32 %d0, %r0, 4, %d0;
      ld.const.u32 %r1, [%d0]; st.local.u32 [copy+12], %r1;
      cvta.local.u64 %d1, copy; ld.u32 %r1, [%d1+12];
      st.param.b32 [result], %r1;
      ret;
    })";
  const auto results = results_of(R"(
      mov.b32 %r0, -1; rem.u32 %r1, %t, 3; and.b32 %r2, %t, 3;
      cases: .branchtargets calls, done, calls;
      brx.idx %r1, cases;
    calls:
      { .param .b32 argument; .param .b32 answer;
        st.param.b32 [argument], %r2; call (answer), prime, (argument); ld.param.b32 %r0, [answer]; }
    done:
      st.b32 [%y4], %r0;)",
                                  {}, preamble);
  CHECK(results ==
        tabulate(32, [](int t) { return t % 3 == 1 ? -1 : std::array{2, 3, 5, 7}[t % 4]; }));
}

TEST_CASE("a block sums with shared atomics, and counts at a barrier") {
  const auto results = results_of(R"(
      .shared .u32 total;
      setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u32 [total], 0;
      bar.sync 0;
      red.shared.add.u32 [total], %t; setp.lt.u32 %p1, %t, 50;
      bar.red.popc.u32 %r1, 0, %p1;
      ld.shared.u32 %r0, [total]; add.u32 %r0, %r0, %r1; st.b32 [%y4], %r0;)",
                                  {.threads = 100, .blocks = 2});
  CHECK(results == std::vector(100, 4950 + 50));
}

TEST_CASE("cp.async pads a short source with zeros") {
  const auto results = results_of(R"(
      mov.u32 %r1, tile; mad.lo.u32 %r1, %t, 4, %r1; setp.lt.u32 %p0, %t, 20; selp.b32 %r2, 4, 0, %p0;
      cp.async.ca.shared.global [%r1], [%x4], 4, %r2;
      cp.async.commit_group; cp.async.commit_group; cp.async.wait_group 1;
      ld.shared.b32 %r0, [%r1]; st.b32 [%y4], %r0;)",
                                  {.shared_bytes = 128}, ".extern .shared .align 16 .b8 tile[];");
  CHECK(results == tabulate(32, [](int t) { return t < 20 ? t : 0; }));
}

uint16_t encode(int whole, const std::string& type) {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(whole));
  if (type == "bf16" || whole == 0) return bits >> 16;
  return (bits >> 16 & 0x8000) | (((bits & 0x7fffffff) >> 13) - ((127 - 15) << 10));
}

TEST_CASE("mma equals a plain product") {
  const std::string type = GENERATE("f16", "bf16");
  const int depth = GENERATE(8, 16);
  // x holds A, of 16x16, and then B, of 16x8. Both are row-major, as is C in y.
  const std::string fragments_by_hand = R"(
      shr.u32 %r10, %t, 2; and.b32 %r11, %t, 3;
      mad.wide.u32 %d0, %r10, 32, %x; mad.wide.u32 %d0, %r11, 4, %d0;
      ld.b32 %r0, [%d0]; ld.b32 %r1, [%d0+256]; ld.b32 %r2, [%d0+16]; ld.b32 %r3, [%d0+272];
      mad.wide.u32 %d0, %r11, 32, %x; mad.wide.u32 %d0, %r10, 2, %d0;
      ld.b16 %h0, [%d0+512]; ld.b16 %h1, [%d0+528]; ld.b16 %h2, [%d0+640]; ld.b16 %h3, [%d0+656];
      mov.b32 %r4, {%h0, %h1}; mov.b32 %r5, {%h2, %h3};)";
  const std::string fragments_by_ldmatrix = R"(
      .shared .align 16 .b8 tile[768];
      mov.u32 %r10, tile; mad.lo.u32 %r11, %t, 16, %r10; mad.wide.u32 %d0, %t, 16, %x;
      cp.async.cg.shared.global [%r11], [%d0], 16;
      setp.lt.u32 %p0, %t, 16; @%p0 cp.async.cg.shared.global [%r11+512], [%d0+512], 16;
      cp.async.wait_all; bar.warp.sync -1;
      and.b32 %r12, %t, 15; and.b32 %r13, %t, 16; mad.lo.u32 %r12, %r12, 32, %r13; add.u32 %r12, %r12, %r10;
      ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r0, %r1, %r2, %r3}, [%r12];
      ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r4, %r5}, [%r11+512];)";
  const std::string body = concat(
      GENERATE(false, true) ? fragments_by_ldmatrix : fragments_by_hand,
      "mad.wide.u32 %d1, %t, 8, %y; ld.v2.f32 {%r6, %r7}, [%d1]; ld.v2.f32 {%r8, %r9}, [%d1+256];",
      "mma.sync.aligned.m16n8k", depth, ".row.col.f32.", type, ".", type,
      ".f32 {%r6, %r7, %r8, %r9}, ",
      depth == 16 ? "{%r0, %r1, %r2, %r3}, {%r4, %r5}" : "{%r0, %r1}, {%r4}",
      ", {%r6, %r7, %r8, %r9};", "st.v2.f32 [%d1], {%r6, %r7}; st.v2.f32 [%d1+256], {%r8, %r9};");
  CAPTURE(body);

  std::mt19937 random(depth);
  const auto factors = tabulate(384, [&](int) { return static_cast<int>(random() % 41) - 20; });
  const auto expected = tabulate(128, [&](int i) {
    int sum = i;
    for (int k = 0; k < depth; ++k) sum += factors[i / 8 * 16 + k] * factors[256 + k * 8 + i % 8];
    return static_cast<float>(sum);
  });
  const Gpu gpu;
  const Address x = upload(tabulate(384, [&](int i) { return encode(factors[i], type); }));
  const Address y = upload(tabulate(128, [](int i) { return static_cast<float>(i); }));
  REQUIRE(launch(load(body), x, y) == kSuccess);
  CHECK(download<float>(y, 128) == expected);
}

}  // namespace
}  // namespace weft::simulator
