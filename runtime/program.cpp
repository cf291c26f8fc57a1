#include "weft/runtime/program.h"

#include <algorithm>
#include <optional>

#include "weft/runtime/check.h"
#include "weft/runtime/core/execution.h"
#include "weft/runtime/dtype.h"
#include "weft/runtime/shared_team.h"

namespace weft {

ScheduledProgram::ScheduledProgram(std::vector<int64_t> schedule_words,
                                   std::vector<std::shared_ptr<const void>> code)
    : words_(std::move(schedule_words)), code_(std::move(code)) {
  WEFT_ASSERT(schedule().symbols.count == schedule().input_symbols);
}

ScheduledProgram::Registers ScheduledProgram::registers_for(
    std::span<const int64_t> symbols) const {
  Registers registers(schedule().register_count());
  std::ranges::copy(symbols, registers.begin());
  return registers;
}

ScheduledProgram::Ports ScheduledProgram::bind(const core::Execution& execution,
                                               std::span<const Input> inputs,
                                               std::span<BufferRef> outputs,
                                               DeviceType device) const {
  Ports ports;
  for (const Input& input : inputs) ports.push_back(input.data);
  for (auto output = outputs.begin(); const core::Port& port : schedule()[schedule().outputs]) {
    *output = port.reuses >= 0
                  ? *inputs[port.reuses].buffer
                  : std::make_shared<Buffer>(execution.bytes_of(port, port.shape), device);
    (*output)->forget();
    ports.push_back((*output++)->data());
  }
  return ports;
}

HostProgram::HostProgram(std::vector<int64_t> schedule_words, std::vector<void*> functions,
                         std::vector<std::shared_ptr<const void>> code)
    : ScheduledProgram(std::move(schedule_words), std::move(code)),
      functions_(std::move(functions)) {
  parallel_ = std::ranges::any_of(schedule()[schedule().steps], [](const core::Step& step) {
    return step.kind == core::Step::Kind::kLaunch &&
           (step.amount.is_register != 0 || step.amount.value > 1);
  });
}

void HostProgram::run(std::span<const Input> inputs, std::span<BufferRef> outputs,
                      std::span<const int64_t> symbols) const {
  Registers registers = registers_for(symbols);
  core::Execution execution(schedule(), registers.data());
  const Ports ports = bind(execution, inputs, outputs, kCPU);

  std::optional<TeamLease> lease;
  core::Team* team = parallel_ ? lease.emplace().get() : nullptr;
  std::optional<Buffer> memory;
  const int64_t memory_bytes = execution.memory_bytes(team != nullptr ? team->size() : 1);
  std::byte* start = memory_bytes > 0 ? memory.emplace(memory_bytes).data() : nullptr;

  char message[core::kMessageBytes];
  execution.bind(ports.data(), start);
  if (!execution.run(functions_.data(), team, message)) throw Error(message);
}

}  // namespace weft
