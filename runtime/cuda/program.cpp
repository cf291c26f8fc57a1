#include "weft/runtime/cuda/program.h"

#include "weft/runtime/check.h"
#include "weft/runtime/cuda/device.h"

namespace weft::gpu {

using core::cuda::Queue;

Module::Module(const std::string& ptx, const std::vector<std::string>& entries) {
  const bool fits = use_with_room([&](Queue& queue) {
    functions_.clear();
    handle_ = queue.load_module(ptx.c_str());
    for (const std::string& entry : entries)
      functions_.push_back(queue.find_function(handle_, entry.c_str()));
    if (!queue.ok()) queue.unload_module(handle_);
  });
  WEFT_CHECK(fits, "the GPU is out of memory: cannot load a kernel");
}

Module::~Module() {
  clean_up([&](Queue& queue) { queue.unload_module(handle_); });
}

CudaProgram::CudaProgram(std::vector<int64_t> schedule_words, std::vector<void*> functions,
                         std::vector<std::shared_ptr<const void>> code)
    : ScheduledProgram(std::move(schedule_words), std::move(code)),
      functions_(std::move(functions)),
      runner_(schedule(), functions_.data()) {
  if (!runner_.is_ready()) throw std::bad_alloc();
}

CudaProgram::~CudaProgram() {
  clean_up([&](Queue& queue) { runner_.forget_graphs(queue); });
}

void CudaProgram::run(std::span<const Input> inputs, std::span<BufferRef> outputs,
                      std::span<const int64_t> symbols) const {
  const auto is_on_host = [](const Input& input) {
    return input.buffer == nullptr || *input.buffer == nullptr || (*input.buffer)->device() == kCPU;
  };
  const auto round_up = [](int64_t bytes) {
    return ((bytes / core::kAlignment) + 1) * core::kAlignment;
  };
  Registers registers = registers_for(symbols);
  core::Execution execution(schedule(), registers.data());
  Ports ports = bind(execution, inputs, outputs, kCUDA);
  std::vector<std::byte> staged;
  std::vector<std::pair<size_t, size_t>> staged_offsets;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_on_host(inputs[i])) continue;
    const core::Port& port = schedule()[schedule().inputs][i];
    const int64_t bytes = execution.bytes_of(port, port.shape);
    const size_t offset = staged_offsets.emplace_back(i, staged.size()).second;
    staged.resize(offset + round_up(bytes));
    std::copy_n(static_cast<const std::byte*>(inputs[i].data), bytes, &staged[offset]);
  }

  const Buffer memory(std::ssize(staged) + runner_.memory_bytes(execution), kCUDA);
  for (const auto& [port, offset] : staged_offsets) ports[port] = memory.data() + offset;
  execution.bind(ports.data(), memory.data() + staged.size());
  use([&](Queue& queue) {
    queue.upload(memory.data(), staged.data(), std::ssize(staged));
    WEFT_CHECK(runner_.run(queue, execution), queue.message());
  });
}

}  // namespace weft::gpu
