#include <bit>

#include "simulator/tests/gpu.h"

namespace weft::simulator {
namespace {

struct Case {
  const char* ptx;  ///< leaves its result in %h0, %r0, %d0 or %p0
  uint64_t expected;
};

const std::vector<Case> kCases{
    {"add.sat.s32 %r0, 2147483647, 5;", 0x7fffffff},
    {"mov.b32 %r1, 0x0001ffff; add.s16x2 %r0, %r1, %r1;", 0x0002fffe},
    {"mul.hi.s32 %r0, -2, 3;", 0xffffffff},
    {"mul.hi.u64 %d0, -1, -1;", 0xfffffffffffffffe},
    {"mul.hi.s64 %d0, 0x8000000000000000, 2;", ~uint64_t{0}},
    {"mul.wide.u32 %d0, -1, 2;", 0x1fffffffe},
    {"mad.wide.s32 %d0, -1, 2, 5;", 3},
    {"div.s32 %r0, -7, 2;", 0xfffffffd},
    {"div.s64 %d0, 0x8000000000000000, -1;", 0x8000000000000000},
    {"rem.s16 %h0, -7, 2;", 0xffff},
    {"rem.u32 %r0, -1, 10;", 5},
    {"min.s32 %r0, -1, 1;", 0xffffffff},
    {"min.u32 %r0, -1, 1;", 1},
    {"abs.s16 %h0, -5;", 5},
    {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 1, 1;", 3},
    {"sub.cc.u64 %d1, 0, 1; subc.u64 %d0, 5, 1;", 3},
    {"mad.lo.cc.u32 %r1, -1, -1, -1; madc.hi.u32 %r0, -1, -1, 0;", 0xffffffff},
    {"shl.b32 %r0, 1, 32;", 0},
    {"shr.s32 %r0, -8, 100;", 0xffffffff},
    {"shr.u16 %h0, -1, 15;", 1},
    {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33;", 3},
    {"shf.r.clamp.b32 %r0, 1, 2, 33;", 2},
    {"clz.b32 %r0, 0;", 32},
    {"popc.b32 %r0, -1;", 32},
    {"bfind.s32 %r0, -5;", 2},
    {"brev.b32 %r0, 6;", 0x60000000},
    {"bfe.s32 %r0, 0xf00, 8, 4;", 0xffffffff},
    {"bfe.u32 %r0, 0x80000000, 28, 8;", 8},
    {"bfi.b32 %r0, 0xab, -1, 8, 4;", 0xfffffbff},
    {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x8714;", 0xff771144},
    {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x96;", 0x96},
    {"dp4a.s32.u32 %r0, 0xff01, 0xff02, 1;", 0xffffff04},
    {"mov.b64 {%r1, %r2}, 0x100000002; mov.b64 %d0, {%r2, %r1};", 0x200000001},

    {"add.rn.f32 %r0, 0f3F800000, 0f30000000;", 0x3f800000},
    {"add.rp.f32 %r0, 0f3F800000, 0f00000001;", 0x3f800001},
    {"sub.rz.f64 %d0, 0d3FF0000000000000, 0d0000000000000001;", 0x3fefffffffffffff},
    {"sub.rm.f32 %r0, 0f3F800000, 0f3F800000;", 0x80000000},
    {"mul.ftz.f32 %r0, 0f80800000, 0f3F000000;", 0x80000000},
    {"mul.f32 %r0, 0f00800000, 0f3F000000;", 0x00400000},
    {"add.sat.f32 %r0, 0f7FC00000, 0f3F800000;", 0},
    {"div.rn.f32 %r0, 0f00000000, 0f00000000;", 0x7fffffff},
    // The product is a tie, which an addend far below a double's precision breaks.
    {"fma.rn.ftz.f32 %r0, 0f3F800800, 0f3F800800, 0f00800000;", 0x3f801001},
    {"min.f32 %r0, 0f00000000, 0f80000000;", 0x80000000},
    {"max.f32 %r0, 0f7FC00000, 0fBF800000;", 0xbf800000},
    {"max.NaN.f32 %r0, 0f7FC00000, 0fBF800000;", 0x7fffffff},
    {"copysign.f32 %r0, 0fBF800000, 0f40000000;", 0xc0000000},
    {"ex2.approx.ftz.f32 %r0, 0f40400000;", 0x41000000},
    {"rcp.approx.ftz.f64 %d0, 0d4008000000000000;", 0x3fd5555500000000},
    {"mov.b32 %r1, 0x40003c00; fma.rn.f16x2 %r0, %r1, %r1, %r1;", 0x46004000},
    {"mov.b16 %h1, 0x4040; mul.rn.bf16 %h0, %h1, %h1;", 0x4110},

    {"cvt.rn.f16.f32 %h0, 0f477FF000;", 0x7c00},
    {"cvt.rz.f16.f32 %h0, 0f4F000000;", 0x7bff},
    {"cvt.rn.f16.f32 %h0, 0f33000000;", 0},
    {"cvt.rp.f16.f32 %h0, 0f00000001;", 1},
    {"cvt.rn.bf16.f32 %h0, 0f3F818000;", 0x3f82},
    {"cvt.rn.f16x2.f32 %r0, 0f3F800000, 0f40000000;", 0x3c004000},
    {"mov.b16 %h1, 0x8001; cvt.f32.f16 %r0, %h1;", 0xb3800000},
    {"cvt.rn.f32.u64 %r0, 0x8000008000000001;", 0x5f000001},
    {"cvt.rz.f64.s64 %d0, 0x7fffffffffffffff;", 0x43dfffffffffffff},
    {"cvt.rn.f32.s32 %r0, -3;", 0xc0400000},
    {"cvt.rni.s32.f32 %r0, 0f40200000;", 2},
    {"cvt.rmi.f32.f32 %r0, 0fBF000000;", 0xbf800000},
    {"cvt.rzi.s32.f32 %r0, 0f7F800000;", 0x7fffffff},
    {"cvt.rzi.u32.f32 %r0, 0fBF800000;", 0},
    {"cvt.rzi.s32.f32 %r0, 0f7FC00000;", 0},
    {"cvt.rzi.s64.f32 %d0, 0f7FC00000;", 0x8000000000000000},
    {"mov.b32 %r1, 0x180; cvt.s32.s8 %r0, %r1;", 0xffffff80},
    {"cvt.sat.u16.s32 %h0, -4;", 0},
    {"cvt.sat.s16.u32 %h0, -4;", 0x7fff},

    {"setp.lt.s32 %p0, -1, 0;", 1},
    {"setp.lo.u32 %p0, -1, 0;", 0},
    {"setp.ne.f32 %p0, 0f7FC00000, 0f00000000;", 0},
    {"setp.neu.f64 %p0, 0d7FF8000000000000, 0d0000000000000000;", 1},
    {"setp.eq.s32 %p1, 0, 1; setp.gt.and.s32 %p2|%p0, 0, 1, !%p1;", 1},
    {"mov.b32 %r1, 0x3c000000; mov.b32 %r2, 0; setp.gt.f16x2 %p1|%p0, %r1, %r2;", 1},
    {"mov.b32 %r1, 0x3c000000; mov.b32 %r2, 0; set.gt.f16x2.f16x2 %r0, %r1, %r2;", 0x3c000000},
    {"set.le.u32.f32 %r0, 0f00000000, 0f80000000;", 0xffffffff},
    {"slct.b32.s32 %r0, 1, 2, -1;", 2},
    {"testp.subnormal.f32 %p0, 0f00000001;", 1},

    {"st.u8 [%x], 0xfe; ld.global.nc.s8 %r0, [%x];", 0xfffffffe},
    {"st.global.v2.b16 [%x], {1, 2}; ld.b32 %r0, [%x];", 0x20001},
    {"st.u32 [%x], 3; atom.inc.u32 %r1, [%x], 3; ld.u32 %r0, [%x];", 0},
    {"st.u32 [%x], 3; atom.cas.b32 %r1, [%x], 3, 9; ld.u32 %r0, [%x];", 9},
    {"st.u32 [%x], 1; red.global.add.f32 [%x], 0f00000001; ld.u32 %r0, [%x];", 0},
};

std::string store_result(const std::string& ptx) {
  if (ptx.contains("%p0")) return "selp.b32 %r0, 1, 0, %p0; st.b32 [%y], %r0;";
  if (ptx.contains("%h0")) return "st.b16 [%y], %h0;";
  return ptx.contains("%d0") ? "st.b64 [%y], %d0;" : "st.b32 [%y], %r0;";
}

TEST_CASE("instructions compute what the PTX ISA says") {
  const Case test = GENERATE(from_range(kCases));
  CAPTURE(test.ptx);
  const Gpu gpu;
  const Address y = upload<uint64_t>({0});
  REQUIRE(launch(load(test.ptx + store_result(test.ptx)), allocate(8), y, {.threads = 1}) ==
          kSuccess);
  CHECK(download<uint64_t>(y, 1)[0] == test.expected);
}

TEST_CASE("what is not understood is a load error that names it") {
  const auto [body, named] = GENERATE(table<std::string, std::string>({
      {"frob.b32 %r0, %r1;", "'frob.b32'"},
      {"add.wild.f32 %r0, %r1, %r2;", "'add.wild.f32'"},
      {"ld.global.wild.b32 %r0, [%x];", "'ld.global.wild.b32'"},
      {"add.s32 %r0, %r1;", "'add.s32' with 2 operands"},
      {"mov.b32 %r0, %r16;", "'%r16'"},
      {"bra nowhere;", "'nowhere'"},
      {"call missing;", "'missing'"},
      {"mov.b32 %r0 %r1;", "expected ','"},
  }));
  const Gpu gpu;
  char log[200] = "";
  int options[] = {kErrorLog, kErrorLogBytes};
  void* values[] = {log, std::bit_cast<void*>(sizeof log)};
  Handle module = 0;
  CHECK(cuModuleLoadDataEx(&module, module_with(body).c_str(), 2, options, values) == kInvalidPtx);
  CHECK_THAT(log, Catch::Contains(named) && Catch::Contains("line 9"));
}

}  // namespace
}  // namespace weft::simulator
