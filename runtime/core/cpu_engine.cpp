#include <algorithm>
#include <cinttypes>
#include <optional>

#include "weft/runtime/core/cpu_level.h"
#include "weft/runtime/core/engine.h"

namespace weft::core {
namespace {

class CpuEngine final : public Engine {
 public:
  weft_status prepare(const Setup& setup, char* message) override {
    const int level = cpu_level();
    const List<Variant>& variants = weft_artifact.variants;
    const Variant* best =
        std::ranges::find_if(variants, [&](const Variant& each) { return each.level <= level; });
    if (best == variants.end()) {
      return refuse(WEFT_UNSUPPORTED_CPU, message,
                    "the model was compiled for x86-64-v%" PRId64 ", but this CPU is x86-64-v%d",
                    variants[variants.count - 1].level, level);
    }
    codes = best->codes;
    data = setup.data;

    const int workers = team_.emplace(setup.threads, setup.pool).size();
    for (const Code& code : std::span(codes, weft_artifact.description.entry_count))
      bytes_ = std::max(bytes_, setup.largest(code).memory_bytes(workers));
    return memory_.allocate(bytes_) ? WEFT_OK : refuse_for_memory(message);
  }

  void destroy() override { unmake(this); }

  void* allocate(int64_t bytes) override { return allocate_touched(bytes); }
  void release(void* memory) override { free(memory); }
  weft_status copy(void* to, const void* from, int64_t bytes, char* /*message*/) override {
    memmove(to, from, bytes);
    return WEFT_OK;
  }

  weft_status run(int64_t entry, Execution& execution, void* const* ports, char* message) override {
    Team& team = *team_;  // NOLINT(bugprone-unchecked-optional-access)
    if (execution.memory_bytes(team.size()) > bytes_) return refuse_sizes(message);
    execution.bind(ports, memory_.data());
    return execution.run(codes[entry].functions.items, &team, message) ? WEFT_OK : WEFT_BAD_VALUE;
  }

 private:
  std::optional<Team> team_;
  int64_t bytes_ = 0;
  Block<std::byte> memory_;
};

}  // namespace
}  // namespace weft::core

weft::core::Engine* weft_make_cpu_engine() { return weft::core::make<weft::core::CpuEngine>(); }
