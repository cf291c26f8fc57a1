#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "weft/ir/graph/graph.h"
#include "weft/ir/graph/report.h"
#include "weft/ir/graph/size_condition.h"
#include "weft/runtime/program.h"

/// All that the frontend sees of the compiler.
namespace weft::codegen {

/// The program for a graph with plain integer shapes. Its inputs are the graph's arguments, and its
/// outputs the entries marked as such, both in graph order. A cached one never touches MLIR.
std::shared_ptr<const Program> compile(const graph::Graph& graph);

/// Runs that program or, once a graph's sizes keep changing, one that serves them all.
void run(const graph::Graph& graph, std::span<const Program::Input> inputs,
         std::span<BufferRef> outputs);

/// That program, if it has run so often that `run` will always choose it; else null.
std::shared_ptr<const Program> find_settled(const graph::Graph& graph);

/// The kernels that `compile` would make, in the order in which they run.
Explanation explain(const graph::Graph& graph);

/// Those kernels as one PTX module for an architecture such as "sm_90".
std::string emit_ptx(const graph::Graph& graph, const std::string& architecture);

CompileStats compile_stats();

/// One function of an artifact. The roots of its graph start with its inputs and the states that it
/// reads, and end with the next values of those that it writes and with its outputs.
struct EntryPoint {
  std::string name;
  std::vector<std::string> inputs, outputs;
  /// Positions among the artifact's states.
  std::vector<int64_t> read{}, written{};
  std::vector<graph::SizeCondition> conditions{};
};

/// Graphs compiled ahead of time, which share their weights and their state.
class Artifact {
 public:
  Artifact(const std::string& target, const std::vector<BufferRef>& initial_states);
  ~Artifact();
  Artifact(const Artifact&) = delete;
  Artifact& operator=(const Artifact&) = delete;

  void add(const EntryPoint& entry, const graph::Graph& graph);

  const Explanation& explanation() const;
  /// `form` is "mlir", "llvm", "asm" or "ptx".
  std::string emit(const std::string& form) const;

  /// Writes a shared or a static library to `path`, and its C header beside it.
  void save(const std::string& path, bool embeds_weights) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace weft::codegen
