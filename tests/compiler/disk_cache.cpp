#include <sstream>

#include <catch2/catch.hpp>
#include <weft/runtime/check.h>
#include <weft/weft.h>

#include "compiler/scratch.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

CompileStats run_client(const fs::path& cache, const char* environment = "") {
  std::istringstream output(
      output_of(concat(environment, " WEFT_CACHE_DIR=", cache, ' ', fs::path(WEFT_CACHE_CLIENT))));
  int64_t value = 0;
  CompileStats stats{};
  output >> value >> stats.programs_compiled >> stats.kernels_compiled >> stats.programs_loaded;
  CHECK(value == 250'000);
  return stats;
}

TEST_CASE("the disk cache") {
  const ScratchFolder cache;
  const CompileStats first = run_client(cache.path());
  REQUIRE(first.programs_compiled == 1);
  REQUIRE(first.kernels_compiled > 0);

  SECTION("spares a second process all compiling") {
    const CompileStats second = run_client(cache.path());
    CHECK(second.programs_compiled == 0);
    CHECK(second.kernels_compiled == 0);
    CHECK(second.programs_loaded == 1);
  }
  SECTION("replaces damaged entries") {
    using Damage = void (*)(std::string&);
    const Damage damage = GENERATE(
        as<Damage>(), [](std::string& bytes) { bytes.clear(); },
        [](std::string& bytes) { bytes.resize(bytes.size() / 2); },
        [](std::string& bytes) { bytes[bytes.size() / 2] ^= 1; });
    for (const fs::directory_entry& entry : fs::directory_iterator(cache.path())) {
      std::string bytes = read_file(entry);
      if (bytes.empty()) continue;
      damage(bytes);
      std::ofstream(entry.path(), std::ios::binary) << bytes;
    }
    CHECK(run_client(cache.path()).kernels_compiled == first.kernels_compiled);
    CHECK(run_client(cache.path()).programs_compiled == 0);
  }
  SECTION("keeps instruction sets apart") {
    CHECK(run_client(cache.path(), "WEFT_CPU=x86-64-v2").programs_loaded == 0);
  }
  SECTION("is ignored once others can write to it") {
    fs::permissions(cache.path(), fs::perms::others_write, fs::perm_options::add);
    CHECK(run_client(cache.path()).kernels_compiled == first.kernels_compiled);
  }
}

}  // namespace
}  // namespace weft::test
