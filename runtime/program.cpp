#include "weft/runtime/program.h"

#include <algorithm>
#include <optional>

#include <boost/container/small_vector.hpp>

#include "weft/runtime/check.h"
#include "weft/runtime/core/execution.h"
#include "weft/runtime/dtype.h"
#include "weft/runtime/shared_team.h"

namespace weft {
namespace {

/// Schedules count on their working memory spreading evenly over the sets of the L2 cache, which
/// only physically contiguous memory does.
int64_t on_huge_pages(int64_t bytes) {
  return bytes < kHugePage / 8 ? bytes : std::max(bytes, kHugePage);
}

}  // namespace

Program::Program(std::vector<int64_t> schedule_words, std::vector<core::KernelFunction> functions,
                 std::vector<std::shared_ptr<const void>> code)
    : words_(std::move(schedule_words)), functions_(std::move(functions)), code_(std::move(code)) {
  WEFT_ASSERT(schedule().register_count() == 0);
  parallel_ = std::ranges::any_of(schedule()[schedule().steps], [](const core::Step& step) {
    return step.kind == core::Step::Kind::kLaunch && step.amount.value > 1;
  });
}

void Program::run(std::span<const Input> inputs, std::span<BufferRef> outputs) const {
  const core::Schedule& schedule = this->schedule();
  core::Execution execution(schedule, functions_.data(), nullptr);

  boost::container::small_vector<void*, 16> ports;
  for (const Input& input : inputs) ports.push_back(input.data);
  for (auto output = outputs.begin(); const core::Port& port : schedule[schedule.outputs]) {
    int64_t bytes = size_of(static_cast<DType>(port.dtype));
    for (const core::Size size : schedule.slice(schedule.sizes, port.shape)) bytes *= size.value;
    *output = port.reuses >= 0 ? *inputs[port.reuses].buffer : std::make_shared<Buffer>(bytes);
    ports.push_back((*output++)->data());
  }

  std::optional<TeamLease> lease;
  core::Team* team = parallel_ ? lease.emplace().get() : nullptr;
  std::optional<Buffer> memory;
  const int64_t memory_bytes = execution.memory_bytes(team != nullptr ? team->size() : 1);
  std::byte* start =
      memory_bytes > 0 ? memory.emplace(on_huge_pages(memory_bytes)).data() : nullptr;

  char message[core::kMessageBytes];
  if (!execution.run(ports.data(), start, team, message)) throw Error(message);
}

}  // namespace weft
