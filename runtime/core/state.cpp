#include "weft/runtime/core/state.h"

#include <algorithm>

namespace weft::core {
namespace {

constexpr const List<InitialState>& kStates = weft_artifact.states;

bool needs_spare(const Engine& engine, int64_t state) {
  for (int64_t entry = 0; entry < weft_artifact.description.entry_count; ++entry) {
    const Schedule& schedule = *engine.codes[entry].schedule;
    for (int64_t i = 0; const int64_t written : weft_artifact.bindings[entry].written) {
      if (schedule[schedule.outputs][i++].reuses < 0 && written == state) return true;
    }
  }
  return false;
}

}  // namespace

weft_status State::prepare(Engine& engine, char* message) {
  if (!current_.allocate(kStates.count) || !spares_.allocate(kStates.count))
    return refuse_for_memory(message);
  for (int64_t i = 0; i < kStates.count; ++i) {
    current_[i] = engine.allocate(kStates[i].bytes);
    if (current_[i] == nullptr) return refuse_for_memory(message);
    if (!needs_spare(engine, i)) continue;
    spares_[spare_count_] = {engine.allocate(kStates[i].bytes), kStates[i].bytes};
    if (spares_[spare_count_++].memory == nullptr) return refuse_for_memory(message);
  }
  return reset(engine, message);
}

void State::release(Engine& engine) {
  for (int64_t i = 0; current_.data() != nullptr && i < kStates.count; ++i)
    engine.release(current_[i]);
  for (int64_t i = 0; i < spare_count_; ++i) engine.release(spares_[i].memory);
}

weft_status State::reset(Engine& engine, char* message) {
  weft_status status = WEFT_OK;
  for (int64_t i = 0; i < kStates.count && status == WEFT_OK; ++i)
    status = engine.copy(current_[i], engine.data + kStates[i].offset, kStates[i].bytes, message);
  return status;
}

weft_status State::assign(Engine& engine, const State& other, char* message) {
  weft_status status = WEFT_OK;
  for (int64_t i = 0; i < kStates.count && status == WEFT_OK; ++i)
    status = engine.copy(current_[i], other.current_[i], kStates[i].bytes, message);
  return status;
}

void State::bind(int64_t entry, const Schedule& schedule, void** ports) {
  const Bindings& bindings = weft_artifact.bindings[entry];
  void** slot = ports + weft_artifact.description.entries[entry].input_count;
  for (const int64_t state : bindings.read) *slot++ = current_[state];

  taken_ = 0;
  for (int64_t i = 0; i < schedule.outputs.count; ++i) {
    void*& output = ports[schedule.inputs.count + i];
    if (const int64_t reused = schedule[schedule.outputs][i].reuses; reused >= 0) {
      output = ports[reused];
    } else if (i < bindings.written.count) {
      std::swap(spares_[taken_],
                *std::ranges::find(&spares_[taken_], &spares_[spare_count_],
                                   kStates[bindings.written[i]].bytes, &Spare::bytes));
      output = spares_[taken_++].memory;
    }
  }
}

void State::commit(int64_t entry, const Schedule& schedule, void* const* ports) {
  const Bindings& bindings = weft_artifact.bindings[entry];
  const int64_t first_read = weft_artifact.description.entries[entry].input_count;
  for (const Port& port : schedule[schedule.outputs].first(bindings.written.count)) {
    if (port.reuses >= 0) current_[bindings.read[port.reuses - first_read]] = nullptr;
  }
  // As many old values are left over as spares were taken.
  for (int64_t i = 0; const int64_t state : bindings.written) {
    if (current_[state] != nullptr) spares_[--taken_] = {current_[state], kStates[state].bytes};
    current_[state] = ports[schedule.inputs.count + i++];
  }
}

}  // namespace weft::core
