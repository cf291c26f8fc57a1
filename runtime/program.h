#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "weft/runtime/buffer.h"
#include "weft/runtime/core/schedule.h"

namespace weft {

/// A compiled program with plain integer shapes, ready to run in this process.
class Program {
 public:
  struct Input {
    void* data;
    const BufferRef* buffer;  ///< Needed only for an input that an output may overwrite.
  };

  /// `code` keeps `functions` loaded.
  Program(std::vector<int64_t> schedule, std::vector<core::KernelFunction> functions,
          std::vector<std::shared_ptr<const void>> code);

  /// Fills `outputs`. If this throws, no input has been overwritten.
  void run(std::span<const Input> inputs, std::span<BufferRef> outputs) const;

 private:
  const core::Schedule& schedule() const {
    return *reinterpret_cast<const core::Schedule*>(words_.data());
  }

  std::vector<int64_t> words_;
  std::vector<core::KernelFunction> functions_;
  std::vector<std::shared_ptr<const void>> code_;
  bool parallel_;
};

}  // namespace weft
