#include <cinttypes>
#include <new>

#include "weft/runtime/core/cpu_level.h"
#include "weft/runtime/core/engine.h"

namespace weft::core {
namespace {

struct State {
  Team team;
  int64_t memory_bytes = 0;
  std::byte* memory = nullptr;
};

weft_status create(const Execution& largest, int threads, void** result, char* message) {
  if (cpu_level() < weft_artifact_cpu_level) {
    return refuse(WEFT_UNSUPPORTED_CPU, message,
                  "the model was compiled for x86-64-v%" PRId64 ", but this CPU is x86-64-v%d",
                  weft_artifact_cpu_level, cpu_level());
  }
  *result = allocate_touched<State>(1);
  if (*result == nullptr) return refuse_for_memory(message);
  State& state = *new (*result) State{Team(threads)};
  state.memory_bytes = largest.memory_bytes(state.team.size());
  state.memory = allocate_touched<std::byte>(state.memory_bytes);
  return state.memory != nullptr ? WEFT_OK : refuse_for_memory(message);
}

weft_status run(void* own, Execution& execution, void* const* ports, char* message) {
  State& state = *static_cast<State*>(own);
  if (execution.memory_bytes(state.team.size()) > state.memory_bytes) return refuse_sizes(message);
  execution.bind(ports, state.memory);
  return execution.run(weft_artifact_functions, &state.team, message) ? WEFT_OK : WEFT_BAD_VALUE;
}

void destroy(void* own) {
  if (auto* state = static_cast<State*>(own)) {
    free(state->memory);
    state->~State();
  }
  free(own);
}

}  // namespace
}  // namespace weft::core

const weft::core::Engine weft_cpu_engine{weft::core::create, weft::core::run, weft::core::destroy};
