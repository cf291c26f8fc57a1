#include "weft/frontend/evaluator.h"

#include <pthread.h>

#include <cstring>
#include <thread>

#include "weft/codegen/compiler.h"
#include "weft/frontend/held_draws.h"
#include "weft/frontend/lone_node.h"
#include "weft/runtime/check.h"
#include "weft/runtime/process_mutex.h"

namespace weft::detail {
namespace {

using boost::container::small_vector;
using graph::Graph;
using graph::Op;

constexpr int64_t kMostPendingNodes = 50'000;
constexpr int64_t kMostPendingBytes = int64_t{128} << 20;

/// What a live claim looks like. It changes in a forked child, whose other threads are gone.
int32_t live_claim = 1;

std::mutex& graph_mutex() {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++live_claim; });
  return process_mutex<Graph>();
}

/// A reshape of a stored value shares its buffer.
int32_t beneath_reshapes(const Graph& graph, int32_t position) {
  while (graph.entries()[position].op == Op::kReshape)
    position = graph.operands(graph.entries()[position])[0];
  return position;
}

/// The results of the graph's loops that something outside it may still read.
std::vector<graph::NodeRef> other_loop_results(const Graph& graph) {
  std::vector<graph::NodeRef> results;
  for (const Graph::Entry& entry : graph.entries()) {
    if (entry.op != Op::kLoop || entry.outside_references == 0 || entry.node->scopes != 0) continue;
    for (const std::weak_ptr<graph::Node>& result : entry.node->results) {
      if (graph::NodeRef live = result.lock()) results.push_back(std::move(live));
    }
  }
  return results;
}

/// Evaluates `root` if it is a `LoneNode`.
bool evaluate_alone(const graph::NodeRef& root) {
  // Freeing buffers and programs takes other locks, so these outlive the graph's.
  graph::Inputs cut_off;
  std::shared_ptr<const Program> program;
  std::unique_lock lock(graph_mutex());
  const LoneNode lone(*root);
  if (!lone.is_valid() || root->claim == live_claim) return false;
  program = lone.recall();
  if (program == nullptr) {
    lock.unlock();
    Claim claim({&root, 1});
    claim.choose_outputs();
    program = codegen::find_settled(claim.graph());
    if (program != nullptr) {
      const std::scoped_lock again(graph_mutex());
      program = lone.remember(claim.graph(), std::move(program));
    }
    claim.run();
    return true;
  }

  root->claim = live_claim;
  lock.unlock();
  BufferRef result;
  try {
    program->run(lone.inputs(), {&result, 1}, {});
  } catch (...) {
    lock.lock();
    root->claim = 0;
    throw;
  }
  lock.lock();
  root->claim = 0;
  cut_off = std::move(root->inputs);
  root->inputs.clear();
  root->become_data(std::move(result));
  return true;
}

}  // namespace

BufferRef buffer_of(graph::Node& node) {
  if (node.buffer) return node.buffer;
  auto copy = std::make_shared<Buffer>(size_of(node.dtype));
  std::memcpy(copy->data(), node.data(), copy->size());
  return copy;
}

BufferRef buffer_on(DeviceType device, graph::Node& node) {
  BufferRef buffer = buffer_of(node);
  return buffer->device() == device ? buffer : buffer->copy_to(device);
}

Claim::Claim(std::span<const graph::NodeRef> roots) {
  const auto is_taken = [](const Graph::Entry& entry) { return entry.node->claim == live_claim; };
  while (true) {
    {
      const std::scoped_lock lock(graph_mutex());
      const std::span<Graph::Entry> entries = graph_.emplace(roots).entries();
      if (std::ranges::none_of(entries, is_taken)) {
        for (const Graph::Entry& entry : entries)
          entry.node->claim = entry.is_argument() ? 0 : live_claim;
        return;
      }
    }
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

Claim::~Claim() {
  if (!is_held_) return;
  const std::scoped_lock lock(graph_mutex());
  for (const Graph::Entry& entry : graph().entries()) entry.node->claim = 0;
}

void Claim::choose_outputs(const EvaluationOptions& options) {
  const std::span<Graph::Entry> entries = graph().entries();
  struct Facts {
    bool is_needed;     // After this evaluation, by a handle, a tape or a pending node.
    bool carries_cost;  // It is a costly node, or follows from an unstored one element by element.
  };
  small_vector<Facts, 32> facts(entries.size());
  for (const int32_t root : graph().roots()) {
    // A reshape that is the only way to its operand is stored itself, as its users will read it.
    const int32_t base = beneath_reshapes(graph(), root);
    const bool shares = entries[base].is_argument() || entries[base].outside_references > 0;
    Graph::Entry& stored = entries[shares ? base : root];
    stored.is_output = !stored.is_argument();
    facts[root].is_needed = true;
  }

  // A held value that carries a cost is stored, as an epilogue; later ones can be recomputed from
  // it.
  for (size_t i = 0; Graph::Entry& entry : entries) {
    Facts& own = facts[i++];
    if (entry.op == Op::kData)
      entry.outside_references -=
          std::ssize(std::ranges::equal_range(options.released, entry.node));
    own.is_needed |= entry.outside_references > 0;
    own.carries_cost =
        graph::is_costly(entry.op) && entry.op != Op::kLoop && entry.node->scopes == 0;
    if (entry.op == Op::kApply || entry.op == Op::kExpression || entry.op == Op::kReshape) {
      own.carries_cost =
          entry.node->scopes == 0 &&
          std::ranges::any_of(graph().operands(entry), [&](int32_t operand) {
            return facts[operand].carries_cost && !entries[operand].is_output &&
                   element_count(entries[operand].node->shape) == element_count(entry.node->shape);
          });
    }
    own.carries_cost |= options.stores_all_held && own.is_needed && entry.node->scopes == 0 &&
                        entry.operand_count > 0 && entry.op != Op::kLoop &&
                        !graph::is_view(entry.op);
    entry.is_output |= own.is_needed && own.carries_cost && entry.op != Op::kReshape;
  }

  const DeviceType device = graph().device();
  for (size_t i = entries.size(); i-- > 0;) {
    Graph::Entry& entry = entries[i];
    entry.is_output |= facts[i].is_needed && facts[i].carries_cost && entry.op != Op::kReshape;
    entry.is_reusable = entry.op == Op::kData && !facts[i].is_needed &&
                        entry.node->buffer.use_count() == 1 &&
                        entry.node->buffer->device() == device;
    if (entry.is_output || !facts[i].is_needed) continue;
    for (const int32_t operand : graph().operands(entry)) facts[operand].is_needed = true;
  }
}

void Claim::run() {
  small_vector<Program::Input, 16> inputs;
  size_t output_count = 0;
  const bool is_on_host = graph().device() == kCPU;
  std::vector<BufferRef> downloads;
  for (const Graph::Entry& entry : graph().entries()) {
    if (entry.is_argument()) inputs.push_back({entry.node->data(), &entry.node->buffer});
    // A value with no device of its own may have been stored by a GPU's program.
    if (is_on_host && entry.op == Op::kData && entry.node->buffer->device() != kCPU)
      inputs.back().data = downloads.emplace_back(buffer_on(kCPU, *entry.node))->data();
    output_count += entry.is_output ? 1 : 0;
  }
  small_vector<BufferRef, 4> outputs(output_count);
  const std::span<BufferRef> results(outputs.data(), output_count);
  if (output_count > 0) codegen::run(graph(), {inputs.data(), inputs.size()}, results);
  commit(results);
}

void Claim::commit(std::span<BufferRef> outputs) {
  const std::span<Graph::Entry> entries = graph().entries();
  // Freeing buffers takes other locks, so the inputs that are cut off outlive this one.
  small_vector<graph::NodeRef, 16> cut_off;
  const auto finish = [&](graph::Node& node, BufferRef buffer) {
    std::ranges::move(node.inputs, std::back_inserter(cut_off));
    node.inputs.clear();
    node.become_data(std::move(buffer));
  };

  const std::scoped_lock lock(graph_mutex());
  for (auto output = outputs.begin(); const Graph::Entry& entry : entries) {
    entry.node->claim = 0;
    if (entry.is_output) finish(*entry.node, std::move(*output++));
  }
  is_held_ = false;
  for (const int32_t root : graph().roots()) {
    graph::Node& node = *entries[root].node;
    if (!node.is_ready()) finish(node, buffer_of(*entries[beneath_reshapes(graph(), root)].node));
  }
}

Claim& claim_after_draws(std::optional<Claim>& claim, std::span<const graph::NodeRef> roots) {
  Claim& first = claim.emplace(roots);
  std::vector<graph::NodeRef> draws = find_held_draws(first.graph());
  if (draws.empty()) return first;
  claim.reset();
  for (const graph::NodeRef& draw : std::exchange(draws, {})) evaluate(draw);
  return claim.emplace(roots);
}

void evaluate(std::span<const graph::NodeRef> roots, const EvaluationOptions& options) {
  for (const graph::NodeRef& root : roots) {
    WEFT_CHECK(root->scopes == 0, "cannot read a tensor of shape ", root->shape,
               " that depends on the inputs of compile(), jit() or a loop: it has no value until "
               "they run");
  }
  if (roots.size() == 1 && options.released.empty() && evaluate_alone(roots[0])) return;
  const auto is_on_gpu = [](const graph::NodeRef& root) { return root->device == kCUDA; };
  if (const auto count = std::ranges::count_if(roots, is_on_gpu);
      count > 0 && count < std::ssize(roots)) {
    // Neither may overwrite anything, since the other may still fail.
    std::vector<graph::NodeRef> on_gpu;
    std::vector<graph::NodeRef> on_host;
    for (const graph::NodeRef& root : roots) (is_on_gpu(root) ? on_gpu : on_host).push_back(root);
    evaluate(on_gpu);
    return evaluate(on_host);
  }
  std::optional<Claim> slot;
  Claim* claim = &claim_after_draws(slot, roots);
  std::vector<graph::NodeRef> more = other_loop_results(claim->graph());
  if (!more.empty()) {
    more.insert(more.begin(), roots.begin(), roots.end());
    claim = &slot.emplace(more);
  }
  claim->choose_outputs(options);
  claim->run();
}

void limit_pending_work(const graph::NodeRef& node) {
  const int64_t now = graph::nodes_created();
  if (node->scopes != 0 ||
      (now - node->pending_since < kMostPendingNodes && node->pending_bytes < kMostPendingBytes))
    return;

  // The estimates only ever run high, so count. Evaluating at half the limit keeps counts rare.
  int64_t nodes = 0;
  int64_t bytes = 0;
  for (Claim claim({&node, 1}); const Graph::Entry& entry : claim.graph().entries()) {
    ++nodes;
    if (entry.op == Op::kData && entry.outside_references == 0) bytes += entry.node->buffer->size();
  }
  node->pending_since = now - nodes;
  node->pending_bytes = bytes;
  const bool is_too_much = nodes > kMostPendingNodes / 2 || bytes > kMostPendingBytes / 2;
  if (!is_too_much) return;
  // A broadcast may be far larger than what it reads. A later op is counted again, but not at once.
  if (node->op == Op::kLoop || graph::is_view(node->op) ||
      node->bytes() > std::max(bytes, kMostPendingBytes)) {
    node->pending_since = now - kMostPendingNodes + 8;
    node->pending_bytes = std::min(bytes, kMostPendingBytes - 1);
    return;
  }
  // Held values that stayed pending would each have the same long graph behind them.
  evaluate({&node, 1}, {.stores_all_held = true});
}

}  // namespace weft::detail
