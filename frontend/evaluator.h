#pragma once

#include <optional>
#include <span>

#include "weft/ir/graph/graph.h"

namespace weft::detail {

struct EvaluationOptions {
  /// Sorted. Each has one reference that its holder will drop on success.
  std::span<const graph::Node* const> released{};
  /// Stores cheap values too, if something holds them.
  bool stores_all_held = false;
};

/// The pending nodes behind some roots, reserved for one thread: no other evaluates them, so they
/// stay as they are without a lock being held. Threads with separate graphs run side by side.
class Claim {
 public:
  explicit Claim(std::span<const graph::NodeRef> roots);
  ~Claim();
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the constructor sets it.
  graph::Graph& graph() { return *graph_; }

  /// Marks what evaluating the roots stores, and which buffers it may overwrite.
  void choose_outputs(const EvaluationOptions& options = {});

  /// Runs the marked graph, and turns its outputs into data.
  void run();

 private:
  void commit(std::span<BufferRef> outputs);

  std::optional<graph::Graph> graph_;
  bool is_held_ = true;
};

/// The buffer of a computed node, or a new one for a scalar.
BufferRef buffer_of(graph::Node& node);
/// The same, or a copy if that lies elsewhere.
BufferRef buffer_on(DeviceType device, graph::Node& node);

/// Evaluates what `find_held_draws` finds behind the roots, then claims them in `claim`.
Claim& claim_after_draws(std::optional<Claim>& claim, std::span<const graph::NodeRef> roots);

/// Computes the roots, in one program for each device.
void evaluate(std::span<const graph::NodeRef> roots, const EvaluationOptions& options = {});
inline void evaluate(const graph::NodeRef& root) {
  if (!root->is_ready()) evaluate({&root, 1});
}

/// Evaluates a new node if the graph behind it, or the memory that only it keeps alive, is too
/// large.
void limit_pending_work(const graph::NodeRef& node);

}  // namespace weft::detail
