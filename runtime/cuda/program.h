#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weft/runtime/core/cuda/runner.h"
#include "weft/runtime/program.h"

namespace weft::gpu {

/// One kernel's PTX, loaded on the GPU.
class Module {
 public:
  Module(const std::string& ptx, const std::vector<std::string>& entries);
  ~Module();
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const std::vector<void*>& functions() const { return functions_; }

 private:
  core::cuda::Handle handle_ = nullptr;
  std::vector<void*> functions_;
};

/// `run` returns once the work is queued and its checks have passed. Inputs that lie on the host,
/// such as scalars, go up in one copy.
class CudaProgram final : public ScheduledProgram {
 public:
  /// `functions` are as `core::cuda::Runner` takes them, and `code` keeps them loaded.
  CudaProgram(std::vector<int64_t> schedule, std::vector<void*> functions,
              std::vector<std::shared_ptr<const void>> code);
  ~CudaProgram() override;

  void run(std::span<const Input> inputs, std::span<BufferRef> outputs,
           std::span<const int64_t> symbols) const override;

 private:
  std::vector<void*> functions_;
  /// Guarded by the GPU's lock.
  mutable core::cuda::Runner runner_;
};

}  // namespace weft::gpu
