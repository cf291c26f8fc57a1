#pragma once

#include <string>

#include "weft/runtime/program.h"

namespace weft {

/// Runs a program whose last inputs are packed copies of its others. Each copy stays with the
/// buffer that it was made of until that changes, and serves every program that packs it that way.
class PackingProgram final : public Program {
 public:
  struct Packing {
    size_t input;
    std::string name;  ///< The same for all that give the same copy.
    std::shared_ptr<const Program> program;
  };

  PackingProgram(std::vector<Packing> packings, std::shared_ptr<const Program> main)
      : packings_(std::move(packings)), main_(std::move(main)) {}

  void run(std::span<const Input> inputs, std::span<BufferRef> outputs,
           std::span<const int64_t> symbols) const override;

 private:
  std::vector<Packing> packings_;
  std::shared_ptr<const Program> main_;
};

}  // namespace weft
