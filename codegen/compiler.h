#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "weft/ir/graph/graph.h"
#include "weft/ir/graph/report.h"
#include "weft/runtime/program.h"

/// All that the frontend sees of the compiler.
namespace weft::codegen {

/// The program for a graph with plain integer shapes. Its inputs are the graph's arguments, and its
/// outputs the entries marked as such, both in graph order. A cached one never touches MLIR.
std::shared_ptr<const Program> compile(const graph::Graph& graph);

/// Runs that program or, once a graph's sizes keep changing, one that serves them all.
void run(const graph::Graph& graph, std::span<const Program::Input> inputs,
         std::span<BufferRef> outputs);

/// The kernels that `compile` would make, in the order in which they run.
Explanation explain(const graph::Graph& graph);

/// Those kernels as one PTX module for an architecture such as "sm_90".
std::string emit_ptx(const graph::Graph& graph, const std::string& architecture);

CompileStats compile_stats();

/// The last `result_count` roots of a graph, compiled ahead of time. The first roots are its
/// placeholders, one for each name.
class Artifact {
 public:
  Artifact(const graph::Graph& graph, const std::vector<std::string>& input_names,
           size_t result_count, const std::string& target);
  ~Artifact();
  Artifact(const Artifact&) = delete;
  Artifact& operator=(const Artifact&) = delete;

  const Explanation& explanation() const;

  /// Writes a shared library to `path`, and its C header beside it.
  void save(const std::string& path) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace weft::codegen
