#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "weft/runtime/buffer.h"
#include "weft/runtime/core/schedule.h"

namespace weft {

namespace core {
class Execution;
}

/// A compiled program whose sizes depend on no value, ready to run in this process.
class Program {
 public:
  struct Input {
    void* data;
    const BufferRef* buffer;  ///< May be missing for an input on the host that is only read.
  };

  virtual ~Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  /// Fills `outputs`. If this throws, no input has been overwritten.
  virtual void run(std::span<const Input> inputs, std::span<BufferRef> outputs,
                   std::span<const int64_t> symbols) const = 0;

 protected:
  Program() = default;
};

/// A program that is one schedule of kernels.
class ScheduledProgram : public Program {
 protected:
  using Registers = std::vector<int64_t>;
  using Ports = boost::container::small_vector<void*, 16>;

  /// `code` keeps the kernels loaded.
  ScheduledProgram(std::vector<int64_t> schedule, std::vector<std::shared_ptr<const void>> code);

  const core::Schedule& schedule() const {
    return *reinterpret_cast<const core::Schedule*>(words_.data());
  }
  Registers registers_for(std::span<const int64_t> symbols) const;
  /// Gives each output a buffer, and returns the addresses of the inputs and outputs.
  Ports bind(const core::Execution& execution, std::span<const Input> inputs,
             std::span<BufferRef> outputs, DeviceType device) const;

 private:
  std::vector<int64_t> words_;
  std::vector<std::shared_ptr<const void>> code_;
};

class HostProgram final : public ScheduledProgram {
 public:
  HostProgram(std::vector<int64_t> schedule, std::vector<void*> functions,
              std::vector<std::shared_ptr<const void>> code);

  void run(std::span<const Input> inputs, std::span<BufferRef> outputs,
           std::span<const int64_t> symbols) const override;

 private:
  std::vector<void*> functions_;
  bool parallel_;
};

}  // namespace weft
