#pragma once

#include <memory>
#include <span>
#include <vector>

#include "weft/frontend/recording.h"
#include "weft/runtime/program.h"

namespace weft::detail {

/// A recorded call as one program, with where its inputs come from and its outputs go.
class Replay {
 public:
  /// Where a result of the program goes.
  struct Target {
    /// A sparse gradient is a `kGradIndices` and then a `kGradRows`.
    enum class Kind : uint8_t { kResult, kSource, kNewGrad, kNoGrad, kGradIndices, kGradRows };
    Kind kind;
    Captures::Source source{};  ///< For a gradient, only the leaf's position counts.
    graph::NodeRef node{};      ///< Until the program is compiled.
    SymInt table_rows{};        ///< Of a sparse gradient.
  };

  /// Without a program, it only remembers that such calls are not to be recorded.
  Replay(const std::vector<Tensor>& arguments, const Recording& recording);
  void compile(std::span<const Recording::Input> inputs, std::vector<Target> targets);
  bool has_program() const { return program_ != nullptr; }

  /// Whether calling the function would build the same graph.
  bool matches(const std::vector<Tensor>& arguments) const;

  /// A function that assigned a captured tensor may have set a local variable, or have changed what
  /// it reads next time. It is replayed only once two calls in a row have read the same tensors.
  bool is_tentative() const { return is_tentative_; }
  void confirm_by(const Replay& earlier);

  /// Arguments are recorded as copies, so none may share memory with a tensor that is written.
  void check_unshared(const std::vector<Tensor>& arguments) const;

  /// If this throws, no tensor has changed.
  std::vector<Tensor> run(const std::vector<Tensor>& arguments) const;
  std::vector<Tensor> run(const std::vector<Tensor>& arguments,
                          std::span<const Scalar> numbers) const;

 private:
  struct Type {
    Shape shape;
    DType dtype;
    DeviceType device;
  };
  struct Input {
    /// Unless it is a constant, `source` says where it is.
    graph::NodeRef constant;
    Captures::Source source;
    DType dtype;
    bool is_overwritten;
  };
  struct Output {
    Target target;
    size_t position;
    Type type;
  };

  Storage& storage_of(Captures::Source source, const std::vector<Tensor>& arguments) const;

  std::vector<Type> signature_;
  bool grad_enabled_;
  Captures captures_;
  bool is_tentative_ = false;
  std::shared_ptr<const Program> program_;
  DeviceType device_ = kCPU;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  /// Arguments and other inputs, of which one is written.
  std::vector<std::pair<size_t, Captures::Source>> rivals_;
  size_t program_outputs_ = 0;
};

/// Writes to an argument what the function wrote to its stand-in.
void write_back(const Tensor& argument, Value value);

}  // namespace weft::detail
